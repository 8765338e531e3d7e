"""Makes dashboard.html, the one page of the website."""

import json
from datetime import UTC, datetime, timedelta
from string import Template

from superred.sdk import Json
from superred_viewer.assets import joined, policy

_STYLES = (
    "styles/theme.css",
    "styles/answers.css",
    "styles/transcript.css",
    "website/assets/site.css",
    "website/assets/charts.css",
    "website/assets/findings.css",
)
_SCRIPTS = (  # joined into one module, in this order
    *("dom", "patch", "data", "parts", "cards", "charts", "heat", "findings", "answers"),
    *("overview", "experiment", "evidence", "tasks", "task", "run", "app"),
)


def live(home: str, *, has_overview: bool) -> bytes:
    """The page of an `overview` or an `experiment`, which asks its server."""
    return _render({"home": home, "hasOverview": has_overview}, {})


def saved(home: str, documents: dict[str, str], fresh_for_s: float) -> bytes:
    """The page with its encoded documents, by address.

    What is in progress is saved again and again. So once the page is no longer fresh, it knows
    that the process has died.
    """
    now = datetime.now(UTC)
    stale_at = now + timedelta(seconds=fresh_for_s)
    times = {"savedAt": now.isoformat(), "staleAt": stale_at.isoformat()}
    return _render({"home": home, "hasOverview": True, **times}, documents)


def encode(document: Json) -> str:
    return json.dumps(document, separators=(",", ":"))


def _render(site: Json, documents: dict[str, str]) -> bytes:
    style = joined(*_STYLES)
    script = joined(*(f"website/assets/{name}.js" for name in _SCRIPTS))
    members = ",".join(f"{json.dumps(address)}:{text}" for address, text in documents.items())
    page = Template(joined("website/assets/page.html")).substitute(
        policy=policy(style, script),
        style=style,
        script=script,
        site=json.dumps(site),
        saved=f"{{{members}}}".replace("<", "\\u003c"),  # so that no text can end its element
    )
    return page.encode()
