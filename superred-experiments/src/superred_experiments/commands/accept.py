from datetime import date, datetime
from pathlib import Path
from typing import Any

import click

from superred_experiments.commands.run import set_option


@click.command("accept")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--reason", metavar="TEXT", required=True, help="Why the findings are accepted.")
@click.option(
    "--expires",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="The last day on which they pass.",
)
@click.option("--all", "every", is_flag=True, help="Accept every finding that the gate counts.")
@set_option
@click.option("--only", metavar="ID", multiple=True, help="Read only this experiment's results.")
@click.option(
    "--results-dir", metavar="DIR", type=click.Path(file_okay=False), help="Read the results here."
)
def command(
    file: Path,
    ids: tuple[str, ...],
    reason: str,
    expires: datetime | None,
    every: bool,
    **options: Any,
) -> None:
    """Let known findings of FILE pass its gate, while any new one fails.

    Each ID, such as F-3fa9c2d1, is that of a finding in the last run of FILE. The entries go to
    the file that the gate names under `accepted`, or else to NAME.accepted.yaml beside FILE.
    """
    from superred.sdk import counted, one_line
    from superred_experiments import load
    from superred_experiments.accepted import SUFFIX, add_accepted, finding_id

    last_day = expires.date() if expires else None
    if every == bool(ids):
        raise click.UsageError("Name the findings by their ids, or give --all.")
    if not reason.strip():
        raise click.UsageError("--reason must say why the findings are accepted.")
    if last_day and last_day < date.today():
        raise click.UsageError(f"--expires {last_day} has already passed.")
    loaded = load(file, **options)
    findings = {one.id: one for one in loaded.assess(loaded.stored()).findings}
    chosen = [finding_id(id) for id in ids]
    if every:
        chosen = [id for id, finding in findings.items() if finding.state == "open"]
    for id in chosen:
        if id not in findings:
            known = one_line(", ".join(findings), 400) or "none"
            raise ValueError(f"The last run of {file} has no finding {id}. It has: {known}")
    if not chosen:
        click.echo(f"The last run of {file} has no finding that the gate counts.")
        return
    named = loaded.gate.accepted if loaded.gate else None
    path = named or file.with_suffix(SUFFIX)
    add_accepted(path, {id: findings[id].description for id in chosen}, reason.strip(), last_day)
    click.echo(f"Accepted {counted(len(set(chosen)), 'finding')} in {path}")
    if named is None:
        click.echo(f"For that to apply, add to the gate in {file}:\n  accepted: {path.name}")
