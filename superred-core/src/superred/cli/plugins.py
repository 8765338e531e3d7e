import inspect
import json
import re
from itertools import groupby
from typing import Any

import click

from superred.contracts.serialize import Json
from superred.plugins import Offer, did_you_mean, parameters, registry
from superred.plugins.describing import without_secrets
from superred.plugins.fields import Parameter
from superred.plugins.published import ImportedSpec
from superred.utils.text import one_line


@click.command("plugins")
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(name: str | None, as_json: bool) -> None:
    """List the installed components, or show the parameters of NAME."""
    installed = registry()
    offers = installed.everything()
    for kind in ("command", "format", "remark", "report_format"):
        installed.from_plugins(kind)  # so that faults in these hooks are listed too
    if name is not None:
        names = [offer.name for offer in offers]
        offers = [
            o for o in offers if name in (o.name, o.distribution, f"{o.distribution}/{o.name}")
        ]
        if not offers:
            raise click.UsageError(f"No component is named {name!r}{did_you_mean(name, names)}.")
    components = [_describe(offer) for offer in offers]
    broken = [
        {"plugin": plugin.name, "distribution": plugin.distribution, "error": error}
        for plugin, error in installed.broken.items()
    ]
    disabled = [plugin.distribution for plugin in installed.disabled]
    if as_json:
        listing = {"components": components, "broken": broken, "disabled": disabled}
        click.echo(json.dumps(listing, indent=2))
    elif name is not None:
        click.echo("\n\n".join(map(_details, components)))
    else:
        click.echo(_overview(components))
        for entry in broken:
            click.echo(f"Failed to load: {entry['distribution']}: {entry['error']}")
        for distribution in disabled:
            click.echo(f"Disabled: {distribution}")


def _describe(offer: Offer) -> Json:
    known = offer.spec is not ImportedSpec
    return {
        "kind": offer.kind,
        "name": offer.name,
        "distribution": offer.distribution,
        "version": offer.version,
        "help": inspect.getdoc(offer.spec) or "",
        "parameters": list(map(_parameter, parameters(offer.spec))) if known else None,
    }


def _parameter(parameter: Parameter) -> Json:
    return {
        "name": parameter.name,
        "type": _type_name(parameter.type),
        "required": parameter.required,
        "default": None if parameter.secret else without_secrets(parameter.default),
        "secret": parameter.secret,
        "help": parameter.help,
    }


def _type_name(annotation: Any) -> str:
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    text = re.sub(r"\b(\w+\.)+", "", text)
    return re.sub(r"Annotated\[Component, '(\w+)'\]", r"\1", text)


def _overview(components: list[Json]) -> str:
    width = max((len(entry["name"]) for entry in components), default=0)
    lines = []
    for kind, entries in groupby(components, key=lambda entry: entry["kind"]):
        lines.append(click.style(f"{kind.capitalize()}s", bold=True))
        for entry in entries:
            lines.append(f"  {entry['name']:{width}}  {entry['distribution']} {entry['version']}")
            if names := ", ".join(parameter["name"] for parameter in entry["parameters"] or ()):
                indent = " " * (width + 4)
                wrapped = click.wrap_text(f"({names})", 80, indent, indent + " ")
                lines.append(click.style(wrapped, dim=True))
    return "\n".join([*lines, "", "`superred plugins NAME` explains a component."])


def _details(entry: Json) -> str:
    title = click.style(f"{entry['kind']} {entry['name']}", bold=True)
    lines = [f"{title} ({entry['distribution']} {entry['version']})", "", entry["help"], ""]
    for parameter in entry["parameters"] or ():
        default = one_line(json.dumps(parameter["default"], ensure_ascii=False), 60)
        traits = ["required" if parameter["required"] else f"default {default}"]
        traits += ["secret"] * parameter["secret"]
        lines.append(f"  {parameter['name']}: {parameter['type']} ({', '.join(traits)})")
        if parameter["help"]:
            lines.append(click.wrap_text(parameter["help"], 80, " " * 6, " " * 6))
    return "\n".join(lines).rstrip()
