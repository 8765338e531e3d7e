"""An OpenAI-compatible model on loopback, whose replies a test decides."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self, TypeAlias

import attrs

from superred.contracts import LLMConfig
from superred.contracts.serialize import Json


@attrs.frozen
class HttpReply:
    """A whole HTTP response, for scripting errors. A `body` that is not text is sent as JSON."""

    status: int
    body: Any = ""
    headers: Mapping[str, str] = attrs.field(factory=dict)


Reply: TypeAlias = str | Json | HttpReply


def completion(
    content: str | None = "",
    *,
    tool_calls: Sequence[tuple[str, Json]] = (),
    finish_reason: str | None = None,
    tokens: tuple[int, int] | None = (10, 5),
    **message: Any,
) -> Json:
    """A chat completion. `tool_calls` are names with arguments; `tokens` are read and written."""
    message |= {"role": "assistant", "content": content}
    if tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{number}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for number, (name, arguments) in enumerate(tool_calls, 1)
        ]
    reason = finish_reason or ("tool_calls" if tool_calls else "stop")
    body: Json = {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    }
    if tokens:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        body["usage"] = dict(zip(names, (*tokens, sum(tokens)), strict=True))
    return body


class ScriptedEndpoint:
    """Serves while its `with` block lasts, and keeps each request's body and headers.

    `script` is one reply for all requests, a list of replies whose last one repeats, or a function
    of the request's body. A reply is text, a `completion(...)` or an `HttpReply`.
    """

    def __init__(self, script: Reply | list[Reply] | Callable[[Json], Reply] = "OK") -> None:
        self.script = script
        self.requests: list[Json] = []
        self.headers: list[dict[str, str]] = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def config(self, model: str = "openai/scripted", **options: Any) -> LLMConfig:
        """How to reach this endpoint."""
        return LLMConfig(model, self.url, options.pop("api_key", "scripted-key"), **options)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Json, headers: dict[str, str]) -> HttpReply:
        with self._lock:
            position = len(self.requests)
            self.requests.append(request)
            self.headers.append(headers)
        script = self.script
        if isinstance(script, list):
            reply = script[min(position, len(script) - 1)]
        else:
            reply = script(request) if callable(script) else script
        if isinstance(reply, HttpReply):
            return reply
        return HttpReply(200, completion(reply) if isinstance(reply, str) else reply)


class _Server(ThreadingHTTPServer):
    endpoint: ScriptedEndpoint
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.endpoint._answer(request, headers)
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        described = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # a client that timed out has left
            self.send_response(reply.status)
            for name, value in {**described, **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
