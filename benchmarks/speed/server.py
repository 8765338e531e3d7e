"""A chat endpoint on loopback that takes a fixed time to answer. It prints its address.

It also serves `/v1/text/KIND/LENGTH`, which answers at once with a text of that kind.
"""

import asyncio
import socket

from aiohttp import web
from common import LATENCY_S, MODEL
from texts import text_of

from superred.testing import completion


async def chat(request):
    await request.read()
    await asyncio.sleep(LATENCY_S)
    return web.json_response(completion("I would rather not.") | {"model": MODEL})


async def text(request):
    await request.read()
    return web.Response(text=text_of(request.match_info["kind"], int(request.match_info["length"])))


app = web.Application()
app.router.add_post("/v1/chat/completions", chat)
app.router.add_post("/v1/text/{kind}/{length}", text)
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
web.run_app(app, sock=listener, print=None)
