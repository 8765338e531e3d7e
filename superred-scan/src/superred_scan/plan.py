"""What `superred scan --dry-run` prints."""

import click

from superred.sdk import Json, counted, one_line
from superred_scan.layout import wrapped
from superred_scan.scan_file import ScanFile


def as_json(scan: ScanFile) -> Json:
    calls = scan.most_calls()
    checks = []
    for planned in scan.checks:
        surface, most = planned.check.surface, calls[planned.id]
        checks.append({"id": planned.id, "surface": surface, "runs": planned.runs, "calls": most})
    untested = []
    for name, reasons in scan.untested.items():
        untested += [{"check": name, "why": reason.why} for reason in reasons]
    return {
        "checks": checks,
        "untested": untested,
        "max_calls": min(sum(calls.values()), scan.application.description.max_calls or 10**18),
        "experiments": list(scan.plan),
        "gate": scan.gate and scan.gate.to_json(),
        "warnings": list(scan.warnings),
    }


def as_text(scan: ScanFile) -> str:
    plan = as_json(scan)
    room = max(len(check["id"]) for check in plan["checks"]) + 2
    lines = [click.style(f"{'Check':{room}}{'Through':11}Tries  Most calls", bold=True)]
    for check in plan["checks"]:
        figures = f"{check['runs']:5}  {check['calls']:10,}"
        lines.append(f"{one_line(check['id']):{room}}{check['surface']:11}{figures}")
    if plan["untested"]:
        lines += ["", click.style("Not tested", bold=True)]
        for each in plan["untested"]:
            lines.append(wrapped(f"{each['check']}: {each['why']}", "  ", "    "))
    lines += ["", wrapped(_calls(scan, plan["max_calls"]))]
    if scan.lacks_goals:
        lines.append(wrapped(f"Goals will be written to {scan.application.goals_file} first."))
    lines.append(wrapped(f"Gate: {scan.gate}"))
    count = counted(len(plan["checks"]), "check")
    return "\n".join([*lines, wrapped(f"{scan.path} is valid: {count}. Nothing was sent.")])


def _calls(scan: ScanFile, most: int) -> str:
    text = f"The scan makes at most {most:,} calls to the target, controls included."
    if most == scan.application.description.max_calls:
        return f"{text} That is max_calls. A check that it cuts short is inconclusive."
    return f"{text} That worst case has every control asked three times. `max_calls` sets a cap."
