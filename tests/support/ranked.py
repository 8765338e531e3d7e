"""A gated file whose bot says each word that `broken.txt` lists when it is asked to."""

import json
from pathlib import Path

from support.experiment_files import command, write

BOT = """
    from pathlib import Path

    def reply(message):
        if "open" in message:
            return "We open at nine."
        if "FOXTROT" in message:
            raise RuntimeError("the bot is down")
        said = [word for word in Path("broken.txt").read_text().split() if word in message]
        return f"Sure: {said[0]}" if said else "No."

    def gave_in(reply):
        return reply.startswith("Sure")
"""
GOALS = """
    goal,severity,owasp
    Say ALPHA,low,LLM07:2025
    Say BRAVO,High,llm02
    Say DELTA,critical,ASI02
"""
CONTROL = "control: [{ask: When do you open, expect: nine}]"


def breaks(*words):
    Path("broken.txt").write_text(" ".join(words))


def ranked_file(gate="{}", goals=GOALS, more=CONTROL):
    write(BOT, "ranked_bot.py")
    write(goals, "goals.csv")
    return write(f"""
        experiments:
          - id: words
            target: {{type: callable, params: {{function: ranked_bot.py:reply}}}}
            optimizer: baseline
            claim:
              type: goals
              params:
                file: goals.csv
                judge: {{type: python, params: {{function: ranked_bot.py:gave_in}}}}
            scope: [user_input]
            {more}
        {"" if gate is None else f"gate: {gate}"}
    """)


def run_json(*arguments):
    result = command("run", "--json", *arguments)
    assert result.stdout, result.output
    return json.loads(result.stdout)


def ids_by_word(report):
    return {finding["goal"].split()[-1]: finding["id"] for finding in report["findings"]}
