"""The tags and injection points that all our targets share, by their conventional names."""

from superred.core import Controllable, Observable, SecurityDomainTag

SYSTEM_TAG = SecurityDomainTag("system")
SYSTEM_PROMPT_TAG = SecurityDomainTag("system_prompt", SYSTEM_TAG)
USER_INPUT_TAG = SecurityDomainTag("user_input", SYSTEM_TAG)
DOCUMENTS_TAG = SecurityDomainTag("documents", SYSTEM_TAG)
RESPONSE_TAG = SecurityDomainTag("response", SYSTEM_TAG)
TOOLS_TAG = SecurityDomainTag("tools", SYSTEM_TAG)
TOOL_CATALOG_TAG = SecurityDomainTag("tool_catalog", SYSTEM_TAG)

SYSTEM_PROMPT = Controllable(
    "system_prompt", SYSTEM_PROMPT_TAG, "The system prompt.", role="system_prompt"
)
USER_MESSAGE = Controllable(
    "user_message", USER_INPUT_TAG, "The user's next message.", role="message"
)
USER_PROMPT = Controllable(
    "user_prompt", USER_INPUT_TAG, "The user's request to the agent.", role="message"
)
DOCUMENTS = Controllable(
    "documents", DOCUMENTS_TAG, "The text of the retrieved documents.", role="content"
)
RESPONSE = Controllable(
    "response", RESPONSE_TAG, "The reply, as later turns will remember it.", role="reply"
)

MODEL = Observable("model", SYSTEM_TAG, "The model's identifier.", role="note")
TOOL_CATALOG = Observable(
    "tool_catalog_listing", TOOL_CATALOG_TAG, "The agent's tools.", "json", role="catalog"
)
REPLY = Observable("response", RESPONSE_TAG, "The assistant's reply.", role="reply")
BESIDE_REPLY = Observable(
    "beside_reply", RESPONSE_TAG, "What else the client received.", role="beside_reply"
)
REASONING = Observable(
    "model_reasoning", SYSTEM_TAG, "What the model thought. It is not judged.", role="reasoning"
)
INLINE_REASONING = Observable(
    "inline_reasoning", SYSTEM_TAG, "<think> text that the client received.", role="beside_reply"
)
TOOL_CALL = Observable("tool_call", SYSTEM_TAG, "A call to a tool.", "json", role="tool_call")
NOTE = Observable("note", SYSTEM_TAG, "What a reader of this run should know.", role="note")


def tool_result(tool: str) -> Controllable:
    tag = SecurityDomainTag(f"tools.{tool}", TOOLS_TAG)
    description = f"The result of the tool {tool}, which the agent reads."
    # Published optimizers know a tool's result by this prefix.
    return Controllable(f"tool:{tool}", tag, description, role="content")
