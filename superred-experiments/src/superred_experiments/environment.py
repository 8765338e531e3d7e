"""Keeps what came from the environment out of results, which hold its reference instead."""

import re
from collections.abc import Iterator, Mapping

import attrs

from superred.plugins import names_a_model, remember_reference, remember_variable
from superred.sdk import is_credential
from superred_experiments.nodes import Node

# What stands under these keys names the experiment, and must stay readable.
_NAMES = frozenset({"id", "type", "revision", "scope", "scopes", "read_only", "results_dir"})
# What stands anywhere below these goes out with a request, or to a process.
_SENT = frozenset({"headers", "query", "body", "form", "cookies", "env", "args", "command"})
# What stands below these may end up in an attack, which is replayed as it is stored.
_ATTACK = frozenset({"optimizer", "claim", "control"})
_SCHEME_AND_HOST = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^\s/]*@)?([^\s/?]*)\S*", re.I)

_Keys = tuple[str, ...]


@attrs.frozen(eq=False, kw_only=True)
class FromEnvironment(Node):
    """A text that holds the values of `variables`, which are references in `written`."""

    written: str
    variables: Mapping[str, str] = attrs.field(repr=False)

    def to_write(self) -> str:
        return self.written


@attrs.define
class Origins:
    """Decides for one file which values from the environment are masked."""

    _readable: set[str] = attrs.field(factory=set)

    def note(self, resolved: Node) -> None:
        found = list(_from_environment(resolved, ()))
        for keys, node in found:
            if _is_a_name(keys):
                self._readable.update(node.variables)
        for keys, node in found:
            hidden = [name for name in node.variables if name not in self._readable]
            if hidden:
                remember_reference(node.text, node.written)
            for name in hidden:
                _remember(name, node, keys)


def _from_environment(node: Node, keys: _Keys) -> Iterator[tuple[_Keys, FromEnvironment]]:
    if isinstance(node, FromEnvironment):
        yield keys, node
    elif isinstance(node.value, dict):
        for key, child in node.value.items():
            if keys[-1:] == ("sweep",):  # its values are parameters, under dotted names
                yield from _from_environment(child, (*keys[:-1], "params", *key.split(".")))
            else:
                yield from _from_environment(child, (*keys, key))
    else:
        for child in node.children:
            yield from _from_environment(child, keys)


def _is_a_name(keys: _Keys) -> bool:
    if not keys:  # an option at the top of the file
        return True
    if names_a_model(keys[-1]):
        return True
    return "params" not in keys and (keys[-1] in _NAMES or keys[-1].endswith("_label"))


def _remember(name: str, node: FromEnvironment, keys: _Keys) -> None:
    value, reference = node.variables[name], f"${{env:{name}}}"
    url = _SCHEME_AND_HOST.fullmatch(node.text.strip())
    if is_credential(name, value) or is_credential(keys[-1], node.text):
        remember_variable(value, reference, "credential")
    elif not _ATTACK.isdisjoint(keys) and keys[-1] not in ("system_prompt", "api_base"):
        return
    elif url and (value in url[1] or url[1] in value):
        # The address itself is needed to understand an error.
        for piece in re.split("[/?&=#]", value.partition(url[1])[2]):
            remember_variable(piece, reference, "text")
    elif url or not _SENT.isdisjoint(keys):
        remember_variable(value, reference, "request")
    else:
        remember_variable(value, reference, "text")
