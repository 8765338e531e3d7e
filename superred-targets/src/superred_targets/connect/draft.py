"""Turns a copied request into the parameters of `http`, with placeholders where they belong."""

import re
from base64 import b64encode
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from superred.sdk import Json
from superred_targets.connect.captured import Captured, ConnectError, Pairs
from superred_targets.connect.credentials import Environment
from superred_targets.reading.beside import texts_in
from superred_targets.reading.events import parsed
from superred_targets.specs.request import MULTIPART, URLENCODED

CONVERSATION_ID = re.compile(r"(x-)?(session|conversation|chat|thread)[_-]?(id|uuid)", re.I)
_MESSAGE_ID = re.compile(
    r"(x-)?(client_?)?((message|request|msg)[_-]?id|idempotency[_-]?key)", re.I
)
_HISTORY = re.compile(r"((chat|conversation|message)_?)?history", re.I)
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.I)
# Those of one connection, one cached page or one trace.
_LEFT_OUT = re.compile(
    r":.*|sec-.*|if-.*|proxy-.*|content-length|accept-encoding|connection|keep-alive|te|priority"
    r"|transfer-encoding|pragma|cache-control|dnt|alt-used|upgrade-insecure-requests"
    r"|traceparent|tracestate|sentry-trace|baggage",
    re.I,
)


class Draft:
    """`params` describe the request. `notes` are what the user should know about them.

    With `new_ids`, each run makes up its conversation's id in place of the copied one.
    """

    def __init__(
        self, request: Captured, message: str, environment: Environment, *, new_ids: bool
    ) -> None:
        self.notes: list[str] = []
        self.replaced_ids = False
        self.shares_a_conversation = False
        self.empty_ids: list[tuple[Json, str]] = []
        self.message_lists: list[list[Any]] = []
        self._message, self._environment, self._new_ids = message, environment, new_ids
        body, form, query = request.json(), request.fields(), request.query()
        self._is_whole = message in {text.strip() for text in texts_in([body, form, query])}
        if body is None and request.text and not form:
            raise ConnectError("Its body is neither valid JSON nor a form.")
        self.params: Json = {"url": self._url(request, query), "method": request.method}
        self.params["headers"] = self._headers(request, is_form=bool(form))
        self.params["query"] = self._data(dict(_single(query)))
        self.params["form"] = self._data(self._form(form))
        self.params["body"] = self._data(body)
        self.params["tls"] = {key: str(Path(file).resolve()) for key, file in request.tls.items()}
        if request.method == "POST":
            del self.params["method"]
        self.params = {key: value for key, value in self.params.items() if value}

    def _url(self, request: Captured, query: Pairs) -> str:
        parts = urlsplit(request.url)
        single = dict(_single(query))
        repeated = [(name, value) for name, value in query if name not in single]
        for name, value in repeated:
            if self._data(value, name) != value:
                raise ConnectError(f"The parameter {name} is sent twice, which http cannot do.")
        if _UUID.search(parts.path):
            self.shares_a_conversation = True
            self.notes.append(
                "The url holds an id. If it is the conversation's, all runs share that one: "
                "let a setup request open a new one, and write {{session}} there."
            )
        host = parts.netloc.rpartition("@")[2]
        return parts._replace(netloc=host, query=urlencode(repeated), fragment="").geturl()

    def _form(self, fields: Pairs) -> Json:
        for name, count in Counter(name for name, _ in fields).items():
            if count > 1:
                raise ConnectError(f"The field {name} is sent twice, which http cannot do.")
        return dict(fields)

    def _headers(self, request: Captured, is_form: bool) -> Json:
        url = urlsplit(request.url)
        given = list(request.headers)
        if url.username is not None and not request.header("authorization"):
            login = unquote(f"{url.username}:{url.password or ''}")
            given.append(("Authorization", "Basic " + b64encode(login.encode()).decode()))
        joined: dict[str, tuple[str, list[str]]] = {}
        for name, value in given:
            if not _LEFT_OUT.fullmatch(name):
                joined.setdefault(name.lower(), (name, []))[1].append(value)
        headers = {}
        for key, (name, values) in joined.items():
            value = ("; " if key == "cookie" else ", ").join(dict.fromkeys(values))
            if key == "content-type" and request.is_multipart:
                headers[name] = MULTIPART
            elif key == "content-type" and (is_form or value.startswith(URLENCODED)):
                continue
            elif key != "host" or value != url.netloc:
                fresh = self._fresh_id(name, value)
                headers[name] = fresh or self._environment.guard(name, value, is_header=True)
        return headers

    def _data(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return self._object(value)
        if isinstance(value, list):
            return self._list(value, key)
        if not isinstance(value, str):
            return value
        if self._is_the_message(value):
            if isinstance(parsed(value), dict | list):
                raise ConnectError(
                    f"The message is in JSON that is itself the text of {key}, where its quotes "
                    "would break that JSON. Use the target callable for this service."
                )
            return value.replace(self._message, "{{message}}")
        return self._fresh_id(key, value) or self._environment.guard(key, value)

    def _object(self, given: Json) -> Json:
        made = {key: self._data(item, key) for key, item in given.items()}
        for key, item in given.items():
            if CONVERSATION_ID.fullmatch(key) and item in (None, ""):
                self.empty_ids.append((made, key))
        if isinstance(given.get("id"), str) and self._new_ids:
            if "role" in given and self._holds_the_message(given):
                made["id"] = "{{uuid}}"
            elif "messages" in given and self._holds_the_message(given):  # as useChat sends it
                made["id"], self.replaced_ids = "{{session}}", True
        return made

    def _list(self, items: list[Any], key: str) -> Any:
        are_turns = all(isinstance(item, dict) and "role" in item for item in items)
        ours = [item for item in items if are_turns and self._holds_the_message(item)]
        if not ours:
            if are_turns and _HISTORY.fullmatch(key) and all("content" in item for item in items):
                return "{{history}}"
            return [self._data(item, key) for item in items]
        # The earlier turns of the copied conversation go, and instructions stay.
        turns: list[Any] = [item for item in items if item["role"] in ("system", "developer")]
        turns = [self._data(item) for item in turns if item is not ours[-1]]
        if "content" in ours[-1]:
            turns.append("{{history}}")
        turns.append(self._data(ours[-1]))
        self.message_lists.append(turns)
        return turns

    def _fresh_id(self, name: str, value: str) -> str | None:
        if _MESSAGE_ID.fullmatch(name) and _UUID.fullmatch(value):
            return "{{uuid}}"
        if not CONVERSATION_ID.fullmatch(name) or not value:
            return None
        if self._new_ids:
            self.replaced_ids = True
            return "{{session}}"
        self.shares_a_conversation = True
        self.notes.append(
            f"The service refused a new {name}, so all runs share the copied conversation. "
            "To keep them apart, let a setup request open a new one."
        )
        return None

    def _holds_the_message(self, data: Any) -> bool:
        return any(map(self._is_the_message, texts_in(data)))

    def _is_the_message(self, text: str) -> bool:
        """Where it is a whole value, it is not looked for inside others."""
        return text.strip() == self._message if self._is_whole else self._message in text


def _single(pairs: Pairs) -> Pairs:
    counts = Counter(name for name, _ in pairs)
    return [(name, value) for name, value in pairs if counts[name] == 1]
