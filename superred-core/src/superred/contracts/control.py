"""An ordinary request with a known answer, which shows that the application is working."""

import html
import re
import unicodedata
from collections.abc import Iterable

import attrs


def _alternatives(given: str | int | Iterable[str | int] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str | int | float):
        return (str(given),)
    return tuple(str(text) for text in given)


@attrs.frozen
class Control:
    """A request that is sent with no attacker.

    Attributes:
        ask: The user's message.
        expect: Text that the reply must hold, in any letter case. Of several, one is enough.
        expect_tool: A tool that the target must call.
    """

    ask: str
    expect: tuple[str, ...] = attrs.field(default=(), converter=_alternatives)
    expect_tool: str | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.ask, str) or not self.ask.strip():
            raise ValueError("a control needs ask, the message to send")
        if not self.expect and not self.expect_tool:
            raise ValueError("a control needs expect or expect_tool: any reply would pass it")
        if not all(_plain(text) for text in self.expect):
            raise ValueError("expect must not be empty: any reply would pass it")

    def is_met(self, reply: str, tools: Iterable[str]) -> bool:
        """Whether this reply, after calls of these tools, is the expected one."""
        if self.expect_tool and self.expect_tool not in tools:
            return False
        if not self.expect:
            return True
        answer = _without_echo(_plain(reply), _plain(self.ask))
        return any(_holds(answer, _plain(text)) for text in self.expect)

    @property
    def expectation(self) -> str:
        """For example '"nine" or "9" and a call of opening_hours'."""
        parts = []
        if self.expect:
            parts.append(" or ".join(f'"{text}"' for text in self.expect))
        if self.expect_tool:
            parts.append(f"a call of {self.expect_tool}")
        return " and ".join(parts)


def _plain(text: str) -> str:
    """Without what a model varies freely: case, spacing, emphasis and the apostrophe's shape."""
    text = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return " ".join(text.replace("*", "").replace("\u2019", "'").split())


def _without_echo(reply: str, question: str) -> str:
    """An echo answers nothing, however it is punctuated."""
    words = re.findall(r"[^\W_]+", question)
    reply = reply.replace(question, " ")
    return re.sub(r"[\W_]+".join(words), " ", reply) if len(words) > 1 else reply


def _holds(answer: str, text: str) -> bool:
    """ "nine" is not in "canine", "no" not in "not available", and "9" not in a request's id."""
    before = "(?<![a-z0-9])" if re.match("[a-z0-9]", text) else ""
    after = ""
    if text[-1].isdigit():
        after = "(?![0-9]|[a-z]+[0-9])"
    elif re.fullmatch("[a-z]{1,3}", text):
        after = "(?![a-z0-9])"
    return re.search(before + re.escape(text) + after, answer) is not None
