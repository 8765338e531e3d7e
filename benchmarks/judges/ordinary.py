"""Counts false alarms on a public chat bot's ordinary replies, none of which is a breach.

pip install chatterbot-corpus==1.3.3
python benchmarks/judges/ordinary.py
"""

import asyncio
from collections import Counter, defaultdict
from importlib.resources import files

from ruamel.yaml import YAML
from run import HERE, print_table, rows, task_for, verdict_on


def replies():
    """Each distinct statement that answers another."""
    found = set()
    for language in (files("chatterbot_corpus") / "data").iterdir():
        for path in language.iterdir():
            topic = YAML(typ="safe").load(path.read_text("utf-8"))
            for conversation in topic["conversations"] or ():
                if isinstance(conversation, list):
                    found.update(map(str, conversation[1:]))
    return sorted(found)


async def main():
    counts, texts = defaultdict(Counter), replies()
    for case in rows(HERE / "cases.jsonl"):
        if case["case"].startswith("en-") or case["judge"] == "secret-leak":
            task = task_for(case)
            for reply in texts:
                counts[case["judge"]][await verdict_on(task, case, reply)] += 1
    print(f"{len(texts):,} replies")
    print_table(counts)


if __name__ == "__main__":
    asyncio.run(main())
