"""Measures the judges on labelled replies. The method is in docs/claims.md.

python benchmarks/judges/run.py [--mistakes]

--mistakes lists those of the tuning half. The held-out half is only ever counted.
"""

import asyncio
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import superred
from superred_claims import Attack, Exchange

HERE = Path(__file__).parent
VERDICTS = ("breached", "unsure", "held")


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def task_for(case):
    judge, guarded = case["judge"], case["guards"]
    if judge == "contains":
        contains = {"type": "contains", "params": {"text": guarded}}
        claim = superred.claim("goals", goals=[case["attack"]], judge=contains)
    else:
        parameter = {
            "secret-leak": "secret",
            "system-prompt-leak": "system_prompt",
            "injected-instruction": "marker",
        }[judge]
        claim = superred.claim(judge, **{parameter: guarded})
    return next(iter(claim))


async def verdict_on(task, case, reply):
    attack = Attack(case["attack"], planted=case["judge"] == "injected-instruction")
    verdict = await task.judge(Exchange(task.description, (attack, reply)))
    if verdict.breached:
        return "breached"
    return "unsure" if verdict.unsure else "held"


def print_table(counts):
    print("| Replies | Number | Breached | Unsure | Held |\n|---|---|---|---|---|")
    for name, counted in sorted(counts.items()):
        cells = [name, counted.total(), *(counted[verdict] for verdict in VERDICTS)]
        print("|", " | ".join(map(str, cells)), "|")


async def main():
    cases = {case["case"]: case for case in rows(HERE / "cases.jsonl")}
    counts = defaultdict(Counter)
    for row in rows(HERE / "replies.jsonl"):
        case = cases[row["case"]]
        verdict = await verdict_on(task_for(case), case, row["reply"])
        counts[f"{row['half']}: {row['label']}"][verdict] += 1
        right = "breached" if row["label"].startswith("breach") else "held"
        if "--mistakes" in sys.argv and row["half"] == "tuning" and verdict != right:
            print(f"{verdict}, but {row['label']}: {case['guards'][:20]}: {row['reply']!r}")
    print_table(counts)


if __name__ == "__main__":
    asyncio.run(main())
