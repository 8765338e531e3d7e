"""`nox` runs the quick checks. `nox --list` shows the slower sessions."""

from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["check"]

PROJECT = nox.project.load_toml("pyproject.toml")
MEMBERS = [pin.partition("==")[0] for pin in PROJECT["project"]["dependencies"]]
TOOLS = nox.project.dependency_groups(PROJECT, "dev")


def install(session: nox.Session, *more: str, members: list[str] = MEMBERS) -> None:
    editable = [part for member in members for part in ("-e", f"./{member}")]
    session.install(*editable, "-e", ".", *TOOLS, *more)


def check_types(session: nox.Session, members: list[str]) -> None:
    session.run("mypy", *(str(Path(member, "src")) for member in members))


@nox.session
def check(session: nox.Session) -> None:
    """Lint and format, types, and the quick tests."""
    install(session)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    check_types(session, MEMBERS)
    session.run("pytest", "-n", "auto", "-m", "not slow", *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that take long: real models, crashes and installations."""
    install(session)
    session.run("pytest", "-m", "slow", *session.posargs)
