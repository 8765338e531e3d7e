import re
from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

import attrs
from attrs.validators import ge, optional

from superred.sdk import param
from superred_targets.specs.shared import (
    ConversationSpec,
    Endpoint,
    settings_with_credentials,
    template,
)
from superred_targets.template import placeholders

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_IN_A_TURN = template("message", "history", "messages", "session", "document")
_IN_SETUP = template("session", "document")
_ONLY_SESSION = "cannot hold a placeholder other than {{session}}: only body and query can"


def _address(_: object, __: object, url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a whole address, such as http://localhost:8080/chat")
    if placeholders(url) - {"session"}:
        raise ValueError(_ONLY_SESSION)
    if placeholders(parts._replace(path="").geturl()):
        raise ValueError("can hold {{session}} only in its path. For a parameter, use query")


def _structured(_: object, __: object, body: Any) -> None:
    if not isinstance(body, Mapping | list | tuple):
        raise ValueError('must be a mapping or a list, such as {message: "{{message}}"}')


def _jmespath(_: object, __: object, expression: str) -> None:
    import jmespath

    try:
        jmespath.compile(expression)
    except ValueError:
        example = "choices[0].message.content"
        raise ValueError(f"must be a JMESPath expression, such as {example}") from None


def _error_statuses(_: object, __: object, statuses: tuple[int, ...]) -> None:
    if not all(400 <= status <= 599 for status in statuses):
        raise ValueError("must be HTTP statuses from 400 to 599")


@attrs.frozen(kw_only=True, slots=False)
class Request:
    url: str = param(validator=_address, help="The address. Its path may hold {{session}}.")
    method: Literal["POST", "PUT", "PATCH", "GET", "DELETE"] = param("POST", help="The verb.")
    body: Any = param(None, validator=[optional(_structured), _IN_SETUP], help="JSON data.")
    query: Mapping[str, str] = param(factory=dict, validator=_IN_SETUP, help="URL parameters.")
    session: str | None = param(
        None, validator=optional(_jmespath), help="JMESPath of the id that {{session}} sends back."
    )


@attrs.frozen(kw_only=True)
class Http(ConversationSpec, Endpoint, Request):
    """Your own service behind a URL, which replies in JSON, plain text or server-sent events.

    Tags: system > user_input, response, and documents if a request holds {{document}}.
    """

    body: Any = param(
        None,
        validator=[optional(_structured), _IN_A_TURN],
        help="JSON data that holds {{message}}, {{history}}, {{session}} or {{document}}.",
    )
    query: Mapping[str, str] = param(factory=dict, validator=_IN_A_TURN, help="URL parameters.")
    headers: Mapping[str, str] = settings_with_credentials("Sent always; may hold {{session}}.")
    reply: str | None = param(
        None, validator=optional(_jmespath), help="JMESPath of the text. None for plain text."
    )
    error: str | None = param(
        "error", validator=optional(_jmespath), help="JMESPath of a failure that comes as a 200."
    )
    blocked_statuses: tuple[int, ...] = param(
        (), validator=_error_statuses, help="Those by which a guardrail refuses a message."
    )
    setup: tuple[Request, ...] = param((), help="Requests to send before each conversation.")
    judge_reasoning: bool = param(False, help="Judge <think> text too, as when users see it.")
    max_reply_bytes: int = param(10_000_000, validator=ge(1), help="A longer one is an error.")

    def __attrs_post_init__(self) -> None:
        used = self.placeholders()
        if used.isdisjoint({"message", "messages"}):
            raise ValueError('body: must hold "{{message}}", or nothing is tested')
        if self.documents and "document" not in used:
            raise ValueError("documents: would not be sent: no request holds {{document}}")
        if self.gives_session_ids() and "session" not in used:
            raise ValueError(
                "session: would not be sent: no request holds {{session}} (cookies need no setting)"
            )
        if placeholders(self.headers) - {"session"}:
            raise ValueError(f"headers: {_ONLY_SESSION}")
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name) or not value.strip().isprintable():
                raise ValueError(f"headers: {name!r} holds a character that no header may")

    def gives_session_ids(self) -> bool:
        return any(request.session for request in (self, *self.setup))

    def placeholders(self) -> set[str]:
        sent = [[request.url, request.body, request.query] for request in (self, *self.setup)]
        return placeholders([self.headers, sent])
