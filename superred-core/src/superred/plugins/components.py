"""A component: an installed spec together with its parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import attrs

from superred.contracts import SecurityClaim, Task
from superred.contracts.serialize import Json
from superred.plugins.describing import without_secrets
from superred.plugins.discovery import registry
from superred.plugins.errors import Problem, SpecError
from superred.plugins.fields import fingerprint_data
from superred.plugins.published import ImportedSpec, explicit_spec
from superred.plugins.python_ref import package_digest
from superred.version import __version__


@attrs.frozen
class Component:
    """The recipe for a target, optimizer, claim or other part. Calling it builds one."""

    kind: str
    name: str
    spec: Any
    distribution: str | None = None
    version: str | None = None

    @staticmethod
    def _from_parameter(kind: str, value: Any, base_dir: Path) -> "Component":
        """The component that a parameter of another names."""
        if isinstance(value, Component):
            return value
        if isinstance(value, str):
            return component(kind, value, base_dir=base_dir)
        is_inline = isinstance(value, Mapping) and "type" in value
        if not is_inline or value.keys() - {"type", "params"}:
            raise ValueError(f"must be the name of a {kind}, or a mapping with type and params")
        try:
            return component(kind, str(value["type"]), value.get("params"), base_dir=base_dir)
        except SpecError as error:
            inside = [Problem(("params", *found.path), found.message) for found in error.problems]
            raise SpecError(error.subject, inside) from None

    def build(self) -> Any:
        built = self.spec.build()
        return ComponentClaim.of(self, built) if self.kind == "claim" else built

    def __call__(self) -> Any:
        return self.build()

    def checked(self) -> "Component":
        """Itself, after the checks that need an import."""
        if isinstance(self.spec, ImportedSpec):
            self.spec.bind()
        return self

    def describe(self) -> Json:
        """What results say about this component. It holds no secret."""
        origin = {"distribution": self.distribution, "version": self.version}
        return {"name": self.name, **origin, "params": without_secrets(self.spec)}

    def __without_secrets__(self) -> Json:
        return {"type": self.name, "params": without_secrets(self.spec)}

    def __fingerprint_data__(self) -> Json:
        found = {**fingerprint_data(self.spec), "type": self.name}
        # What is released with superred is left out, so that an upgrade resumes.
        bundled = self.version == __version__ and str(self.distribution).startswith("superred-")
        if self.distribution and not bundled:
            published, module = isinstance(self.spec, ImportedSpec), type(self.spec).__module__
            found["plugin_code"] = self.version if published else package_digest(module)
        return found


JudgeRef: TypeAlias = Annotated[Component, "judge"]


class ComponentClaim(SecurityClaim[Any]):
    """A claim that remembers what it was built from."""

    component: Component

    @classmethod
    def of(cls, source: Component, built: Any) -> "ComponentClaim":
        claim = cls.__new__(cls)
        claim._parts = (tuple([built] if isinstance(built, Task) else built),)
        claim.component = source
        return claim


def component(
    kind: str, name: str, params: Mapping[str, Any] | None = None, *, base_dir: Path | None = None
) -> Component:
    """Look up `name` and check `params` against its spec, without building anything.

    `name` may be `distribution/name`, or `package.module:Name` for any class or factory.
    Paths in `params` are relative to `base_dir`.
    """
    from superred.plugins.convert import structure

    params = {} if params is None else params
    if ":" in name:
        made = Component(kind, name, explicit_spec(kind, name, params, base_dir))
    else:
        offer = registry().find(kind, name)
        if offer.spec is ImportedSpec:
            spec: Any = ImportedSpec(kind, offer.distribution, dict(params))
        else:
            spec = structure(params, offer.spec, f"{kind} {offer.name!r}", base_dir)
        made = Component(kind, offer.name, spec, offer.distribution, offer.version)
    made.describe()  # which remembers its secrets
    return made
