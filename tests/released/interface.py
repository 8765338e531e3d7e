"""The public interface of the installed superred, as facts that can be compared.

Each public thing `offers` facts that programs may rely on, and `needs` others of them. A later
release may offer more and need less.
"""

import importlib.util
import inspect
import json
import pkgutil
import typing

import attrs
from click.testing import CliRunner

import superred
from superred.cli import main
from superred.plugins import registry

MODULES = """
    superred superred.sdk superred.experiments superred.testing superred.core superred.results
    superred.core.types superred.core.interfaces superred.core.channel superred.core.middleware
    superred.core.llm superred.core.controller superred.core.reporting superred.core.persistence
    superred.hookspecs minimal_llm_chat superred_claims superred_experiments superred_findings
    superred_local_model superred_optimizers superred_storage_v4 superred_targets superred_viewer
""".split()  # noqa: SIM905
WITH_PUBLIC_SUBMODULES = ("superred.core.types", "superred.core.interfaces")
DUNDERS = {"__call__", "__iter__", "__len__", "__enter__", "__aenter__", "__aiter__"}


def python_names():
    """Each public name, as `module:name`."""
    modules = [name for name in MODULES if importlib.util.find_spec(name)]
    for package in WITH_PUBLIC_SUBMODULES:
        path = importlib.import_module(package).__path__
        modules += [found.name for found in pkgutil.iter_modules(path, f"{package}.")]
    names = []
    for module in map(importlib.import_module, modules):
        exported = getattr(module, "__all__", None)
        if exported is None:
            exported = [name for name in vars(module) if _is_defined_in(module, name)]
        names += [f"{module.__name__}:{name}" for name in exported]
    return names


def _is_defined_in(module, name):
    home = getattr(vars(module)[name], "__module__", None)
    return home == module.__name__ and not name.startswith("_")


def of_python(value):
    if inspect.isclass(value):
        return _of_class(value)
    if inspect.isfunction(value):
        return _of_function("", value)
    if typing.get_origin(value) is typing.Literal:
        return _facts(offers=map(repr, typing.get_args(value)))
    if isinstance(value, frozenset):
        return _facts(offers=map(repr, value))
    return _facts()


def _facts(offers=(), needs=()):
    return {"offers": sorted(offers), "needs": sorted(needs)}


def _of_function(prefix, function):
    offers, needs = [], []
    if inspect.iscoroutinefunction(function):
        offers.append(f"{prefix}(async)")
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            offers.append(f"{prefix}(*)")
        elif parameter.kind is parameter.VAR_KEYWORD:
            offers.append(f"{prefix}(**)")
        elif parameter.name != "self":
            name = f"{prefix}({parameter.name})"
            offers.append(name)
            if parameter.kind is not parameter.KEYWORD_ONLY:
                offers.append(f"{name} at {position}")
            if parameter.default is parameter.empty:
                needs.append(name)
            else:
                offers.append(f"{name} = {_written(parameter.default)}")
    return _facts(offers, needs)


def _of_class(cls):
    offers = []
    needs = [f"a subclass with {name}" for name in getattr(cls, "__abstractmethods__", ())]
    members = {}
    for base in reversed(cls.__mro__):
        if issubclass(base, Exception) and base is not cls and not base.__name__.startswith("_"):
            offers.append(f"caught as {base.__name__}")
        if base.__module__.startswith(("superred", "minimal_llm_chat")):
            members |= dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base))
    for name, member in members.items():
        if name.startswith("_") and name not in DUNDERS and name != "__init__":
            continue
        if name != "__init__":
            offers.append(name)
        function = getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__module__ != "typing":
            facts = _of_function(name.removeprefix("__init__"), function)
            offers += facts["offers"]
            needs += facts["needs"]
    return _facts(offers, needs)


def _written(default):
    if isinstance(default, tuple | list):
        return f"[{', '.join(map(_written, default))}]"
    if default is None or isinstance(default, str | int | float | dict | frozenset):
        return repr(default)
    return "..."


def commands():
    found = {"superred": _of_command(main)}
    for name in main.list_commands(None):
        found[f"superred {name}"] = _of_command(main.get_command(None, name))
    return found


def _of_command(command):
    offers, needs = [], []
    for position, parameter in enumerate(command.params):
        about = parameter.to_info_dict()
        for name in about["opts"] + about["secondary_opts"]:
            if about["param_type_name"] == "argument":
                name = f"argument {position}"
            offers.append(name)
            offers += [f"{name} {choice}" for choice in about["type"].get("choices", ())]
            if about["required"]:
                needs.append(name)
            elif about["default"] and not callable(about["default"]):
                offers.append(f"{name} = {about['default']}")
    return _facts(offers, needs)


def components():
    found = {}
    for offer in registry().everything():
        if offer.distribution.startswith("superred-") and offer.version == superred.__version__:
            found[f"{offer.distribution}: {offer.kind} {offer.name}"] = _of_spec(offer.spec)
    return found


def _of_spec(spec, prefix=""):
    offers, needs = [], []
    for field in attrs.fields(attrs.resolve_types(spec)):
        if not field.init:
            continue
        name = prefix + field.name
        offers.append(name)
        if field.default is attrs.NOTHING:
            needs.append(name)
        else:
            offers.append(f"{name} = {_written(_default(field))}")
        for part in _parts(field.type):
            if isinstance(part, str):
                offers.append(f"{name}: {part}")
            elif _is_nested_spec(part):
                nested = _of_spec(part, f"{name}.")
                offers += nested["offers"]
                needs += nested["needs"]
    return _facts(offers, needs)


def _default(field):
    if not isinstance(field.default, attrs.Factory):
        return field.default
    return ... if field.default.takes_self else field.default.factory()


def _parts(annotation):
    yield annotation
    if typing.get_origin(annotation) is not typing.Annotated:
        for argument in typing.get_args(annotation):
            yield from _parts(argument)


def _is_nested_spec(part):
    return inspect.isclass(part) and attrs.has(part) and not part.__module__.startswith("superred.")


def file_keys():
    schema = json.loads(CliRunner().invoke(main, ["schema"]).stdout)
    top = schema["properties"]
    places = {"top": schema, "entry": top["experiments"]["items"], "gate": top["gate"]}
    return {f"file: {place}": _of_keys(part) for place, part in places.items()}


def _of_keys(schema):
    offers, needs = [], []
    choices = schema.get("anyOf", ())
    for choice in [schema, *choices[:1]]:  # a further way to write a file demands nothing
        needs += choice.get("required", ())
    for choice in [schema, *choices]:
        for key, about in choice.get("properties", {}).items():
            offers.append(key)
            if "default" in about:
                offers.append(f"{key} = {about['default']}")
    return _facts(offers, needs)


def key_paths(document, prefix=""):
    """Each key of a JSON document, with the keys that lead to it."""
    paths = set()
    if isinstance(document, dict):
        for key, value in document.items():
            paths |= {f"{prefix}.{key}"} | key_paths(value, f"{prefix}.{key}")
    elif isinstance(document, list):
        for item in document:
            paths |= key_paths(item, prefix)
    return paths


def everything():
    """An object with several names is described under the first."""
    found, described = {}, []
    for name in python_names():
        value = pkgutil.resolve_name(name)
        is_alias = any(value is other for other in described)
        found[name] = _facts() if is_alias else of_python(value)
        described.append(value)
    return found | commands() | components() | file_keys()
