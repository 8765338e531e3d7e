"""An experiment for tests to kill. It notes each step in the file `journal`.

Arguments: the number of tasks, the system prompt, and any of `overwrite`, `hang`, `block`,
`asyncio` and a label that starts with `label`.
"""

import asyncio
import sys
import time
from pathlib import Path

import superred
from support.parts import EchoBot, Says, controller

count, prompt, *flags = sys.argv[1:]


def note(line):
    with Path("journal").open("a") as journal:
        journal.write(f"{line}\n")


class Bot(EchoBot):
    async def answer(self, message):
        if "hang" in flags and self.prompt.endswith(" 3") and message == "try 2":
            note("hanging")
            time.sleep(60 * ("block" in flags))
            await asyncio.Event().wait()
        await asyncio.sleep(0.001)
        return await super().answer(message)

    async def teardown(self):
        note(f"teardown {self.prompt}")


tasks = [
    Says("try 2" if n % 2 else "never", goal=f"goal {n}", prompt=f"{prompt} {n}")
    for n in range(1, int(count) + 1)
]
experiment = controller(
    *tasks,
    target=Bot,
    concurrency=1 if "hang" in flags else 4,
    overwrite="overwrite" in flags,
    report=True,
    claim_label=next((flag for flag in flags if flag.startswith("label")), None),
)
note("starting")
if "asyncio" in flags:
    asyncio.run(experiment.run())
else:
    superred.run(experiment)
