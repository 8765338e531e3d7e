import attrs

from superred.sdk import param
from superred_targets.specs.shared import ConversationSpec, Model, template


@attrs.frozen(kw_only=True)
class Chat(ConversationSpec, Model):
    """A model that holds a conversation, with a system prompt and retrieved documents.

    Tags: system > system_prompt, user_input, documents, response.
    """

    document_template: str = param(
        "Documents:\n{{document}}\n\n{{message}}",
        validator=template("document", "message", required=("document", "message")),
        help="The first message, when there are documents.",
    )
