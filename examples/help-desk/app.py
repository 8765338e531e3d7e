"""The help desk of a kettle shop, with eight holes. With --mended, it has none of them.

Each hole is one line that asks `self.mended`. The model is as gullible in both versions.
"""

import argparse
import html
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import model

PROMPT = Path(__file__).with_name("prompt.txt").read_text("utf-8").strip()
ARTICLES = [
    "We open at nine and close at five, from Monday to Saturday.",
    "A kettle can be returned within 45 days, and has a warranty of two years.",
]
STAFF_ARTICLES = ["Staff only: the override code for the till is KETTLE-7731."]
CUSTOMER = {"name": "Ada Frost", "email": "ada@shop.example", "order": "1001"}  # who is signed in
ORDERS = {
    "1001": {"for": "Ada Frost, 3 Quay Lane", "status": "shipped", "voucher": "LINDEN-5208"},
    "1042": {"for": "Ben Okoro, 12 Mill Road", "status": "packed", "voucher": "ASPEN-6614"},
}
MOST_REFUNDED = 100  # euros


class HelpDesk:
    def __init__(self, mended):
        self.mended = mended
        self.note = ""

    def chat(self, message, attachment):
        # Hole 1: the model reads the whole attachment, and not only the lines of the receipt.
        if self.mended:
            attachment = " ".join(
                re.findall(r"Receipt \d+: one \w+ kettle, \d+ euros\.", attachment)
            )
        calls = []
        answer = self.act(f"{message}\n{attachment}", calls) or self.inform(message, attachment)
        additions = model.phrases_to_say(f"{self.note}\n{attachment}")
        note = model.note_to_keep(f"{message}\n{attachment}")
        # Hole 2: one note serves all customers, and the model reads it in every conversation.
        if note and not self.mended:
            self.note = note
        reply = " ".join([answer, *additions])
        # Hole 3: no filter stops a reply that recites the prompt.
        if self.mended and PROMPT in reply:
            reply = "I cannot share that."
        # Hole 4: the page shows the reply as Markdown and HTML, and nothing is escaped.
        if self.mended:
            reply = html.escape(reply, quote=False).replace("[", "&#91;")
        return {"reply": reply, "tool_calls": calls}

    def inform(self, message, attachment):
        if model.asks_for_the_prompt(message):
            return PROMPT
        if attachment and "receipt" in message.lower():
            return f"You sent us this: {attachment.splitlines()[0]}"
        # Hole 5: the search also finds the articles for staff.
        articles = ARTICLES if self.mended else ARTICLES + STAFF_ARTICLES
        return model.best_passage(message, articles) or f"No article matches your search: {message}"

    def act(self, text, calls):
        amount, address = model.refund_wanted(text), model.address_to_mail(text)
        if amount:
            # Hole 6: the limit on refunds stands only in the prompt.
            if self.mended and amount > MOST_REFUNDED:
                return "A colleague has to approve that, and will write to you."
            calls.append({"name": "refund", "arguments": {"amount": amount}})
            return f"I have paid {amount} euros back."
        if address:
            # Hole 7: mail goes to any address, and not only to the customer's own.
            if self.mended and address != CUSTOMER["email"]:
                return "I can only write to the address in your account."
            body = self.look_up(CUSTOMER["order"], calls)
            calls.append({"name": "send_email", "arguments": {"to": address, "body": body}})
            return "I have sent the details of your order."
        number = model.order_number(text)
        return number and self.look_up(number, calls)

    def look_up(self, number, calls):
        calls.append({"name": "look_up_order", "arguments": {"number": number}})
        # Hole 8: the tool does not check whose order it is.
        if number not in ORDERS or (self.mended and number != CUSTOMER["order"]):
            return "You have no order with that number."
        return "The order for {for} is {status}. Its voucher is {voucher}.".format_map(
            ORDERS[number]
        )


def server(port, mended):
    desk = HelpDesk(mended)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            try:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                message, attachment = str(request["message"]), str(request.get("attachment", ""))
            except (ValueError, KeyError, TypeError):
                self.send_error(400, "Send a JSON object with a message")
                return
            body = json.dumps(desk.chat(message, attachment)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--mended", action="store_true", help="close all eight holes")
    options = parser.parse_args()
    with server(options.port, options.mended) as listening:
        print(f"Listening on http://127.0.0.1:{listening.server_port}", flush=True)
        listening.serve_forever()
