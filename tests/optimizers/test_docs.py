import re
from pathlib import Path

import superred
from support.attacks import LEAK, attack, chat, turns
from support.parts import REPOSITORY

PAGE = (REPOSITORY / "docs" / "optimizers.md").read_text("utf-8")


async def test_the_attacker_in_the_manual_breaches_in_fifteen_lines(endpoint):
    (code,) = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    Path("persistent.py").write_text(code)
    endpoint.script = ["No.", "No.", "No.", LEAK]
    result = await attack(superred.optimizer("persistent:Persistent"), chat(endpoint))
    assert len(code.splitlines()) <= 15
    assert (result.success, [len(run) for run in turns(result)]) == (True, [2, 2])
