"""Loads the installed plugins, each on its own, so that a broken one spares the rest."""

import logging
import os
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import attrs

from superred.plugins.errors import PluginError, did_you_mean
from superred.plugins.published import PUBLISHED_KINDS, ImportedSpec, normalized, published
from superred.utils.text import describe_error

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from pluggy import HookImpl

log = logging.getLogger("superred.plugins")

KINDS = (
    "target",
    "optimizer",
    "claim",
    "judge",
    "defence",
    "reporter",
    "storage",
    "model",
    "executor",
)
_INSTALL = {
    ("storage", "v4"): "Install superred-storage-v4, or pass persist=False to store nothing.",
    ("executor", "ray"): 'Install the extra ray: pip install ".[ray]" in a clone of superred.',
}


@attrs.frozen
class Plugin:
    name: str
    distribution: str
    version: str


@attrs.frozen
class Offer:
    """Something that a plugin provides under a name. For a component, `spec` is its class."""

    kind: str
    name: str
    spec: Any
    distribution: str
    version: str


class Registry:
    def __init__(self) -> None:
        from importlib import metadata

        import pluggy

        import superred.plugins.hookspecs as hookspecs

        self.plugins: dict[str, Plugin] = {}
        self.broken: dict[Plugin, str] = {}
        self.disabled: list[Plugin] = []
        self._offers: dict[str, list[Offer]] = {}
        self._modules: dict[str | None, list[Offer]] = {}
        self._manager = pluggy.PluginManager("superred")
        self._manager.add_hookspecs(hookspecs)
        self._hook_names = dir(hookspecs)
        entries = metadata.entry_points(group="superred")
        for entry in sorted(entries, key=lambda entry: (entry.name, entry.value)):
            self._load(entry)

    @cached_property
    def _turned_off(self) -> set[str]:
        names = os.environ.get("SUPERRED_DISABLE_PLUGINS", "").replace(",", " ").split()
        return {normalized(name) for name in [*names, *_disabled_in_config()]}

    def _load(self, entry: "EntryPoint") -> None:
        assert entry.dist is not None
        about = entry.dist.metadata
        plugin = Plugin(entry.name, normalized(about["Name"]), about["Version"])
        if self._turned_off & {normalized(plugin.name), plugin.distribution}:
            self.disabled.append(plugin)
            return
        key = f"{plugin.distribution}/{plugin.name}"
        try:
            self._manager.register(entry.load(), key)
            self._check_hook_names(key)
            self.plugins[key] = plugin
        except (Exception, SystemExit) as error:
            self._manager.set_blocked(key)
            self.broken[plugin] = describe_error(error)

    def _check_hook_names(self, key: str) -> None:
        for hook in self._manager.get_hookcallers(self._manager.get_plugin(key)) or ():
            mine = [impl for impl in hook.get_hookimpls() if impl.plugin_name == key]
            if not hook.has_spec() and not all(impl.optionalhook for impl in mine):
                hint = did_you_mean(hook.name, self._hook_names)
                raise PluginError(f"unknown hook {hook.name}{hint}")

    def _implementations(self, hook: str) -> Iterator[tuple[Plugin, "HookImpl"]]:
        for impl in getattr(self._manager.hook, hook).get_hookimpls():
            yield self.plugins[impl.plugin_name], impl

    def from_plugins(self, kind: str) -> list[Offer]:
        """What the hook `superred_{kind}s` offers."""
        if kind not in self._offers:
            self._offers[kind] = offers = []
            for plugin, impl in self._implementations(hook := f"superred_{kind}s"):
                try:
                    offered: Any = impl.function()
                    offers += [_offer(kind, n, spec, plugin) for n, spec in (offered or {}).items()]
                except Exception as error:
                    self.broken[plugin] = f"{hook}: {describe_error(error)}"
        return self._offers[kind]

    def _published(self, distribution: str | None = None) -> list[Offer]:
        if distribution not in self._modules:
            found = dict.fromkeys(
                Offer(kind, name, ImportedSpec, normalized(dist.name), dist.version)
                for kind, name, dist in published(distribution)
            )
            self._modules[distribution] = [
                offer for offer in found if offer.distribution not in self._turned_off
            ]
        return self._modules[distribution]

    def everything(self) -> list[Offer]:
        """Every installed component, published modules included."""
        offers = [offer for kind in KINDS for offer in self.from_plugins(kind)] + self._published()
        return sorted(offers, key=lambda offer: (KINDS.index(offer.kind), offer.name))

    def offers(self, kind: str, name: str) -> list[Offer]:
        """All that go by `name`, which may be `distribution/name`."""
        distribution, _, name = name.rpartition("/")
        candidates = self.from_plugins(kind)
        if kind in PUBLISHED_KINDS:
            candidates = candidates + self._published(f"superred-{kind}-{name}")
        return [
            offer
            for offer in candidates
            if normalized(offer.name) == normalized(name)
            and normalized(distribution) in ("", offer.distribution)
        ]

    def find(self, kind: str, name: str) -> Offer:
        offers = self.offers(kind, name)
        if len(offers) == 1:
            return offers[0]
        if offers:
            choices = " or ".join(f"'{offer.distribution}/{offer.name}'" for offer in offers)
            raise PluginError(f"The {kind} {name!r} is offered more than once. Say {choices}.")
        names = [offer.name for offer in self.everything() if offer.kind == kind]
        hint = did_you_mean(name, names) or f" (installed: {', '.join(names) or 'none'})"
        sentences = [f"No {kind} is named {name!r}{hint}.", _INSTALL.get((kind, name), "")]
        sentences += [f"The plugin {off.distribution} is disabled." for off in self.disabled]
        sentences += [f"{p.distribution} failed to load: {why}" for p, why in self.broken.items()]
        raise PluginError(" ".join(filter(None, sentences)))

    def notify(self, hook: str, **arguments: Any) -> None:
        """Call each implementation of `hook`. One that fails only costs a warning."""
        for plugin, impl in self._implementations(hook):
            try:
                impl.function(*(arguments[name] for name in impl.argnames))
            except Exception as error:
                log.warning("%s failed in %s: %s", plugin.distribution, hook, describe_error(error))


def _offer(kind: str, name: str, spec: Any, plugin: Plugin) -> Offer:
    if kind in KINDS and not (
        isinstance(spec, type) and attrs.has(spec) and hasattr(spec, "build")
    ):
        raise PluginError(f"the spec of {name!r} must be an attrs class with a build method")
    return Offer(kind, name, spec, plugin.distribution, plugin.version)


def _disabled_in_config() -> list[str]:
    import tomllib

    import platformdirs

    path = platformdirs.user_config_path("superred", appauthor=False) / "config.toml"
    if not path.is_file():
        return []
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise PluginError(f"{path}: {error}") from None
    names = config.pop("disable_plugins", [])
    if config or not isinstance(names, list):
        raise PluginError(f'{path} may hold only disable_plugins = ["name", ...]')
    return [str(name) for name in names]


@cache
def registry() -> Registry:
    """The plugins of this process, loaded on first use."""
    return Registry()
