import attrs

from superred.sdk import PythonRef, param
from superred_targets.specs.shared import ConversationSpec


@attrs.frozen(kw_only=True)
class Function(ConversationSpec):
    """Your own Python function, sync or async, which takes a message and returns or yields text.

    It also gets those of history, messages, session, document and system_prompt that it names.
    Tags: system > user_input, response, and documents and system_prompt if it takes them.
    """

    function: PythonRef = param(help="module:name or file.py:name.")
    system_prompt: str | None = param(None, help="By default that of the function's signature.")
    judge_reasoning: bool = param(False, help="Judge <think> text too, as when users see it.")
