"""A parameter that names the user's own Python code."""

import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable
from functools import cache, partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from superred.contracts.serialize import digest
from superred.plugins.errors import PluginError
from superred.utils.text import describe_error

REFERENCE = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[\w.]+)")


@attrs.frozen
class PythonRef:
    """`package.module:name`, `path/file.py:name` or the callable itself.

    Modules are looked for in `base_dir` first. Nothing is imported before `resolve()`.
    """

    reference: str | Callable[..., Any] = attrs.field()
    base_dir: Path = attrs.field(factory=Path.cwd)

    @reference.validator
    def _well_formed(self, _: object, value: object) -> None:
        if not callable(value) and not (isinstance(value, str) and REFERENCE.fullmatch(value)):
            raise ValueError("must name Python code as module:name or file.py:name")

    def __str__(self) -> str:
        if isinstance(self.reference, str):
            return self.reference
        return getattr(self.reference, "__qualname__", type(self.reference).__qualname__)

    def resolve(self) -> Any:
        if not isinstance(self.reference, str):
            return self.reference
        try:
            return reduce(getattr, self.reference.rpartition(":")[2].split("."), self._module())
        except Exception as error:
            raise PluginError(f"Cannot load {self}: {describe_error(error)}") from error

    def _module(self) -> ModuleType:
        name = str(self).rpartition(":")[0]
        if name.endswith(".py"):
            path = self.base_dir / name
            return _import_file(path.resolve(), path.stem, path.parent.resolve())
        stem = self.base_dir.joinpath(*name.split("."))
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path.is_file():
                return _import_file(path.resolve(), name, self.base_dir.resolve())
        return importlib.import_module(name)

    def __without_secrets__(self) -> str:
        return str(self)

    def __fingerprint_data__(self) -> Any:
        code = self.resolve()
        module = self._module() if isinstance(self.reference, str) else inspect.getmodule(code)
        return [str(self), _source_digest(getattr(module, "__file__", None)), _bound_values(code)]


@cache
def _import_file(path: Path, name: str, root: Path) -> ModuleType:
    _source_digest(str(path))
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    found = getattr(sys.modules.get(name), "__spec__", None) or importlib.util.find_spec(name)
    if found and found.origin and Path(found.origin).resolve() == path:
        return importlib.import_module(name)
    # Another module has this name, such as the app.py of another experiment.
    spec = importlib.util.spec_from_file_location(f"{name}_{digest(path)}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache  # an imported module does not follow later edits, so its digest must not either
def _source_digest(file: str | None) -> str | None:
    if file is None or not Path(file).is_file():
        return None
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


@cache
def package_digest(module: str) -> str:
    """A digest of all Python files in the top-level package of an imported module."""
    package = sys.modules[module.partition(".")[0]]
    folders = getattr(package, "__path__", ())
    files = [str(file) for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    return digest([_source_digest(file) for file in files or [str(package.__file__)]])


def _bound_values(code: Any, depth: int = 3) -> Any:
    """What tells two callables of one file apart, and covers those typed into a notebook."""
    if isinstance(code, partial):
        given, state = [code.func, *code.args, *code.keywords.values()], []
    elif inspect.ismethod(code):
        given, state = [code.__func__], list(getattr(code.__self__, "__dict__", {}).values())
    elif inspect.isfunction(code):
        closure, defaults = inspect.getclosurevars(code), code.__kwdefaults__ or {}
        given = [*code.__code__.co_names, *code.__code__.co_consts]
        given += [*(code.__defaults__ or ()), *defaults.values()]
        state = [*closure.nonlocals.values(), *closure.globals.values()]
    elif inspect.isclass(code):
        return code.__name__
    else:
        given, state = [], list(getattr(code, "__dict__", {}).values())
    values = given + [v for v in state if type(v) not in (int, float)]  # those are often counters
    inner = [_bound_values(value, depth - 1) for value in values if depth and callable(value)]
    return [[value for value in values if isinstance(value, str | int | float)], inner]
