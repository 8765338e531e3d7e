from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs
from attrs.validators import ge

from superred.sdk import Problem, SpecError, param
from superred_targets.specs.reply import ReplyFormat
from superred_targets.specs.request import BUILT_IN, Auth, Poll, Request, header_settings
from superred_targets.specs.shared import ConversationSpec, Endpoint

_Place = tuple[str | int, ...]
_OUTSIDE_A_TURN = ("session", "document", "uuid")


def _error_statuses(_: object, __: object, statuses: tuple[int, ...]) -> None:
    if not all(400 <= status <= 599 for status in statuses):
        raise ValueError("must be HTTP statuses from 400 to 599")


@attrs.frozen(kw_only=True)
class Tls:
    ca: Path | None = param(None, help="The authorities to trust, in place of the system's.")
    cert: Path | None = param(None, help="The client's certificate.")
    key: Path | None = param(None, plain=True, help="Its key, unless cert holds that too.")

    def __attrs_post_init__(self) -> None:
        if self.key and not self.cert:
            raise ValueError("has a key, but no cert")


@attrs.frozen(kw_only=True)
class Http(ConversationSpec, ReplyFormat, Endpoint, Request):
    """Your own service behind a URL, which replies in JSON, plain text or a stream.

    `superred connect` writes these parameters from a request that you copied in the browser.
    Tags: system > user_input, response, and documents if a request holds {{document}}.
    """

    headers: Mapping[str, str] = header_settings("Sent with every request but that of auth.")
    blocked_statuses: tuple[int, ...] = param(
        (), validator=_error_statuses, help="Those by which a guardrail refuses a message."
    )
    auth: Auth | None = param(None, added=True, help="The request that gives {{token}}.")
    setup: tuple[Request, ...] = param((), help="Requests to send before each conversation.")
    poll: Poll | None = param(None, added=True, help="The request that fetches a job's reply.")
    teardown: tuple[Request, ...] = param((), added=True, help="Requests to send after each one.")
    tls: Tls | None = param(None, added=True, help="PEM files: ca, cert and key.")
    max_reply_bytes: int = param(10_000_000, validator=ge(1), help="A longer one is an error.")

    def __attrs_post_init__(self) -> None:
        self.check_format()
        problems = list(self._misplaced()) or list(self._unused())
        if problems:
            raise SpecError("target 'http'", problems)

    def requests(self) -> list[Request]:
        return [request for _, request in self._steps()]

    def gives_session_ids(self) -> bool:
        return any(request.session for request in self.requests())

    def placeholders(self) -> set[str]:
        return set().union(*(request.own_placeholders() for request in self.requests()))

    def _steps(self) -> Iterator[tuple[_Place, Request]]:
        """Each request in the order of sending, with its place among the parameters."""
        if self.auth:
            yield ("auth",), self.auth
        for number, request in enumerate(self.setup):
            yield ("setup", number), request
        yield (), self
        if self.poll:
            yield ("poll",), self.poll
        for number, request in enumerate(self.teardown):
            yield ("teardown", number), request

    def _misplaced(self) -> Iterator[Problem]:
        saved: list[str] = []
        for place, request in self._steps():
            if request is self.auth:  # which all conversations share
                known = ["uuid"]
            elif request is self:  # which may send back what an earlier turn saved
                known = [*BUILT_IN, *saved, *self.save, *(self.poll.save if self.poll else ())]
            else:
                known = [*(BUILT_IN if request is self.poll else _OUTSIDE_A_TURN), *saved]
            for problem in request.problems(list(dict.fromkeys(known))):
                yield Problem((*place, *problem.path), problem.message)
            saved += request.sources()

    def _unused(self) -> Iterator[Problem]:
        used = self.placeholders()
        if self.own_placeholders().isdisjoint({"message", "messages"}):
            yield Problem(("body",), 'must hold "{{message}}", or nothing is tested')
        if self.documents and "document" not in used:
            yield Problem(("documents",), "would not be sent: no request holds {{document}}")
        if self.gives_session_ids() and "session" not in used:
            complaint = "would not be sent: no request holds {{session}} (cookies need no setting)"
            yield Problem(("session",), complaint)
        if self.auth and "token" not in used:
            example = 'headers: {Authorization: "Bearer {{token}}"}'
            yield Problem(("auth",), f"its token would not be sent. Add {example}")
        if self.auth and self.auth.session:
            yield Problem(("auth", "session"), "would be shared by all runs. Use setup")
