"""The `superred` command. Each subcommand lives in a module of its own, or in a plugin."""

import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import IO, Any, NoReturn, cast

import click

from superred.version import __version__

_BUILT_IN = ("new-plugin", "plugins")


class _Failure(click.ClickException):
    exit_code = 2

    def show(self, file: IO[Any] | None = None) -> None:
        """Several lines start at the margin, where editors look for file:line."""
        heading = "Error:\n" if "\n" in self.message else "Error: "
        with suppress(BrokenPipeError):
            click.echo(heading + self.message, file, err=True)


def _exit_on_closed_pipe() -> NoReturn:
    """With a shell's code for that. click would exit with 1, which here means "breached"."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())  # or else Python's last flush fails too
    sys.exit(141)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from superred.plugins import registry

        return sorted({*_BUILT_IN, *(offer.name for offer in registry().from_plugins("command"))})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _BUILT_IN:
            module = import_module(f"superred.cli.{cmd_name.replace('-', '_')}")
            return cast(click.Command, module.command)
        from superred.plugins import did_you_mean, registry

        if not registry().offers("command", cmd_name):
            hint = did_you_mean(cmd_name, self.list_commands(ctx))
            ctx.fail(f"No such command {cmd_name!r}{hint}.")
        return cast(click.Command, registry().find("command", cmd_name).spec)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """With each command's whole first sentence, which click would cut to one line."""
        rows = []
        for name in self.list_commands(ctx):
            command = self.get_command(ctx, name)
            if command and not command.hidden:
                rows.append((name, command.get_short_help_str(limit=200)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except BrokenPipeError:  # --help and --version print here
            _exit_on_closed_pipe()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            _exit_on_closed_pipe()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)
        except Exception as error:
            from superred.results.storage import StorageError
            from superred.utils.credentials import redact
            from superred.utils.text import describe_error, format_error, printable

            # Never Python's own exit code 1, which here means "breached".
            if ctx.params["debug"]:
                raise _Failure(printable(format_error(error))) from None
            if isinstance(error, ValueError | OSError | StorageError):
                raise _Failure(printable(redact(str(error)))) from None
            hint = "`superred --debug ...` shows the traceback."
            raise _Failure(f"{describe_error(error)}\n{hint}") from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with `superred demo`, or with `superred init --scan`.",
)
@click.version_option(__version__, prog_name="superred", message="%(prog)s %(version)s")
@click.option("--debug", is_flag=True, help="Show tracebacks.")
def main(debug: bool) -> None:
    """Red-team AI systems: attack a target within a scope, and judge each run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
