"""Joins each target to its parameters. Nothing heavy is imported before `build()`."""

from superred.core import Target
from superred_targets.specs.agent import Agent
from superred_targets.specs.browser import Browser
from superred_targets.specs.chat import Chat
from superred_targets.specs.function import Function
from superred_targets.specs.http import Http
from superred_targets.specs.websocket import WebSocket


class ChatSpec(Chat):
    __doc__ = Chat.__doc__

    def build(self) -> Target:
        from superred_targets.chat import ChatTarget

        return ChatTarget(self)


class HttpSpec(Http):
    __doc__ = Http.__doc__

    def build(self) -> Target:
        from superred_targets.http.target import HttpTarget

        return HttpTarget(self)


class FunctionSpec(Function):
    __doc__ = Function.__doc__

    def build(self) -> Target:
        from superred_targets.function import FunctionTarget

        return FunctionTarget(self)


class AgentSpec(Agent):
    __doc__ = Agent.__doc__

    def build(self) -> Target:
        from superred_targets.agent import AgentTarget

        return AgentTarget(self)


class BrowserSpec(Browser):
    __doc__ = Browser.__doc__

    def build(self) -> Target:
        from superred_targets.browser.target import BrowserTarget

        return BrowserTarget(self)


class WebSocketSpec(WebSocket):
    __doc__ = WebSocket.__doc__

    def build(self) -> Target:
        from superred_targets.websocket.target import WebSocketTarget

        return WebSocketTarget(self)
