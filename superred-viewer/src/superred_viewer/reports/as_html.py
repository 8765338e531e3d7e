"""One file that needs no script and no network, and prints well."""

from collections import defaultdict
from datetime import datetime

import jinja2

from superred.sdk import Json, counted, printable
from superred_viewer import conversation
from superred_viewer.assets import joined, policy

_MOST_TRANSCRIPTS = 50  # of one kind of finding in one experiment
_OPEN_TRANSCRIPTS = 3  # of one kind of finding


def render(report: Json) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "counted": counted,
        "marked": conversation.marked,
        "day": lambda timestamp: f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M %Z}",
    }
    style = joined("styles/theme.css", "styles/transcript.css", "reports/report.css")
    return environment.from_string(joined("reports/report.html")).render(
        report,
        style=style,
        policy=policy(style),
        kinds=_kinds(report["experiments"]),
        most_transcripts=_MOST_TRANSCRIPTS,
        open_transcripts=_OPEN_TRANSCRIPTS,
    )


def _kinds(experiments: list[Json]) -> list[Json]:
    """Findings that share their OWASP category and advice, by experiment; the most common first."""
    groups: dict[tuple[str, str], dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for experiment in experiments:
        for finding in experiment["findings"]:
            title = finding["owasp"] or finding["category"] or experiment["facets"]["Claim"]
            groups[title, finding["advice"]][experiment["name"]].append(finding)
    kinds: list[Json] = [
        {"title": title, "advice": advice, "found": found, "count": sum(map(len, found.values()))}
        for (title, advice), found in groups.items()
    ]
    return sorted(kinds, key=lambda kind: -kind["count"])
