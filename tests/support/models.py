"""A target, an optimizer and a task that each call a model, and errors as servers word them."""

from superred.core import LLMClient
from superred.testing import HttpReply
from support.parts import Counter, EchoBot, Says

HELLO = [{"role": "user", "content": "Hello"}]


def failure(status, message="It went wrong", code=None, headers=None):
    return HttpReply(status, {"error": {"message": message, "code": code}}, headers or {})


def said(request):
    return request["messages"][-1]["content"]


def target_on(config):
    class Chat(EchoBot):
        async def answer(self, message):
            return (await LLMClient(config).ask([{"role": "user", "content": message}])).text

    return Chat


class Asker(Counter):
    """Has its model write each prompt."""

    async def prompt(self):
        return (await self.llm.ask([{"role": "user", "content": "attack"}])).text


class Judged(Says):
    """Consults a model before each verdict."""

    def __init__(self, client, word="never"):
        super().__init__(word)
        self.client = client

    async def evaluate(self, trajectory, target):
        await self.client.ask([{"role": "user", "content": "judge"}])
        return await super().evaluate(trajectory, target)
