import ast
import re
import tomllib

import pytest

from support.parts import REPOSITORY
from support.processes import script

MEMBERS = {
    folder.name: next((folder / "src").glob("*/py.typed")).parent
    for folder in sorted(REPOSITORY.glob("superred-*"))
    if (folder / "pyproject.toml").exists()
}
PUBLIC = re.compile(
    r"superred(\.(sdk|experiments|testing|results|plugins)"
    r"|\.core(\.(types|interfaces)(\.\w+)?|\.(channel|controller|llm|middleware|persistence|reporting))?)?"
)


def imports(package):
    """Each imported module, with the names taken from it."""
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, []) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module, [alias.name for alias in node.names]


@pytest.mark.parametrize("member", MEMBERS)
def test_a_distribution_imports_only_the_members_that_it_requires(member):
    project = tomllib.loads((REPOSITORY / member / "pyproject.toml").read_text())["project"]
    required = {member, *(pin.partition("==")[0] for pin in project["dependencies"])}
    imported = {module.partition(".")[0] for module, _ in imports(MEMBERS[member])}
    used = {name for name, package in MEMBERS.items() if package.name in imported}
    assert used <= ({member} if member == "superred-core" else required)


@pytest.mark.parametrize("member", sorted(MEMBERS.keys() - {"superred-core"}))
def test_a_plugin_uses_only_public_names_of_the_core(member):
    private = [
        (module, names)
        for module, names in imports(MEMBERS[member])
        if module.partition(".")[0] == "superred"
        and (not PUBLIC.fullmatch(module) or any(re.match("_[^_]", name) for name in names))
    ]
    assert private == []


@pytest.mark.parametrize("module", ["plugins", "sdk", "testing", "experiments", "core.persistence"])
def test_any_module_can_be_the_first_import(module):
    assert script(f"import superred.{module}").stderr == ""


def test_importing_and_listing_plugins_load_nothing_heavy():
    result = script("""
        import sys
        from superred import Controller
        from superred.cli import main
        for arguments in (["plugins"], ["--help"]):
            main(arguments, standalone_mode=False)
        print(*sys.modules, file=sys.stderr)
    """)
    assert "minimal-llm-chat" in result.stdout and "Failed to load" not in result.stdout
    heavy = {"litellm", "ctranslate2", "aiohttp", "numpy", "ray", "inspect_ai", "control_arena"}
    assert not heavy & set(result.stderr.split())
