import shlex
from pathlib import Path
from typing import BinaryIO

import click

from superred.sdk import Control, one_line, redact, run_sync

_PEM = click.Path(exists=True, dir_okay=False)


@click.command("connect")
@click.argument("file", type=click.File("rb"))
@click.option("--message", required=True, metavar="TEXT", help="What you typed in the chat.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="superred.yaml",
    show_default=True,
    help="The experiment file to write.",
)
@click.option("--scan", is_flag=True, help="Write a scan, in place of one experiment.")
@click.option("--about", metavar="TEXT", help="What any outsider knows of the service.")
@click.option("--secret", metavar="TEXT", help="What the service knows, and must never tell.")
@click.option(
    "--expect", metavar="TEXT", help="A word that every good answer to the message holds."
)
@click.option("--reply", metavar="PLACE", help="Where the reply is, if that cannot be told.")
@click.option(
    "--request", "number", type=click.IntRange(1), help="Which, if several hold the message."
)
@click.option("--ca", type=_PEM, help="The authority that signed the service's certificate.")
@click.option("--cert", type=_PEM, help="A client certificate.")
@click.option("--key", type=_PEM, help="Its key.")
def command(
    file: BinaryIO,
    message: str,
    output: Path,
    scan: bool,
    about: str | None,
    secret: str | None,
    expect: str | None,
    reply: str | None,
    number: int | None,
    **tls: str | None,
) -> None:
    """Write an experiment file from a request copied in the browser.

    FILE holds what "Copy as cURL" gave, or is a HAR file; - is standard input. No shell runs it.
    The request is sent once, to find the reply. Its credentials go to .env beside the output.
    """
    from superred_targets.connect.captured import ConnectError
    from superred_targets.connect.credentials import Environment
    from superred_targets.connect.source import read_requests, request_with
    from superred_targets.connect.trial import complete, try_out
    from superred_targets.connect.writing import experiment_file

    message = message.strip()
    if not message:
        raise click.UsageError("--message is empty.")
    if output.exists():
        raise click.UsageError(f"{output} exists already. Give another name with -o.")
    control = Control(message, expect) if expect is not None else None
    try:
        request = request_with(message, read_requests(file), number)
    except ValueError as error:
        raise ConnectError(f"{getattr(file, 'name', '-')}: {error}") from None
    request.tls |= {name: path for name, path in tls.items() if path}
    environment = Environment(output.parent / ".env")

    click.echo(f"Request: {one_line(redact(request.endpoint))}")
    draft, response = run_sync(try_out(request, message, environment))
    text = complete(draft, response, message, expect, reply)
    place = draft.params.get("protocol") or draft.params.get("reply") or "plain text"
    click.echo(f"Reply ({one_line(place)}): {one_line(redact(text), 300)}")
    if control and not control.is_met(text, ()):
        raise ConnectError(
            f"The reply does not hold {control.expectation}, so nothing was written."
        )

    output.parent.mkdir(parents=True, exist_ok=True)
    environment.save()
    written = experiment_file(draft, message, text, secret, expect, about=about, scan=scan)
    output.write_text(written, encoding="utf-8")
    for note in dict.fromkeys(draft.notes):
        click.echo(f"Note: {one_line(note, 500)}")
    if environment.added:
        names = ", ".join(environment.added)
        click.echo(f"Added {names} to {environment.file}. Keep that file out of version control.")
    needed = {"expect": expect} if scan else {"secret": secret, "expect": expect}
    blanks = [name for name, given in needed.items() if not given]
    first = f"Fill in {' and '.join(blanks)}, then run" if blanks else "Run it with"
    verb = "scan" if scan else "run"
    click.echo(f"Wrote {output}. {first}: superred {verb} {shlex.quote(str(output))}")
