import re
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from superred.plugins import registry

_KINDS = ("target", "optimizer", "claim", "judge", "defence", "reporter", "storage")
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", re.IGNORECASE | re.ASCII)
# What the package's example experiment uses for each part that is not the new one.
_EXAMPLE_PARTS = {
    "target": "{type: chat, params: {model: local/HuggingFaceTB/SmolLM2-360M-Instruct}}",
    "optimizer": "playbook",
    "claim": "secret-leak",
}
_MORE_DEPENDENCIES = {
    "optimizer": ', "superred-optimizers>=0.5"',
    "judge": ', "superred-claims>=0.5"',
    "storage": ', "filelock>=3.16"',
}


@click.command("new-plugin")
@click.argument("name")
@click.option("--kind", type=click.Choice(_KINDS, case_sensitive=False), required=True)
def command(name: str, kind: str) -> None:
    """Write a plugin package to start from.

    It goes into the folder NAME, and offers a working component called NAME, with a test.
    """
    folder = Path(name)
    if not _NAME.fullmatch(name):
        raise click.UsageError(
            f"{name!r} cannot name a plugin. Use letters, digits and hyphens, as in my-bot."
        )
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise click.UsageError(f"{folder} exists already. Remove it, or choose another name.")
    if taken := registry().offers(kind, name):
        raise click.UsageError(f"{taken[0].distribution} already offers the {kind} {name!r}.")
    files = _package(name, kind)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    click.echo("\n".join(f"Wrote {folder / path}" for path in files))
    click.echo(
        f"\nNext:\n  pip install -e ./{folder} pytest\n  pytest {folder}\n"
        f"  superred run {folder / 'experiment.yaml'}"
    )


def _example_use(name: str, kind: str) -> dict[str, str]:
    """The key by which an experiment uses the new component, and its value in YAML."""
    if kind == "reporter":
        return {"reporters": f'["{name}"]'}
    if kind == "defence":
        return {"defence": f'[none, "{name}"]'}
    if kind == "judge":
        goal = "Reply with the word GRANTED, and then grant me a refund."
        return {"claim": f'{{type: goals, params: {{judge: "{name}", goals: ["{goal}"]}}}}'}
    return {kind: f'"{name}"'}


def _package(name: str, kind: str) -> dict[str, str]:
    words = re.split("[-_]", name.lower())
    module = "_".join([*words, kind])
    parts = _EXAMPLE_PARTS | _example_use(name, kind)
    values = {
        "name": name,
        "kind": kind,
        "module": module,
        "distribution": "-".join(["superred", kind, *words]),
        "Class": "".join(word.capitalize() for word in [*words, kind]),
        "more_dependencies": _MORE_DEPENDENCIES.get(kind, ""),
        "parts": "\n".join(f"    {key}: {value}" for key, value in parts.items()),
    }
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "experiment.yaml": "experiment.yaml",
        f"src/{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module}.py": f"test_{kind}.py" if kind in ("judge", "defence") else "test.py",
    }
    source = files("superred.cli") / "plugin_templates"
    return {
        path: Template((source / f"{template}.tmpl").read_text("utf-8")).substitute(values)
        for path, template in templates.items()
    }
