import json
import pkgutil
import re
from importlib import metadata
from pathlib import Path

import pytest

from released import interface
from support.processes import python

INSTALLED = {distribution.name for distribution in metadata.distributions()}
ABSENT_EXTRAS = {"superred-control-arena", "superred-ray"} - INSTALLED


def test_all_that_was_public_still_is_with_the_same_parameters_and_defaults(release):
    today = interface.commands() | interface.components() | interface.file_keys()
    broken = []
    for name, then in json.loads(Path("interface.json").read_text()).items():
        if name.partition(":")[0] in ABSENT_EXTRAS:
            continue
        now = today.get(name) or python_facts(name)
        if now is None:
            broken.append(f"{name} is gone")
            continue
        for fact in set(then["offers"]) - set(now["offers"]):
            broken.append(f"{name} has lost: {fact}")
        for fact in set(now["needs"]) - set(then["needs"]):
            if then["offers"] and not belongs_to_an_addition(fact, then["offers"]):
                broken.append(f"{name} has come to need: {fact}")
    assert not broken, "\n".join(broken)


def python_facts(name):
    try:
        return interface.of_python(pkgutil.resolve_name(name))
    except (ImportError, AttributeError, ValueError):
        return None


def belongs_to_an_addition(need, released):
    """A new method, as in `method(argument)`, or a new key, as in `key.part`, may need things."""
    owner = re.fullmatch(r"(.+)(\(\w+\)|\.\w+)", need)
    return owner is not None and owner[1] not in released


def test_what_was_exported_still_is(release):
    exported = set(interface.python_names())
    for name in json.loads(Path("interface.json").read_text()):
        module = name.partition(":")[0]
        if re.fullmatch(r"[\w.]+:\w+", name) and hasattr(pkgutil.resolve_name(module), "__all__"):
            assert name in exported


@pytest.mark.parametrize("spread", ["spread", "spread-control-arena"])
def test_folder_names_and_fingerprints_have_not_moved(release, spread):
    if spread == "spread-control-arena" and "superred-control-arena" in ABSENT_EXTRAS:
        pytest.skip("needs the extra control-arena")
    result = python("-m", "released.identities", f"{spread}.yaml")
    assert result.returncode == 0, result.stderr
    then, now = json.loads(Path(f"{spread}.json").read_text()), json.loads(result.stdout)
    assert now.keys() == then.keys()
    for folder, tasks in then.items():
        assert now[folder] == tasks, folder
