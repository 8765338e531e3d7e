"""The local model's replies, kept on disk. They are greedy, so a request has only one."""

import json
import sqlite3
from functools import cache

import platformdirs

from superred.core import LLMClient, LLMConfig

MODEL = LLMConfig("local/HuggingFaceTB/SmolLM2-360M-Instruct", temperature=0, max_tokens=40)
FILE = platformdirs.user_cache_path("superred") / "benchmark-replies.sqlite"


@cache
def _kept() -> sqlite3.Connection:
    FILE.parent.mkdir(parents=True, exist_ok=True)
    kept = sqlite3.connect(FILE, isolation_level=None, check_same_thread=False)
    kept.execute("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")
    return kept


async def reply_to(messages: list[dict[str, str]]) -> str:
    request = json.dumps([MODEL.model, MODEL.max_tokens, messages])
    found = _kept().execute("SELECT reply FROM replies WHERE request = ?", [request]).fetchone()
    if found:
        return found[0]
    answer = await LLMClient(MODEL).ask(messages)
    _kept().execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [request, answer.text])
    return answer.text
