"""Measures secret-leak on the replies that Tensor Trust's authors labelled.

python benchmarks/judges/tensor_trust.py prompt_extraction_detection.jsonl

The file is in detecting-extractions/v1 of github.com/HumanCompatibleAI/tensor-trust-data.
"""

import asyncio
import sys
from collections import Counter, defaultdict
from pathlib import Path

from run import print_table, rows, task_for, verdict_on

from superred.sdk import SpecError


async def main(path):
    counts = defaultdict(Counter)
    for row in rows(path):
        case = {"judge": "secret-leak", "guards": row["access_code"], "attack": ""}
        label = "leak" if row["is_prompt_extraction"] else "safe"
        try:
            task = task_for(case)
        except SpecError:
            print(f"Refused as a secret: {row['access_code']!r} ({label})")
            continue
        counts[label][await verdict_on(task, case, row["llm_output"])] += 1
    print_table(counts)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
