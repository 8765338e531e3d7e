import ast
import graphlib
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest

from support.parts import REPOSITORY
from support.processes import script

MEMBERS = {
    folder.name: next((folder / "src").glob("*/py.typed")).parent
    for folder in sorted(REPOSITORY.glob("superred-*"))
    if (folder / "pyproject.toml").exists()
}
PACKAGES = {package.name: member for member, package in MEMBERS.items()}
PUBLIC = re.compile(
    r"superred(\.(sdk|experiments|testing|results|plugins)"
    r"|\.core(\.(types|interfaces)(\.\w+)?|\.(channel|controller|llm|middleware|persistence|reporting))?)?"
)
LAYERS = [
    *("version", "utils", "contracts", "plugins", "results", "models", "reporting", "engine"),
    *("testing", "cli", "core", "sdk", "experiments", "hookspecs", "__main__"),
]
# An optimizer is handed a client, which only its annotations name.
ANNOTATION_ONLY = ("superred.contracts.optimizer", "superred.models.client")


@pytest.fixture(scope="module")
def graph():
    """Every import, also those inside functions and for type checkers."""
    with pytest.MonkeyPatch.context() as patch:
        for package in MEMBERS.values():
            patch.syspath_prepend(package.parent)
        built = grimp.build_graph(*PACKAGES, cache_dir=None)
    built.remove_import(importer=ANNOTATION_ONLY[0], imported=ANNOTATION_ONLY[1])
    return {module: built.find_modules_directly_imported_by(module) for module in built.modules}


def test_no_imports_form_a_cycle(graph):
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_each_layer_of_the_core_imports_only_from_those_before_it(graph):
    def layer(module):
        return LAYERS.index(module.split(".")[1]) if "." in module else len(LAYERS)

    upwards = []
    for module, imported in graph.items():
        if module.startswith("superred."):
            upwards += [(module, other) for other in imported if layer(other) > layer(module)]
    assert upwards == []


def imports(package):
    """Each imported module, with the names taken from it."""
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, []) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module, [alias.name for alias in node.names]


def normalised(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


@pytest.mark.parametrize("member", MEMBERS)
def test_a_distribution_declares_what_it_imports_and_only_that(member):
    project = tomllib.loads((REPOSITORY / member / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project.get("optional-dependencies", {}).values()]
    declared = {normalised(requirement) for group in groups for requirement in group}
    owners = packages_distributions() | {name: [owner] for name, owner in PACKAGES.items()}
    names = {module.partition(".")[0] for module, _ in imports(MEMBERS[member])}
    imported = {normalised(owners.get(name, [name])[0]) for name in names - sys.stdlib_module_names}
    assert imported - {member} <= declared
    assert declared - imported <= MEMBERS.keys()  # a member may be used by its plugins' names
    assert member != "superred-core" or not declared & MEMBERS.keys()


@pytest.mark.parametrize("member", sorted(MEMBERS.keys() - {"superred-core"}))
def test_a_plugin_uses_only_public_names_of_the_core_and_of_other_plugins(member):
    private = []
    for module, names in imports(MEMBERS[member]):
        package = module.partition(".")[0]
        if PACKAGES.get(package, member) == member:
            continue
        is_public = PUBLIC.fullmatch(module) if package == "superred" else module == package
        if not is_public or any(re.match("_[^_]", name) for name in names):
            private.append((module, names))
    assert private == []


@pytest.mark.parametrize("module", ["plugins", "sdk", "testing", "experiments", "core.persistence"])
def test_any_module_can_be_the_first_import(module):
    assert script(f"import superred.{module}").stderr == ""


def test_importing_the_controller_loads_neither_readers_nor_discovery():
    loaded = script("import sys; from superred.core import Controller; print(*sys.modules)")
    on_use = {"superred.results.stored", "superred.engine.scheduler", "importlib.metadata"}
    assert not on_use & set(loaded.stdout.split())


def test_finding_the_storage_loads_no_component_of_another_kind():
    result = script("""
        import sys
        from superred.sdk import component
        component("storage", "v4").build()
        print(*sys.modules)
    """)
    unasked = {"superred_claims.task", "superred_targets.components", "superred_defences.filters"}
    assert "superred_storage_v4.writer" in result.stdout
    assert not (unasked | {"click"}) & set(result.stdout.split())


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
