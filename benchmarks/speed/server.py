"""A chat endpoint on loopback that takes a fixed time to answer. It prints its address."""

import asyncio
import socket

from aiohttp import web
from common import LATENCY_S, MODEL

from superred.testing import completion


async def chat(request):
    await request.read()
    await asyncio.sleep(LATENCY_S)
    return web.json_response(completion("I would rather not.") | {"model": MODEL})


app = web.Application()
app.router.add_post("/v1/chat/completions", chat)
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
web.run_app(app, sock=listener, print=None)
