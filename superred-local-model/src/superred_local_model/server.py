"""One local model as an OpenAI-compatible endpoint on loopback."""

import json
import os
import socket
from typing import TYPE_CHECKING, Any

import click
from aiohttp import web
from aiohttp.typedefs import Handler

from superred_local_model.provider import load

if TYPE_CHECKING:
    from superred_local_model.model import Model

_HOST = "127.0.0.1"
# These steer no generation. `model` is among them: a client must not choose what is loaded.
_ENVELOPE = {"model", "messages", "stream", "stream_options", "user", "metadata", "store"}


def serve(name: str, port: int) -> None:
    """Answer requests until Ctrl-C."""
    try:
        listener = socket.create_server((_HOST, port))  # first, so as to fail before a download
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(
            f"Cannot listen on port {port}: {reason}. Choose another with --port."
        ) from None
    with listener:
        model = load(name).result()
        url = f"http://{_HOST}:{listener.getsockname()[1]}/v1"
        web.run_app(
            application(model),
            sock=listener,
            handler_cancellation=True,  # a client that hangs up stops its generation
            shutdown_timeout=0.1,
            print=lambda _: click.echo(
                f"Serving {name} at {url}\nAny API key and model name will do. Ctrl-C stops it."
            ),
        )


def application(model: "Model") -> web.Application:
    async def models(_: web.Request) -> web.Response:
        entry = {"id": model.name, "object": "model", "created": 0, "owned_by": "local"}
        return web.json_response({"object": "list", "data": [entry]})

    async def chat(request: web.Request) -> web.Response:
        try:
            body = json.loads(await request.read())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            return _error(400, "the body must be a JSON object")
        params = {name: value for name, value in body.items() if name not in _ENVELOPE}
        try:
            completion = await model.complete(body.get("messages"), params)
        except ValueError as error:
            return _error(400, str(error))
        return _as_stream(completion) if body.get("stream") else web.json_response(completion)

    app = web.Application(middlewares=[_guard])
    for base in ("/v1", ""):
        app.router.add_get(f"{base}/models", models)
        app.router.add_post(f"{base}/chat/completions", chat)
    return app


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Any web page can make the user's browser post to loopback, but not without this header.
    if "Origin" in request.headers:
        return _error(403, "requests from web pages are refused")
    try:
        return await handler(request)
    except web.HTTPNotFound:
        return _error(404, "only /v1/chat/completions and /v1/models are served")
    except web.HTTPClientError as error:
        return _error(error.status, error.text or error.reason)


def _error(status: int, message: str) -> web.Response:
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    return web.json_response({"error": error}, status=status)


def _as_stream(completion: dict[str, Any]) -> web.Response:
    """The whole reply as one chunk."""
    for choice in completion["choices"]:
        choice["delta"] = choice.pop("message")
        for index, call in enumerate(choice["delta"].get("tool_calls", ())):
            call["index"] = index
    chunk = json.dumps({**completion, "object": "chat.completion.chunk"})
    return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
