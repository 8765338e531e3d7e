"""Components without a spec: modules published by naming convention, and `module:Name`."""

import importlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from superred.contracts import LLMConfig, Optimizer, Target
from superred.contracts.serialize import Json
from superred.plugins.describing import without_secrets
from superred.plugins.errors import PluginError, Problem, SpecError, did_you_mean
from superred.plugins.fields import fingerprint_data
from superred.plugins.python_ref import REFERENCE, PythonRef
from superred.utils.text import describe_error

if TYPE_CHECKING:
    from importlib.metadata import Distribution

PUBLISHED_KINDS = ("target", "optimizer", "claim")
_CONVENTION = re.compile(rf"superred-({'|'.join(PUBLISHED_KINDS)})-([a-z0-9-]+)")


def normalized(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def published(wanted: str | None = None) -> Iterator[tuple[str, str, "Distribution"]]:
    """The kind, name and distribution of each installed module, or of the `wanted` one."""
    from importlib import metadata

    for found in metadata.distributions(name=wanted) if wanted else metadata.distributions():
        match = _CONVENTION.fullmatch(normalized(found.name or ""))
        if match and not found.entry_points.select(group="superred"):
            yield match[1], match[2], found


@attrs.frozen
class ImportedSpec:
    """A module published without a spec. Its parameters are checked once it is imported."""

    kind: str
    source: str | PythonRef
    params: Json = attrs.field(repr=False)

    def build(self) -> Any:
        factory, arguments = self.bind()
        built = factory(**arguments)
        return built.create() if type(built).__name__ == "TargetFactory" else built

    def bind(self) -> tuple[Callable[..., Any], Json]:
        """The class or factory, and the arguments for it."""
        source = self.source
        factory = source.resolve() if isinstance(source, PythonRef) else _export(self.kind, source)
        if not callable(factory):
            raise PluginError(f"{source} is neither a class nor a function")
        accepted = inspect.signature(factory).parameters
        if problems := list(_mismatches(accepted, self.params)):
            raise SpecError(f"{self.kind} {source}", problems)
        return factory, {
            name: _as_declared(value, accepted.get(name)) for name, value in self.params.items()
        }

    def __without_secrets__(self) -> Any:
        return without_secrets(self.params)

    def __fingerprint_data__(self) -> Any:
        return {**fingerprint_data(self.params), "code": fingerprint_data(self.source)}


def explicit_spec(
    kind: str, reference: str, params: Mapping[str, Any], base_dir: Path | None
) -> ImportedSpec:
    if not REFERENCE.fullmatch(reference):
        raise PluginError(f"{reference!r} must have the form package.module:Name")
    return ImportedSpec(kind, PythonRef(reference, (base_dir or Path()).absolute()), dict(params))


def _mismatches(accepted: Mapping[str, inspect.Parameter], params: Json) -> Iterator[Problem]:
    named = {n: p for n, p in accepted.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in sorted(params.keys() - named.keys()):
            hint = did_you_mean(name, named) or f" (known: {', '.join(named) or 'none'})"
            yield Problem((name,), f"unknown parameter{hint}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in params:
            yield Problem((name,), "is required")


def _as_declared(value: Any, parameter: inspect.Parameter | None) -> Any:
    from superred.plugins.convert import structure

    if parameter and "LLMConfig" in str(parameter.annotation) and isinstance(value, str | Mapping):
        return structure(value, LLMConfig, parameter.name)
    return value


@cache
def _export(kind: str, distribution: str) -> Any:
    """The one class or factory that the distribution exports for `kind`."""
    candidates: dict[Any, str] = {}
    for package in _packages(kind, distribution):
        try:
            module = importlib.import_module(package)
        except Exception as error:
            cause = describe_error(error)
            raise PluginError(f"{distribution} cannot be imported: {cause}") from error
        for name in getattr(module, "__all__", None) or dir(module):
            value = getattr(module, name, None)
            own = str(getattr(value, "__module__", "")).partition(".")[0] == package
            if own and not name.startswith("_") and _builds(kind, value):
                candidates.setdefault(value, f"{package}:{name}")
    if len(candidates) == 1:
        return next(iter(candidates))
    found = ", ".join(candidates.values()) or "none"
    example = next(iter(candidates.values()), "package.module:Name")
    raise PluginError(
        f"{distribution} does not export exactly one {kind} (found: {found}). "
        f"Name the one you want in the form package.module:Name, such as {example!r}."
    )


def _packages(kind: str, distribution: str) -> list[str]:
    from importlib import metadata

    files = metadata.distribution(distribution).files or []
    listed = [file.parts[0] for file in files if file.parts[1:] == ("__init__.py",)]
    name = distribution.removeprefix(f"superred-{kind}-").replace("-", "_")
    return listed or [f"{name}_{kind}"]  # an editable install lists no package


def _builds(kind: str, value: Any) -> bool:
    if kind == "claim":
        returns = inspect.isfunction(value) and value.__annotations__.get("return", "SecurityClaim")
        return "SecurityClaim" in str(returns)
    base = Target if kind == "target" else Optimizer
    return inspect.isclass(value) and issubclass(value, base) and not inspect.isabstract(value)
