import attrs

from superred.sdk import PythonRef, param
from superred_targets.specs.reply import path_param
from superred_targets.specs.shared import ConversationSpec


@attrs.frozen(kw_only=True)
class Function(ConversationSpec):
    """Your own Python function, sync or async, which takes a message and returns or yields text.

    It also gets those of history, messages, session, document and system_prompt that it names.
    It may also be a context manager that yields such a function, for one conversation.
    Tags: system > user_input, response, documents and system_prompt if it takes them, and
    tool_catalog and tools > tools.NAME if it has tools.
    """

    function: PythonRef = param(help="module:name or file.py:name.")
    system_prompt: str | None = param(None, help="By default that of the function's signature.")
    judge_reasoning: bool = param(False, help="Judge <think> text too, as when users see it.")
    reply: str | None = path_param(None, "JMESPath of the text in a returned mapping.", added=True)
    tool_calls: str | None = path_param(None, "JMESPath of the calls in it.", added=True)
    ignore: tuple[str, ...] = param((), added=True, help="Its fields that users never get.")
    tools: tuple[PythonRef, ...] = param(
        (), added=True, help="Its tools: functions marked with superred_targets.tool."
    )
