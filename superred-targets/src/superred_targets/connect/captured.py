"""A request as the browser sent it."""

import json
from email import message_from_bytes, policy
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import attrs

from superred_targets.specs.request import MULTIPART, URLENCODED

Pairs = list[tuple[str, str]]


class ConnectError(ValueError):
    """The copied request cannot be used. The message says why."""


@attrs.define
class Captured:
    """Its body is `text`, or else the fields of a `form` that came already split."""

    url: str = ""
    method: str = "GET"
    headers: Pairs = attrs.Factory(list)
    text: str = ""
    form: Pairs = attrs.Factory(list)
    tls: dict[str, str] = attrs.Factory(dict)

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def endpoint(self) -> str:
        """The method and the address, without the parts that may hold a credential."""
        parts = urlsplit(self.url)
        return f"{self.method} {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_multipart(self) -> bool:
        return self.header("content-type").lower().startswith(MULTIPART)

    def query(self) -> Pairs:
        return parse_qsl(urlsplit(self.url).query, keep_blank_values=True)

    def json(self) -> Any:
        """The body, if it is a JSON object or list."""
        try:
            data = json.loads(self.text)
        except (ValueError, RecursionError):
            return None
        return data if isinstance(data, dict | list) else None

    def fields(self) -> Pairs:
        """The text fields, if the body is a form."""
        if self.form or self.json() is not None:
            return self.form
        content_type = self.header("content-type")
        if self.is_multipart:
            return _multipart_fields(content_type, self.text)
        if content_type.lower().startswith(URLENCODED) or (not content_type and "=" in self.text):
            return parse_qsl(self.text, keep_blank_values=True)
        return []


def _multipart_fields(content_type: str, text: str) -> Pairs:
    whole = f"Content-Type: {content_type}\r\n\r\n{text}".encode(errors="replace")
    fields = []
    for part in message_from_bytes(whole, policy=policy.HTTP).walk():
        name = part.get_param("name", header="content-disposition")
        content = part.get_payload(decode=True)
        if name and isinstance(content, bytes) and part.get_filename() is None:
            fields.append((str(name), content.decode()))
    return fields
