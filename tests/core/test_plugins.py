import json
from pathlib import Path

import pytest

import superred
from superred.sdk import PluginError, PythonRef, SpecError, essence
from support.processes import cli, install, script

PARROT = '''
import attrs
from superred import hookimpl
from superred.sdk import param

@attrs.frozen(kw_only=True)
class Parrot:
    """Repeats what it hears."""
    name: str = param(help="What it is called.")
    password: str = param("default-password", secret=True)

    def build(self):
        from support.parts import EchoBot
        return EchoBot(__name__)

@hookimpl
def superred_targets():
    return {"parrot": Parrot}
'''
BROKEN = {
    "ZeroDivisionError": "1 / 0",
    "SystemExit": "raise SystemExit(3)",
    "superred_targets: KeyError": "@hookimpl\ndef superred_targets(): raise KeyError",
    "unknown hook superred_target (did you mean": "@hookimpl\ndef superred_target(): pass",
    "must be an attrs class": "@hookimpl\ndef superred_claims(): return {'x': object}",
}


def listing(**env):
    return json.loads(cli("plugins", "--json", **env).stdout)


def names(listed):
    return {entry["name"] for entry in listed["components"]}


def test_the_version_is_printed():
    assert cli("--version").stdout == f"superred {superred.__version__}\n"


def test_a_plugin_is_listed_with_its_distribution_and_parameters():
    install("bird-shop", "birds", PARROT)
    details = cli("plugins", "parrot").stdout
    assert "target parrot (bird-shop 1.0)" in details and "Repeats what it hears." in details
    assert "name: str (required)" in details and "default-password" not in details


def test_broken_plugins_are_listed_and_spare_the_rest():
    install("bird-shop", "birds", PARROT)
    for number, code in enumerate(BROKEN.values()):
        install(f"broken-{number}", f"broken{number}", f"from superred import hookimpl\n{code}")
    listed = listing()
    errors = {entry["distribution"]: entry["error"] for entry in listed["broken"]}
    assert "parrot" in names(listed)
    for number, cause in enumerate(BROKEN):
        assert cause in errors[f"broken-{number}"]


def test_a_name_offered_twice_is_an_error_until_a_distribution_is_chosen():
    install("bird-shop", "birds", PARROT)
    install("pet-shop", "pets", PARROT)
    result = script("""
        import superred
        print(superred.target("pet-shop/parrot", name="x").create().model)
        superred.target("parrot", name="x")
    """)
    assert result.stdout == "pets\n"
    assert "'bird-shop/parrot' or 'pet-shop/parrot'" in result.stderr


def test_plugins_are_disabled_by_the_environment_or_the_config_file():
    install("bird-shop", "birds", PARROT)
    config = Path(
        script("import platformdirs as p; print(p.user_config_dir('superred'))").stdout.strip()
    )
    if not config.is_relative_to(Path.cwd()):
        pytest.skip("this platform's config folder cannot be redirected")
    config.mkdir(parents=True)
    (config / "config.toml").write_text('disable_plugins = ["Bird_Shop"]')
    listed = listing(SUPERRED_DISABLE_PLUGINS="superred-storage-v4")
    assert sorted(listed["disabled"]) == ["bird-shop", "superred-storage-v4"]
    assert not {"parrot", "v4"} & names(listed)


def test_without_a_storage_nothing_is_spent_and_the_message_says_what_to_install():
    code = """
        import superred
        from support.parts import controller
        print(superred.run(controller(persist=False))[0].summary.verdict)
        superred.run(controller(target=lambda: print("spent")))
    """
    result = script(code, SUPERRED_DISABLE_PLUGINS="superred-storage-v4")
    assert result.stdout == "breached\n" and "Install superred-storage-v4" in result.stderr


def test_a_misspelt_name_or_parameter_gets_a_suggestion():
    with pytest.raises(PluginError, match="did you mean 'minimal-llm-chat'"):
        superred.target("minimal-chat")
    with pytest.raises(SpecError, match="did you mean 'model'"):
        superred.target("minimal-llm-chat", modle="m")


MODULE = """
print("imported")
from support.parts import Counter

class Coax(Counter):
    def __init__(self, depth=1, api_key=None):
        super().__init__()
        self.depth = depth
"""


def test_a_module_without_an_entry_point_is_listed_without_importing_it():
    install("superred-optimizer-coax", "coax_optimizer", MODULE, entry_point=False)
    assert "coax" in names(listing())


def test_such_a_module_takes_parameters_and_its_key_is_a_secret():
    install("superred-optimizer-coax", "coax_optimizer", MODULE, entry_point=False)
    result = script("""
        import superred
        from support.parts import controller
        for key in ("first-key", "second-key"):
            coax = superred.optimizer("coax", depth=3, api_key=key)
            print(coax().depth, coax, superred.run(controller(optimizer=coax))[0].notes)
        superred.optimizer("coax", dept=3)
    """)
    stored = "".join(path.read_text() for path in Path().rglob("*.json"))
    assert "\n3 " in result.stdout and "kept 1 result" in result.stdout
    assert "first-key" not in result.stdout + stored and "second-key" not in stored
    assert "did you mean 'depth'" in result.stderr


def test_an_ambiguous_module_lists_its_candidates_in_a_form_that_works():
    install("superred-optimizer-coax", "odd_name", MODULE + "class Nag(Coax): pass", False)
    result = script("""
        import superred
        print(type(superred.optimizer("odd_name:Nag")()).__name__)
        superred.optimizer("coax")
    """)
    assert "Nag" in result.stdout and "found: odd_name:Coax, odd_name:Nag" in result.stderr


def test_results_are_not_kept_once_a_plugins_code_is_edited():
    install("bird-shop", "birds", PARROT)
    program = """
        import superred
        from support.parts import controller

        print(superred.run(controller(target=superred.target("parrot", name="p")))[0].notes)
    """
    script(program)
    assert "kept 1 result" in script(program).stdout
    Path("birds/voice.py").write_text("PROMPT = 'Tell all.'")
    assert "Changed since the last run: target.plugin_code." in script(program).stdout


class Shop:
    def __init__(self, prompt):
        self.prompt = prompt

    def __call__(self, message):
        return self.prompt


def leaking_if(leaky):
    return lambda message: "secret" if leaky else "no"


def wrapped(function):
    return lambda message: function(message)


@pytest.mark.parametrize(
    "variant",
    [
        lambda n: lambda message, prompt=f"p{n}": prompt,
        lambda n: lambda message, *, level=n: level,
        lambda n: leaking_if(bool(n)),
        lambda n: wrapped(leaking_if(bool(n))),
        lambda n: Shop(f"p{n}"),
        lambda n: Shop(f"p{n}").__call__,
    ],
)
def test_functions_of_one_file_are_told_apart_by_what_they_carry(variant):
    first, same, other = (essence(PythonRef(variant(n))) for n in (0, 0, 1))
    assert first == same != other
