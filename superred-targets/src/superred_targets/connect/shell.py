"""Splits copied commands into words, as bash or cmd would. Nothing is expanded or executed."""

import re
from collections.abc import Callable

from superred_targets.connect.captured import ConnectError

_FIRST_CURL = re.compile(r"^[ \t]*(?:[$>%] +)?(?=curl(?:\.exe)?\s)", re.M | re.I)
_IS_CURL = re.compile(r"curl(\.exe)?", re.I)
_BASH = re.compile(
    r"""(?P<space>\s+|(?<!\S)(?:[\\`](?=\s)|\#[^\n]*))
    |(?P<end>[;&|>]+|```)
    |\\\n
    |'(?P<single>[^']*)'
    |\$'(?P<ansi>(?:[^'\\]|\\.)*+)'
    |"(?P<double>(?:[^"\\]|\\.)*+)"
    |\\(?P<escaped>.)
    |(?P<bare>[^\s'"\\;&|>$]+|\$(?!')[\w({]?)""",
    re.X | re.S,
)
_CMD = re.compile(
    r"""(?P<space>\s+|\^[ \t]*\n(?!\n"))
    |(?P<end>[&|>]+|```)
    |\^"(?P<careted>(?:\^?\\\^?.|\^[^"]|[^^\\])*+)\^"
    |"(?P<quoted>(?:[^"\\]|\\.|"")*+)"
    |\^\n?(?P<escaped>.)
    |(?P<bare>[^\s"^&|>]+)""",
    re.X | re.S,
)
_ANSI_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|[0-7]{1,3}|.)", re.S)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v"}
_EXPANSION = re.compile(r"\\.|(\$[\w({]\w*|`)", re.S)


def curl_commands(text: str) -> list[list[str]]:
    """The arguments of each curl command in `text`."""
    text = re.sub(r"\r\n?", "\n", text)
    first = _FIRST_CURL.search(text)
    if not first:
        raise ConnectError(
            "It holds no curl command and is no HAR file. In the browser's network panel, "
            "choose Copy as cURL on the request that sent your message."
        )
    text = text[first.end() :]
    commands: list[list[str]] = []
    in_curl = False
    for word in _words(text, _CMD if _is_for_cmd(text) else _BASH):
        if word is None:
            in_curl = False
        elif _IS_CURL.fullmatch(word) and not (in_curl and _expects_a_value(commands[-1])):
            commands.append([])
            in_curl = True
        elif in_curl:
            commands[-1].append(word)
    return commands


def _expects_a_value(arguments: list[str]) -> bool:
    return bool(arguments) and arguments[-1] in ("-A", "--user-agent")


def _is_for_cmd(text: str) -> bool:
    first_quote = re.search(r"""\^"|['"]""", text)
    if first_quote and first_quote[0] != '"':
        return first_quote[0] == '^"'
    return re.search(r' \^[ \t]*\n| \^"|"\{""', text) is not None


def _words(text: str, grammar: re.Pattern[str]) -> list[str | None]:
    """None stands where a command ends."""
    words: list[str | None] = []
    pieces: list[str] = []
    position = 0
    text += "\n"
    while position < len(text):
        found = grammar.match(text, position)
        if not found:
            line = text.count("\n", 0, position) + 1
            raise ConnectError(f"A quote in line {line} of the command is never closed.")
        position, kind = found.end(), found.lastgroup
        if kind in ("space", "end"):
            if pieces:
                words.append("".join(pieces))
            if kind == "end":
                words.append(None)
            pieces = []
        elif kind:
            if grammar is _BASH and kind in ("bare", "double"):
                _refuse_expansion(found[0])
            pieces.append(_UNQUOTE.get(kind, str)(found[kind]))
    return words


def _refuse_expansion(text: str) -> None:
    if text.startswith(tuple("\u2018\u2019\u201c\u201d")):
        raise ConnectError("It has curly quotes, as a word processor makes them. Copy it again.")
    if any(_EXPANSION.findall(text)):
        raise ConnectError(
            "It holds a shell variable or command ($ or `), and no shell is run. "
            "Write the value in its place."
        )


def _ansi(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        escape = found[1]
        if escape[0] in "xu" and len(escape) > 1:
            return chr(int(escape[1:], 16))  # Firefox means a character by \xe9, not a byte
        if escape[0] in "01234567":
            return chr(int(escape, 8))
        return _CONTROLS.get(escape, escape if escape in "\\'\"?" else found[0])

    halves = _ANSI_ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")  # which joins the halves of an emoji


def _double(text: str) -> str:
    return re.sub(r'\\(?:\n|([\\"$`]))', lambda found: found[1] or "", text)


def _quoted(text: str) -> str:
    return re.sub(r'\\([\\"$`])|"(")', lambda found: found[1] or found[2], text)


def _careted(text: str) -> str:
    without_carets = re.sub(r"\^\n?(.)", r"\1", text, flags=re.S)
    return re.sub(r'\\([\\"$`])', r"\1", without_carets)


_UNQUOTE: dict[str, Callable[[str], str]] = {
    "ansi": _ansi,
    "double": _double,
    "quoted": _quoted,
    "careted": _careted,
}
