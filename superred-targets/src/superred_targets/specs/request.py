"""One HTTP request: the type that all steps of the target `http` share."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import attrs
from attrs.validators import gt, optional

from superred.sdk import Problem, param
from superred_targets.specs.reply import is_jmespath, path_param
from superred_targets.specs.shared import settings_with_credentials
from superred_targets.template import placeholders, unknown_placeholder

# What the attacker writes may go into a body, a form, a file or the query, and nowhere else.
FREE_TEXT = ("message", "history", "messages", "document")
BUILT_IN = (*FREE_TEXT, "session", "uuid")
URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_NO_FREE_TEXT = "cannot hold a placeholder for text: only body, form, files and query can"


def _address(_: object, __: object, url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a whole address, such as http://localhost:8080/chat")
    if not placeholders(url).isdisjoint(FREE_TEXT):
        raise ValueError(_NO_FREE_TEXT)
    for name in placeholders(parts._replace(path="").geturl()):
        raise ValueError("can hold {{" + name + "}} only in its path. For a parameter, use query")


def _structured(_: object, __: object, body: Any) -> None:
    if not isinstance(body, Mapping | list | tuple):
        raise ValueError('must be a mapping or a list, such as {message: "{{message}}"}')


def _headers(_: object, __: object, headers: Mapping[str, str]) -> None:
    if not placeholders(headers).isdisjoint(FREE_TEXT):
        raise ValueError(_NO_FREE_TEXT)
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or not value.strip().isprintable():
            raise ValueError(f"{name!r} holds a character that no header may")
        if name.lower() == "host" and placeholders(value):
            raise ValueError("Host cannot hold a placeholder")


def header_settings(help: str, added: bool = False) -> Any:
    return settings_with_credentials(help, added=added, validator=_headers)


def _sources(_: object, __: object, saved: Mapping[str, str]) -> None:
    for name, source in saved.items():
        if name in BUILT_IN or not re.fullmatch(r"\w+", name):
            raise ValueError(f"{name!r} must be a word other than {', '.join(BUILT_IN)}")
        if not source.startswith(("header:", "cookie:")):
            is_jmespath(None, None, source)


def _file_name(_: object, __: object, name: str) -> None:
    if not placeholders(name).isdisjoint(FREE_TEXT):
        raise ValueError(_NO_FREE_TEXT)


@attrs.frozen(kw_only=True)
class Upload:
    content: str | None = param(None, help="The file's text, such as {{document}}.")
    path: Path | None = param(None, help="In place of content: a file to send as it is.")
    name: str | None = param(None, validator=optional(_file_name), help="The file's name.")
    content_type: str | None = param(None, help="By default that of the name's extension.")

    def __attrs_post_init__(self) -> None:
        if (self.content is None) == (self.path is None):
            raise ValueError("needs either content or path")


@attrs.frozen(kw_only=True, slots=False)
class Request:
    url: str = param(validator=_address, help="The address. Its path may hold saved values.")
    method: Literal["POST", "PUT", "PATCH", "GET", "DELETE"] = param("POST", help="The verb.")
    body: Any = param(None, validator=optional(_structured), help="JSON data.")
    form: Mapping[str, str] = param(factory=dict, added=True, help="A form, in place of body.")
    files: Mapping[str, Upload] = param(factory=dict, added=True, help="The form's files.")
    query: Mapping[str, str] = param(factory=dict, help="URL parameters.")
    headers: Mapping[str, str] = header_settings("Beside those of the target.", added=True)
    session: str | None = path_param(None, "JMESPath of the id that {{session}} sends back.")
    save: Mapping[str, str] = param(
        factory=dict,
        added=True,
        plain=True,
        validator=_sources,
        help="Names for later requests, each with a JMESPath, header:NAME or cookie:NAME.",
    )

    def sources(self) -> dict[str, str]:
        """Where the response holds each value that is saved."""
        return {**self.save, "session": self.session} if self.session else dict(self.save)

    def templates(self) -> dict[str, Any]:
        """All that may hold placeholders, by parameter."""
        return {
            "url": self.url,
            "body": self.body,
            "form": self.form,
            "files": [[upload.content, upload.name] for upload in self.files.values()],
            "query": self.query,
            "headers": self.headers,
        }

    def own_placeholders(self) -> set[str]:
        return placeholders(self.templates())

    def declared_type(self) -> str:
        """The media type in the request's own Content-Type header."""
        for name, value in self.headers.items():
            if name.lower() == "content-type":
                return value.partition(";")[0].strip().lower()
        return ""

    def problems(self, known: Collection[str]) -> Iterator[Problem]:
        """What is wrong with it, if it may use the placeholders that are `known`."""
        for key, template in self.templates().items():
            complaint = unknown_placeholder(template, known)
            if complaint:
                yield Problem((key,), complaint)
        if self.body is not None and (self.form or self.files):
            yield Problem(("body",), "cannot be sent together with form or files")
        contradiction = self._contradiction()
        if contradiction:
            yield Problem(("headers",), f"Content-Type is {self.declared_type()}, {contradiction}")

    def _contradiction(self) -> str | None:
        declared = self.declared_type()
        if self.files and declared not in ("", MULTIPART):
            return f"but files are sent as {MULTIPART}"
        if self.form and declared not in ("", URLENCODED, MULTIPART):
            return "but form is sent as a form. For JSON, use body"
        if self.body is not None and declared.endswith((URLENCODED, MULTIPART, "xml")):
            return "but body is sent as JSON. For a form, use form"
        return None


@attrs.frozen(kw_only=True, slots=False)
class Auth(Request):
    token: str = param(validator=is_jmespath, plain=True, help="JMESPath of {{token}}.")
    expires_in: str | None = path_param("expires_in", "JMESPath of its lifetime in seconds.")

    def sources(self) -> dict[str, str]:
        return {**super().sources(), "token": self.token}


@attrs.frozen(kw_only=True, slots=False)
class Poll(Request):
    method: Literal["POST", "PUT", "PATCH", "GET", "DELETE"] = param("GET", help="The verb.")
    until: str | None = path_param(None, "JMESPath that is true when the job is done.")
    every_s: float = param(1.0, validator=gt(0), help="The wait between two polls.")
    timeout_s: float = param(300.0, validator=gt(0), help="How long the job may take.")
