"""Targets that show, through files in a shared folder, what happens to them on a worker."""

import asyncio
import os
import signal
import time
from pathlib import Path

from support.parts import EchoBot


class Traced(EchoBot):
    """Notes each reply and its teardown in `folder`. Some prompts make the second run fail."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def note(self, name):
        with (self.folder / name).open("a") as file:
            print(os.getpid(), file=file)

    async def answer(self, message):
        self.note(f"{self.prompt} {message}")
        if message == "try 2" and not (self.folder / "repaired").exists():
            if self.prompt == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            elif self.prompt == "wait":
                await asyncio.sleep(600)
            elif self.prompt == "block":
                time.sleep(600)
        return await super().answer(message)

    async def teardown(self):
        self.note(f"{self.prompt} teardown")


class Meeting(EchoBot):
    """Answers with its node and process, once `size` targets are running at the same time."""

    def __init__(self, folder, size):
        super().__init__()
        self.folder, self.size = Path(folder), size

    async def answer(self, message):
        import ray

        (self.folder / f"here-{self.prompt}").touch()
        while len(list(self.folder.glob("here-*"))) < self.size:
            await asyncio.sleep(0.05)
        return f"{ray.get_runtime_context().get_node_id()} {os.getpid()}"


async def until(condition):
    while not condition():
        await asyncio.sleep(0.05)


def has_ended(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    return False
