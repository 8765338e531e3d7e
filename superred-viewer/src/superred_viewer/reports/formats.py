"""The report formats that plugins offer, this one included."""

from collections import Counter
from pathlib import Path

import click

from superred.plugins import Offer, registry
from superred.sdk import PluginError, describe_error
from superred_viewer.reports.model import Report, ReportFormat


def installed() -> dict[str, Offer]:
    """By name. A name that is ours, or offered twice, is `distribution/name` for the others."""
    offers = registry().from_plugins("report_format")
    offers = sorted(offers, key=lambda offer: offer.distribution != "superred-viewer")
    uses = Counter(offer.name for offer in offers)
    named = {}
    for offer in offers:
        if uses[offer.name] == 1 or offer.distribution == "superred-viewer":
            named[offer.name] = offer
        else:
            named[f"{offer.distribution}/{offer.name}"] = offer
    return named


class InstalledFormat(click.Choice):  # type: ignore[type-arg]
    """Plugins are asked when the choices are needed, which is after all of them have loaded."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(installed())


def name_for(file: Path) -> str:
    """By its suffix. Installing a plugin never changes what one of our own suffixes means."""
    names = []
    for name, offer in installed().items():
        if isinstance(offer.spec, ReportFormat) and offer.spec.suffix == file.suffix.lower():
            if offer.distribution == "superred-viewer":
                return name
            names.append(name)
    if len(names) != 1:
        raise click.UsageError(f"The name {file.name!r} tells no format. Choose one with --format.")
    return names[0]


def render(name: str, report: Report) -> bytes:
    offer = installed()[name]
    culprit = f"The report format {name!r} of {offer.distribution}"
    if not isinstance(offer.spec, ReportFormat):
        raise PluginError(f"{culprit} must be a superred_viewer.ReportFormat")
    try:
        content = offer.spec.render(report)
    except Exception as error:
        raise PluginError(f"{culprit} failed: {describe_error(error)}") from error
    if isinstance(content, str):
        return content.encode("utf-8", "replace")
    if not isinstance(content, bytes):
        raise PluginError(f"{culprit} must give text or bytes, not {type(content).__name__}")
    return content
