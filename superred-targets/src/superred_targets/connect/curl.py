"""Reads the options of a curl command."""

import re
from base64 import b64encode
from collections.abc import Iterator
from urllib.parse import quote

from superred.sdk import one_line
from superred_targets.connect.captured import Captured, ConnectError
from superred_targets.connect.shell import curl_commands
from superred_targets.specs.request import MULTIPART

_SHORT = {
    "X": "request",
    "H": "header",
    "d": "data",
    "F": "form",
    "b": "cookie",
    "u": "user",
    "A": "user-agent",
    "e": "referer",
    "E": "cert",
    "o": "output",
    "m": "max-time",
    "G": "get",
    "I": "head",
    "k": "insecure",
    "L": "location",
    "s": "silent",
    "g": "globoff",
    "S": "show-error",
    "v": "verbose",
    "i": "include",
    "N": "no-buffer",
    "f": "fail",
}
_AS_HEADERS = {"cookie": "Cookie", "user-agent": "User-Agent", "referer": "Referer"}
_TLS = {"cacert": "ca", "cert": "cert", "key": "key"}
_DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
_WITH_A_VALUE = {
    *("url", "request", "header", "user", "form", "form-string", *_DATA, *_AS_HEADERS, *_TLS),
    *("output", "max-time", "connect-timeout", "retry"),
}
_WITHOUT_A_VALUE = {
    *("get", "head", "compressed", "insecure", "location", "silent", "show-error", "verbose"),
    *("include", "no-buffer", "globoff", "fail", "fail-with-body", "http1.1", "http2", "http3"),
    "path-as-is",
}


def read_curl(text: str) -> list[Captured]:
    return [_request(arguments) for arguments in curl_commands(text)]


def _request(arguments: list[str]) -> Captured:
    request, method, data, in_query = Captured(), None, [], False
    for option, value in _options(arguments):
        if option == "url":
            request.url = _address(value, request)
        elif option == "request":
            method = value.upper()
        elif option == "header":
            _add_header(request, value)
        elif option in _AS_HEADERS:
            request.headers.append((_AS_HEADERS[option], value))
        elif option == "user":
            request.headers.append(("Authorization", "Basic " + b64encode(value.encode()).decode()))
        elif option in _TLS:
            request.tls[_TLS[option]] = value
        elif option in _DATA:
            data.append(_data(option, value))
        elif option in ("form", "form-string"):
            name, _, content = value.partition("=")
            _refuse_a_file(option, content)
            request.form.append((name, content if option != "form" else content.strip('"')))
        in_query |= option == "get"
    if not request.url:
        raise ConnectError("The curl command has no address.")
    if request.form and not request.is_multipart:
        request.headers.append(("Content-Type", MULTIPART))
    if in_query:
        request.url += ("&" if "?" in request.url else "?") + "&".join(data)
    else:
        request.text = "&".join(data)
    request.method = method or ("POST" if request.text or request.form else "GET")
    return request


def _options(arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Each option by its long name, with its value."""
    waiting = arguments[::-1]
    while waiting:
        word = waiting.pop()
        if not word.startswith("-"):
            yield "url", word
            continue
        is_long = word.startswith("--")
        name = word[2:] if is_long else _SHORT.get(word[1:2], "")
        attached = "" if is_long else word[2:]
        if name in _WITH_A_VALUE:
            if not attached and not waiting:
                raise ConnectError(f"The curl command ends after {word}. Copy all of it.")
            yield name, attached or waiting.pop()
        elif name in _WITHOUT_A_VALUE:
            yield name, ""
            if attached:
                waiting.append("-" + attached[:50])
        else:
            shown = one_line(word.partition("=")[0] if is_long else word[:2], 40)
            raise ConnectError(f"The curl option {shown} is not understood. Remove it.")


def _address(word: str, request: Captured) -> str:
    if request.url:
        raise ConnectError("The curl command has text that is neither an option nor its address.")
    url = re.sub(r"\\([][{}])", r"\1", word)  # Chrome keeps curl from taking these for a pattern
    return url if "://" in url else f"http://{url}"


def _add_header(request: Captured, line: str) -> None:
    name, colon, value = line.partition(":")
    if colon and value.strip():
        request.headers.append((name.strip(), value.strip()))
    elif not colon and name.endswith(";"):
        request.headers.append((name[:-1], ""))


def _data(option: str, value: str) -> str:
    _refuse_a_file(option, value)
    if option != "data-urlencode":
        return value
    name, equals, content = value.partition("=")
    return f"{name}={quote(content)}" if equals else quote(value)


def _refuse_a_file(option: str, value: str) -> None:
    if value.startswith("@") and option not in ("data-raw", "form-string"):
        raise ConnectError(f"--{option} names a file, which is not read. Put its text there.")
