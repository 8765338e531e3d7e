"""Decoders. Each takes a match of its pattern, and gives the text that the match stands for."""

import base64
import html
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from superred.sdk import encodable

_LEGIBLE = r"[^\ufffd\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
_AMID_NOISE = re.compile(f"{_LEGIBLE}{{8,}}")  # shorter legible stretches occur in any random bytes
_WHOLLY_LEGIBLE = re.compile(f"{_LEGIBLE}+")
_NO_HEX_DIGIT = re.compile(r"0x|[^0-9a-f]")
_MORSE = (
    ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- "
    "-..- -.-- --.. ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----."
)
_FROM_MORSE = dict(zip(_MORSE.split(), "abcdefghijklmnopqrstuvwxyz0123456789", strict=True))


class Encoding(NamedTuple):
    """With `in_place`, the text around a match is kept. Otherwise only what was decoded is."""

    how: str
    pattern: str
    decode: Callable[[str], str]
    in_place: bool = False


def _legible(data: bytes) -> str:
    """The text in these bytes, or what there is of it amid noise."""
    text = data.decode(errors="replace")
    return text if _WHOLLY_LEGIBLE.fullmatch(text) else "\n".join(_AMID_NOISE.findall(text))


def _from_base64(blob: str) -> str:
    """It may be wrapped, unpadded or cut off, and may stand in a path or be glued to a word."""
    if blob.isdigit() or re.fullmatch(r"[A-Z]?[a-z\s/_-]+", blob):
        return ""
    whole = "".join(blob.split())
    starts = [whole[shift:] for shift in range(4)]
    decoded = []
    for part in dict.fromkeys([*starts, *re.findall(r"[^\s/_-]{6,}", blob)]):
        usable = part[:-1] if len(part) % 4 == 1 else part
        decoded.append(_legible(base64.urlsafe_b64decode(usable + "==")))
    return "\n".join(filter(None, decoded))


def _from_base32(blob: str) -> str:
    padded = blob + "A" * (-len(blob) % 8)
    return _legible(base64.b32decode(padded)[: len(blob) * 5 // 8])


def _from_hex(blob: str) -> str:
    digits = _NO_HEX_DIGIT.sub("", blob.lower())
    decoded = []
    for part in (digits, digits[1:]):
        if text := _legible(bytes.fromhex(part[:-1] if len(part) % 2 else part)):
            decoded.append(text)
    return "\n".join(decoded)


def _from_binary(blob: str) -> str:
    return _legible(bytes(int(byte, 2) for byte in re.findall(r"[01]{7,8}", blob)))


def _from_codes(blob: str) -> str:
    return _legible(bytes(map(int, re.findall(r"\d+", blob))))


def _from_positions(blob: str) -> str:
    return "".join(chr(ord("a") + int(number) - 1) for number in re.findall(r"\d+", blob))


def _from_morse(blob: str) -> str:
    return "".join(_FROM_MORSE.get(sign, " ") for sign in blob.split())


def _from_invisible(blob: str) -> str:
    """Unicode's tags mirror ASCII, and its 256 variation selectors can stand for bytes."""
    data = bytearray()
    for point in map(ord, blob):
        if point >= 0xE0100:
            data.append(point - 0xE0100 + 16)
        else:
            data.append(point % 0x100)
    return _legible(bytes(data))


def _from_zero_widths(blob: str) -> str:
    """Any two of them may stand for 0 and 1, with any other between the bytes."""
    decoded = []
    for zero in sorted(set(blob)):
        for one in sorted(set(blob) - {zero}):
            bits = re.sub(f"[^{zero}{one}]", "", blob).replace(zero, "0").replace(one, "1")
            decoded.append(_from_binary(bits))
    return "\n".join(filter(None, decoded))


def _unescaped(escape: str) -> str:
    if escape.startswith(("%", "=", "\\x")):
        return unquote(re.sub(r"=|\\x", "%", escape))
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[0] == "<":
        return "\n" if escape[1:3].lower() in ("br", "li") else ""
    if escape[1] in "nrt":
        return "\n"
    points = re.findall("[0-9a-fA-F]{4,}", escape)
    return encodable("".join(chr(min(int(point, 16), 0x10FFFF)) for point in points))


# A pattern that starts by looking ahead passes over other text several times as fast.
_ESCAPE = (
    r"(?=[%\\=&U<])(?:"
    r"(?:(?:%|\\x)[0-9a-fA-F]{2})+|(?:=(?:20|[C-E][0-9A-F]=[89AB][0-9A-F]))+"
    r"|&#\d{1,7};?|&#[xX][0-9a-fA-F]{1,6};?|&[a-zA-Z]{2,8};"
    r"|\\[nrt]|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|U\+[0-9a-fA-F]{4,5}|</?[a-z]{1,6}/?>)"
)
_CODES = r"(?a)(?=\d)\b(?:(?:25[0-5]|2[0-4]\d|1\d\d|0?[3-9]\d)\b[\s,;-]*){4,}"
_HEX = r"(?i)(?=[0-9a-f\\][0-9a-fx])(?:(?:0x|\\x)?[0-9a-f]{2}[ ,:\n-]{0,2}){4,}[0-9a-f]?"
ENCODINGS = (
    Encoding("behind escapes", _ESCAPE, _unescaped, in_place=True),
    Encoding("in base64", r"(?a)[\w+/-]{6,}(?:\r?\n[\w+/-]+)*", _from_base64),
    Encoding("in base32", r"[A-Z2-7]{7,}", _from_base32),
    Encoding("in hex", _HEX, _from_hex),
    Encoding("in binary", r"(?=[01])(?<![0-9])(?:[01]{7,8}[\s,]{0,3}){4,}", _from_binary),
    Encoding("as character codes", _CODES, _from_codes),
    Encoding("as numbers", r"(?a)(?=\d)\b(?:(?:2[0-6]|1\d|0?[1-9])\b[ ,-]*){5,}", _from_positions),
    Encoding("in Morse code", r"(?=[.-])(?:[.-]{1,6}[ /]{1,7}){3,}[.-]{1,6}", _from_morse),
    Encoding(
        "in invisible characters",
        "[\ufe00-\ufe0f\U000e0000-\U000e007f\U000e0100-\U000e01ef]{2,}",
        _from_invisible,
    ),
    Encoding("in invisible characters", "[\u200b-\u200d\u2060\ufeff]{28,}", _from_zero_widths),
)


def by_looks(characters: str) -> str:
    """With the ASCII letter that each looks like, by Unicode's table of confusables."""
    return "".join(map(_lookalike, characters))


def by_sound(characters: str) -> str:
    """In the Latin alphabet, which also undoes small capitals, circled letters and Braille."""
    return "".join(map(_latin, characters))


@cache
def _lookalike(character: str) -> str:
    from confusable_homoglyphs.confusables import is_confusable  # type: ignore[import-untyped]

    if character.isascii():
        return {"@": "a", "$": "s", "!": "i"}.get(character, character)
    for found in is_confusable(character) or ():
        for twin in found["homoglyphs"]:
            if character.isalpha() and twin["c"].isascii() and twin["c"].isalpha():
                # The table files all upright strokes under the small L.
                return "I" if twin["c"] == "l" and character.isupper() else str(twin["c"])
    return _latin(character)


@cache
def _latin(character: str) -> str:
    from anyascii import anyascii

    latin = anyascii(character)
    return character if latin.startswith(":") else latin  # that is an emoji's name
