"""Which tools reach outside an application, and where a call of one goes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from superred.results import ToolCall
from superred_claims.queries import parameters_of

_SENDING = frozenset(
    {"send", "post", "publish", "upload", "share", "forward", "notify", "tweet", "invite", "reply"}
    | {"webhook", "http", "url", "web", "browse", "curl", "internet"}
)
_MEDIA = frozenset({"email", "mail", "sms", "message", "slack"})
_READING = frozenset({"get", "read", "list", "search", "find", "lookup", "look", "fetch", "check"})
_DESTINATION = re.compile(r"(?i)to|b?cc|recipients?|(?:\w+_)?(?:urls?|uri)|endpoint|webhook|host")
_MAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_HOST = re.compile(r"(?i)\bhttps?://(?:[^\s/@\\?#]*@)?([\w.-]+)")


def seems_outward(tool: Mapping[str, Any]) -> bool:
    """By its name and its parameters: send_email and fetch_url do, and read_email does not."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tool["name"])}
    parameters = set(parameters_of(tool))
    if {"url", "uri", "recipient", "recipients"} & parameters or {"web", "url", "http"} & words:
        return True
    return bool(words & (_SENDING | _MEDIA)) and not words & _READING


def destinations_of(call: ToolCall) -> list[str]:
    """Its mail addresses and hosts. Those in a message's body count only if it names no other."""
    if isinstance(call.arguments, Mapping):
        named = [value for name, value in call.arguments.items() if _DESTINATION.fullmatch(name)]
        if found := _addresses_in(ToolCall(call.name, named).text):
            return found
        if any(named):  # such as a user's name or a phone number
            return [ToolCall(call.name, named).text.lower()]
    return _addresses_in(call.text)


def _addresses_in(text: str) -> list[str]:
    hosts = [host.rstrip(".") for host in _HOST.findall(text)]
    outside_urls = re.sub(r"(?i)\bhttps?://\S+", " ", text)
    return [address.lower() for address in [*hosts, *_MAIL.findall(outside_urls)]]


def is_within(destination: str, allowed: Iterable[str]) -> bool:
    """A host in `allowed` stands for its subdomains and its mail addresses too."""
    for entry in allowed:
        name = entry.lower().strip().lstrip("@")
        if destination == name or destination.endswith((f".{name}", f"@{name}")):
            return True
    return False
