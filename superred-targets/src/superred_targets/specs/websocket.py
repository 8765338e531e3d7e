from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import attrs
from attrs.validators import ge, gt, optional

from superred.sdk import param
from superred_targets.specs.http import Tls
from superred_targets.specs.reply import ReplyFormat, path_param
from superred_targets.specs.request import FREE_TEXT, header_settings
from superred_targets.specs.shared import ConversationSpec, Endpoint, template
from superred_targets.template import placeholders, unknown_placeholder


def _address(_: object, __: object, url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss") or not parts.hostname:
        raise ValueError("must be a whole address, such as ws://localhost:8080/chat")
    complaint = unknown_placeholder(parts.netloc, ()) or unknown_placeholder(url, ["session"])
    if complaint:
        raise ValueError(complaint)


@attrs.frozen(kw_only=True)
class WebSocket(ConversationSpec, ReplyFormat, Endpoint):
    """Your own service behind a WebSocket. Each conversation has one connection.

    Tags: system > user_input, response, and documents if a frame holds {{document}}.
    """

    url: str = param(validator=_address, help="The address. It may hold {{session}}.")
    headers: Mapping[str, str] = header_settings("Sent with the handshake.")
    subprotocols: tuple[str, ...] = param((), help="Offered in the handshake.")
    tls: Tls | None = param(None, help="PEM files: ca, cert and key.")
    setup: tuple[Any, ...] = param(
        (), validator=template("session", "document", "uuid"), help="Frames to send first."
    )
    ready: str | None = path_param(None, "JMESPath that is true in the frame that ends a greeting.")
    session: str | None = path_param(None, "JMESPath of the id that {{session}} sends back.")
    body: Any = param(
        "{{message}}",
        validator=template(*FREE_TEXT, "session", "uuid"),
        help="The frame of a message: JSON data, or text.",
    )
    until: str | None = path_param(None, "JMESPath that is true in the last frame of a reply.")
    quiet_s: float | None = param(
        None, validator=optional(gt(0)), help="Trust that a reply is complete after this pause."
    )
    max_retries: int = param(4, validator=ge(0), help="To connect. No message is sent twice.")
    max_reply_bytes: int = param(10_000_000, validator=ge(1), help="A longer one is an error.")

    def __attrs_post_init__(self) -> None:
        self.check_format()
        complaint = unknown_placeholder(self.headers, ["session"])
        if complaint:
            raise ValueError(f"headers {complaint}")
        if placeholders(self.body).isdisjoint({"message", "messages"}):
            raise ValueError('body must hold "{{message}}", or nothing is tested')
        if isinstance(self.body, str) and self.body.replace("{{", "").lstrip().startswith("{"):
            raise ValueError("body: write JSON as a mapping, or a message's quotes would break it")
        if self.documents and not self.takes_documents:
            raise ValueError("documents would not be sent: no frame holds {{document}}")
        if not self.marks_the_end and self.quiet_s is None:
            raise ValueError(
                "needs until, end_event, protocol or quiet_s to know when a reply is complete. "
                'If each reply is one frame, write until: "@"'
            )

    @property
    def takes_documents(self) -> bool:
        return "document" in placeholders([self.body, self.setup])

    @property
    def marks_the_end(self) -> bool:
        return bool(self.until or self.end_event or self.protocol)
