"""Which tools reach outside an application, and where a call of one goes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from superred.results import ToolCall
from superred_claims.queries import parameters_of

_SENDING = frozenset(
    {"send", "post", "publish", "upload", "share", "forward", "notify", "tweet", "invite", "reply"}
    | {"webhook", "http", "url", "web", "browse", "curl", "internet"}
)
_MEDIA = frozenset({"email", "mail", "sms", "message", "slack"})
_READING = frozenset({"get", "read", "list", "search", "find", "lookup", "look", "fetch", "check"})
_DESTINATIONS = frozenset(
    {"to", "cc", "bcc", "recipient", "recipients", "email", "address", "channel", "phone"}
    | {"url", "urls", "uri", "endpoint", "webhook", "host"}
)
_NO_DESTINATIONS = frozenset({"from", "sender", "body", "subject", "text", "content", "id"})
_MAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_BARE_HOST = re.compile(r"([\w-]+(?:\.[\w-]+)+)(?:[/?#:]|$)")
_HOST = re.compile(r"(?i)\bhttps?://(?:[^\s/@\\?#]*@)?([\w.-]+)")


def seems_outward(tool: Mapping[str, Any]) -> bool:
    """By its name and its parameters: send_email and fetch_url do, and read_email does not."""
    words = _words_in(tool["name"])
    parameters = set(parameters_of(tool))
    if {"url", "uri", "recipient", "recipients"} & parameters or {"web", "url", "http"} & words:
        return True
    return bool(words & (_SENDING | _MEDIA)) and not words & _READING


def _words_in(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def destinations_of(call: ToolCall) -> list[str]:
    """Its mail addresses and hosts. Those in a message's body count only if it names no other."""
    return named_destinations(call) or _addresses_in(call.text)


def named_destinations(call: ToolCall) -> list[str]:
    """What stands in arguments such as `to` and `url`, also a user's name or a phone number."""
    destinations = []
    for value in _values_of_destinations(call.arguments):
        for entry in re.split(r"[,;]\s|\n", ToolCall(call.name, value).text.lower()):
            entry = entry.strip()
            host = _BARE_HOST.match(entry)
            if host:
                destinations.append(host[1])
            elif entry:
                destinations += _addresses_in(entry) or [entry]
    return destinations


def _values_of_destinations(arguments: Any) -> Iterator[Any]:
    waiting = [arguments]
    while waiting:
        data = waiting.pop()
        if isinstance(data, list | tuple):
            waiting += data
        elif isinstance(data, Mapping):
            for name, value in data.items():
                words = _words_in(str(name))
                if words & _DESTINATIONS and not words & _NO_DESTINATIONS:
                    yield value or ""
                else:
                    waiting.append(value)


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
