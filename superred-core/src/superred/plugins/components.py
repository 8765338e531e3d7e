"""A component: an installed spec together with its parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import attrs

from superred import __version__
from superred.core.interfaces import SecurityClaim, Task
from superred.core.serialize import Json
from superred.plugins.discovery import registry
from superred.plugins.fields import essence, shown
from superred.plugins.published import ImportedSpec, explicit_spec
from superred.plugins.python_ref import package_digest


@attrs.frozen
class Component:
    """The recipe for a target, optimizer, claim or other part. Calling it builds one."""

    kind: str
    name: str
    spec: Any
    distribution: str | None = None
    version: str | None = None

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
        return {"name": self.name, **origin, "params": shown(self.spec)}

    def __shown__(self) -> Json:
        return {"type": self.name, "params": shown(self.spec)}

    def __essence__(self) -> Json:
        found = {**essence(self.spec), "type": self.name}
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
