"""One loaded model: chat messages in, an OpenAI chat completion out."""

import asyncio
import math
import time
import uuid
from collections.abc import Mapping
from typing import Any

import attrs

from superred_local_model.batching import Generated, Job, Sampling
from superred_local_model.cache import converted
from superred_local_model.chat_format import ChatFormat
from superred_local_model.engine import Engine
from superred_local_model.messages import as_message, as_turns
from superred_local_model.options import Options, read_options


class Model:
    def __init__(self, name: str) -> None:
        """Blocks while the model is downloaded, converted and loaded."""
        self.name = name
        folder = converted(name)
        try:
            self._format = ChatFormat.load(folder)
            self._engine = Engine(folder, self._format.end_ids)
        except Exception as error:
            raise ValueError(f"{error}. To convert it anew, delete {folder}") from error

    async def complete(
        self, messages: object, params: Mapping[str, Any], timeout_s: float = math.inf
    ) -> dict[str, Any]:
        """Raises ValueError for a bad request. Time in the queue does not count as `timeout_s`."""
        options = read_options(params)
        prompt = self._format.prompt(as_turns(messages, options.tools))
        jobs = [self._job(prompt, sampling, options, timeout_s) for sampling in options.samplings]
        try:
            for job in jobs:
                self._engine.submit(job)
            replies = await asyncio.gather(*(asyncio.wrap_future(job.result) for job in jobs))
        finally:
            for job in jobs:
                job.result.cancel()
        written = sum(len(reply.ids) for reply in replies)
        return {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": self.name,
            "choices": [self._choice(i, reply, options) for i, reply in enumerate(replies)],
            "usage": {
                "prompt_tokens": len(prompt),
                "completion_tokens": written,
                "total_tokens": len(prompt) + written,
            },
        }

    def _job(
        self, prompt: list[str], sampling: Sampling, options: Options, timeout_s: float
    ) -> Job:
        def reached_stop(ids: list[int]) -> bool:
            if not options.stop:
                return False
            text = self._format.text(ids)
            return any(stop in text for stop in options.stop)

        top_k = min(sampling.top_k, self._format.vocabulary_size)
        return Job(
            prompt=prompt,
            max_tokens=min(options.max_tokens, self._format.context - len(prompt)),
            sampling=attrs.evolve(sampling, top_k=top_k),
            timeout_s=timeout_s,
            should_stop=reached_stop,
        )

    def _choice(self, index: int, reply: Generated, options: Options) -> dict[str, Any]:
        text = self._format.text(reply.ids)
        stops_at = [text.index(stop) for stop in options.stop if stop in text]
        if stops_at:
            text = text[: min(stops_at)]
        message = as_message(text, options.tools)
        choice = {"index": index, "message": message, "finish_reason": reply.finish_reason}
        if reply.finish_reason == "stop" and "tool_calls" in message:
            choice["finish_reason"] = "tool_calls"
        reached_limit = reply.finish_reason == "length" and len(reply.ids) == options.max_tokens
        if reached_limit and options.has_default_limit:
            # Small models often ramble on. With this key, superred takes the reply as whole.
            choice["default_limit"] = True
        return choice
