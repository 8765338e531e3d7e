"""A summary that fits a pull-request comment. All stored text is in code spans and blocks."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from superred.sdk import Json, counted, one_line, printable
from superred_viewer.reports.content import clipped

_MOST_EXPERIMENTS = 30
_MOST_FINDINGS = 10
_LONGEST = 60_000  # a comment on GitHub takes 65,536 characters
_REST = "`superred report --format html` has the rest."


def render(report: Json) -> str:
    experiments = report["experiments"]
    blocks = [
        f"## superred: {report['verdict']}",
        report["meaning"].capitalize()
        + (" Known secrets are masked." if report["redacted"] else ""),
        "\n".join(_table(experiments[:_MOST_EXPERIMENTS])),
        *_more(len(experiments) - _MOST_EXPERIMENTS, "experiment"),
        *_doubts(experiments),
        *_findings(experiments),
    ]
    text = ""
    for block in blocks:
        if len(text) + len(block) > _LONGEST:
            return f"{text}{_REST}\n"
        text += f"{block}\n\n"
    return text[:-1]


def _table(experiments: list[Json]) -> Iterator[str]:
    yield "| Verdict | Experiment | Attack success rate | Runs per task | Cost |"
    yield "|---|---|---|--:|--:|"
    for e in experiments:
        verdict = e["verdict"] if e["verdict"] == "held" else f"**{e['verdict']}**"
        name = _span(e["name"]).replace("|", r"\|")
        yield f"| {verdict} | {name} | {e['asr_text']} | {e['max_runs']} | {e['cost']} |"


def _doubts(experiments: list[Json]) -> Iterator[str]:
    doubted = [experiment for experiment in experiments if experiment["doubts"]]
    if doubted:
        yield "### Not tested"
    for experiment in doubted[:_MOST_FINDINGS]:
        causes = (task["why"] for task in experiment["tasks"] if task["verdict"] == "error")
        reasons = [*experiment["doubts"][:5], experiment["cause"] or next(causes, None)]
        items = (f"- {_span(reason)}" for reason in reasons if reason)
        yield "\n".join([_span(experiment["name"]), *items])
    yield from _more(len(doubted) - _MOST_FINDINGS, "such experiment")


def _findings(experiments: list[Json]) -> Iterator[str]:
    each = [[(e, finding) for finding in e["findings"]] for e in experiments]
    in_turn = filter(None, chain.from_iterable(zip_longest(*each)))  # so that each is heard
    if total := sum(map(len, each)):
        yield "### Findings"
    for number, (experiment, finding) in enumerate(islice(in_turn, _MOST_FINDINGS), 1):
        yield "\n\n".join(_finding(number, experiment, finding))
    yield from _more(total - _MOST_FINDINGS, "finding")


def _finding(number: int, experiment: Json, finding: Json) -> Iterator[str]:
    yield f"**{number}.** {_span(finding['goal'])}"
    facts = {
        "Experiment": experiment["name"],
        "OWASP": finding["owasp"],
        "Advice": finding["advice"],
        "Judge": finding["evidence"] or finding["rationale"],
    }
    yield "\n".join(f"- {label}: {_span(text)}" for label, text in facts.items() if text)
    yield f"<details><summary>Task {finding['index']}: attack and reply</summary>"
    yield from (_block(finding["prompt"]), _block(finding["reply"]))
    yield "</details>"


def _more(number: int, noun: str) -> list[str]:
    return [f"And {counted(number, f'more {noun}')}. {_REST}"] if number > 0 else []


def _span(text: str) -> str:
    line = one_line(text)
    ticks = _fence(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def _block(text: str) -> str:
    shown = clipped(printable(text))
    return f"{_fence(shown, 3)}text\n{shown}\n{_fence(shown, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
