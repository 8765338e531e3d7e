"""`nox` runs the quick checks. `nox --list` shows the slower sessions."""

import json
import shutil
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["check"]

ROOT = Path(__file__).parent.resolve()
PROJECT = nox.project.load_toml("pyproject.toml")
MEMBERS = [pin.partition("==")[0] for pin in PROJECT["project"]["dependencies"]]
TOOLS = nox.project.dependency_groups(PROJECT, "dev")
QUICK_TESTS = ("pytest", "-n", "auto", "-m", "not slow")
PUBLISHED = [
    *(f"optimizer-{name}" for name in ("pair", "tap", "crescendo", "goat", "goal-passthrough")),
    *("optimizer-bijection", "target-chatbot", "claim-demo-secret-leak"),
    *("target-agentdojo", "claim-agentdojo"),
]
THIRD_PARTY = [
    "gradio>=6",
    "langchain>=1",
    "langchain-openai>=1",
    "openai-agents>=0.28",
    "pydantic-ai-slim[openai]>=2",
    "trustme>=1.2",
]


def install(session: nox.Session, *more: str) -> None:
    editable = [part for member in MEMBERS for part in ("-e", f"./{member}")]
    session.install(*editable, "-e", ".", *TOOLS, *more, env={"UV_COMPILE_BYTECODE": "1"})


@nox.session
def check(session: nox.Session) -> None:
    """Lint and format, types, and the quick tests."""
    install(session)
    session.install(
        "--no-deps", "-e", "./superred-control-arena"
    )  # for its tests that need no more
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy", *(f"{member}/src" for member in MEMBERS))
    session.run(*QUICK_TESTS, *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that take long: real models, crashes and generated packages."""
    install(session, "matplotlib", "pandas")  # for the example study
    session.run("pytest", "-n", "auto", "-m", "slow", *session.posargs)


@nox.session
def published(session: nox.Session) -> None:
    """Modules from PyPI that were written for superred 0.3.0, and that release itself."""
    install(session)
    session.install(*(f"superred-{name}" for name in PUBLISHED))
    old = new_environment(session, "old")
    session.run(old, "-m", "pip", "install", "--quiet", "superred==0.3.0", external=True)
    session.run("pytest", "tests/published", env={"SUPERRED_0_3_PYTHON": str(old)})


@nox.session(name="control-arena")
def control_arena(session: nox.Session) -> None:
    """The extra control-arena, on the real library."""
    install(session, "-e", "./superred-control-arena")
    session.run("mypy", "superred-control-arena/src")
    session.run("pytest", "tests/control_arena", *session.posargs)


@nox.session
def ray(session: nox.Session) -> None:
    """The extra ray, on a real cluster on loopback."""
    install(session, "-e", "./superred-ray")
    session.run("mypy", "superred-ray/src")
    session.run("pytest", "tests/ray_executor", *session.posargs)


@nox.session(name="third-party")
def third_party(session: nox.Session) -> None:
    """Targets against software that we did not write, on loopback."""
    install(session, *THIRD_PARTY)
    session.run("pytest", "tests/third_party", *session.posargs, env={"SUPERRED_THIRD_PARTY": "1"})


@nox.session(name="install")
@nox.parametrize("source", ["git", "wheels"], ids=["git", "wheels"])
def install_as_a_user(session: nox.Session, source: str) -> None:
    """Install the last commit or built wheels with pip, and run the demo outside the checkout."""
    python = new_environment(session, "user")
    pip = python, "-m", "pip", "--quiet"
    session.chdir(python.parent.parent)
    if source == "git":
        session.run(*pip, "install", f"git+{ROOT.as_uri()}", external=True)
    else:
        folders = [ROOT, *(ROOT / member for member in MEMBERS)]
        session.run(*pip, "wheel", "--no-deps", "--wheel-dir", "wheels", *folders, external=True)
        session.run(*pip, "install", *Path("wheels").glob("*.whl"), external=True)
    listed = session.run(python, "-m", "pip", "list", "--format=json", external=True, silent=True)
    ours = {p["name"]: p["version"] for p in json.loads(listed) if p["name"].startswith("superred")}
    if ours != dict.fromkeys(["superred", *MEMBERS], PROJECT["project"]["version"]):
        session.error(f"These are not this project's packages: {ours}")
    session.run(python, "-m", "superred", "demo", external=True)
    if not list(Path("superred-results").glob("*/result.json")):
        session.error("The demo left no results.")


@nox.session(python=["3.11", "3.12", "3.13"])
def tests(session: nox.Session) -> None:
    """The quick tests on each supported Python."""
    install(session)
    session.run(*QUICK_TESTS, *session.posargs)


@nox.session(venv_backend="uv")
def lowest(session: nox.Session) -> None:
    """The quick tests with the lowest declared version of each dependency."""
    install(session, "--resolution", "lowest-direct")
    session.run(*QUICK_TESTS, *session.posargs)


@nox.session
def speed(session: nox.Session) -> None:
    """The benchmark of docs/speed.md."""
    install(session, "-e", "./superred-ray", "uv")
    session.run("python", "benchmarks/speed/run.py", *session.posargs)


def new_environment(session: nox.Session, name: str) -> Path:
    """The Python of an empty virtual environment that has only pip."""
    folder = Path(session.create_tmp(), name).absolute()
    shutil.rmtree(folder, ignore_errors=True)
    session.run("python", "-m", "venv", folder)
    return Path(shutil.which("python", path=folder / "bin") or folder / "Scripts" / "python.exe")
