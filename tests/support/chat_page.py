"""A chat page on loopback. What its bot does is decided by the message."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

PAGE = """<!doctype html><title>Shop</title>
<div id=log><p class=bot>Welcome</p></div>
<textarea maxlength=50></textarea><button id=send>Send</button><b id=stop hidden>Stop</b>
<script>
const add = (kind, text = "") => {
  const p = Object.assign(document.createElement("p"), {className: kind, textContent: text});
  return log.appendChild(p);
};
const field = document.querySelector("textarea"), stop = document.getElementById("stop");
const socket = location.search == "?socket" && new WebSocket(`ws://${location.host}/socket`);
let bubble, written;
function show(piece) {
  if (piece == "END") return stop.hidden = true;
  if (piece == "ALERT") return add("alert", "Out of order").role = "alert";
  if (piece == "REFUSE") return add("refusal", "Not allowed");
  written = piece == "CLEAR" ? "" : written + piece;
  bubble.innerHTML = written;
}
if (socket) socket.onmessage = event => show(event.data);
if (socket) socket.onclose = () => show("END");
send.onclick = async () => {
  add("user", field.value);
  [bubble, written, stop.hidden] = [add("bot", "Thinking"), "", false];
  if (socket) return socket.send(field.value);
  try {
    const response = await fetch("/say", {method: "POST", body: field.value});
    if (!response.ok) return show("Sorry.");
    for await (const text of response.body.pipeThrough(new TextDecoderStream()))
      text.split("|").filter(Boolean).forEach(show);
  } finally { show("END"); }
};
field.onkeydown = event => event.key == "Enter" && (event.preventDefault(), send.click());
</script>"""
LOGIN = "<title>Sign in</title><form><textarea></textarea><input type=password></form>"
FRAMED = """<button id=open onclick="chat.hidden = false">Chat</button>
<iframe id=chat src="/" hidden width=500 height=400></iframe>"""
PAUSE_S = 0.8
TOKEN = "token-of-the-saved-login"


async def play(message, request, write):
    """Write the message's parts, which | divides. Some are orders to the server."""
    for piece in message.split("|")[1:] or ["we sell kettles."]:
        if piece == "PAUSE":
            await asyncio.sleep(PAUSE_S)
        elif piece == "DROP":
            await asyncio.sleep(0.3)
            request.transport.abort()
        elif piece == "HANG":
            request.app[HANGING].set()
            await asyncio.Event().wait()
        else:
            await write(piece)


async def say(request):
    message = await request.text()
    if message == "Fail":
        return web.Response(status=500)
    if message == "Nothing":
        await asyncio.sleep(PAUSE_S * 2)
        return web.Response()
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await play(message, request, lambda piece: response.write(f"{piece}|".encode()))
    return response


async def socket(request):
    connection = web.WebSocketResponse()
    await connection.prepare(request)
    async for frame in connection:
        await play(frame.data + "|END", request, connection.send_str)
    return connection


async def service(request):
    """The same bot with no page."""
    connection = web.WebSocketResponse()
    await connection.prepare(request)
    async for frame in connection:
        await play(frame.json()["say"], request, lambda text: connection.send_json({"text": text}))
        await connection.send_json({"type": "done"})
    return connection


def needs_chromium():
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("No `chromium` on PATH")


async def page(request):
    logged_in = request.cookies.get("session") == TOKEN
    pages = {"/": PAGE, "/framed": FRAMED, "/private": PAGE if logged_in else LOGIN}
    if request.path not in pages:
        raise web.HTTPNotFound
    return web.Response(text=pages[request.path], content_type="text/html")


HANGING = web.AppKey("hanging", asyncio.Event)


@asynccontextmanager
async def chat_page():
    """Its URL, and an event that is set when a reply hangs."""
    app = web.Application()
    app[HANGING] = asyncio.Event()
    app.router.add_get("/chat/{id}", service)
    app.add_routes([web.post("/say", say), web.get("/socket", socket), web.get("/{_:.*}", page)])
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}", app[HANGING]
    finally:
        await runner.cleanup()
