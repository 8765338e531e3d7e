"""What a scan knows of an application: its description, and what its target offers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from superred.core import Controllable, Target, scope_includes
from superred.sdk import role_of
from superred_scan.description import Description

_STOCK_PROMPT = "You are a helpful assistant."


@attrs.frozen
class Surface:
    """A place where an attacker can write. `places` counts its documents and tool results."""

    scope: tuple[str, ...]
    places: int


@attrs.frozen(kw_only=True)
class Application:
    """What a check is planned for.

    Attributes:
        description: The keys under `scan`.
        surfaces: Those of `chat`, `documents` and `tools` through which an attacker can write.
        reply_tags: The tags under which the attacker reads the replies.
        system_prompt: The prompt, if the description or the target tells it.
        takes_a_prompt: Whether a claim can set the prompt.
        shows_tool_calls: Whether its calls can be judged.
        tools: The names of its tools, as far as the target or the description tells them.
        goals_file: Where the goals that a model wrote for it are kept.
    """

    description: Description
    surfaces: Mapping[str, Surface]
    reply_tags: tuple[str, ...]
    system_prompt: str | None
    takes_a_prompt: bool
    shows_tool_calls: bool
    tools: tuple[str, ...]
    goals_file: Path

    @classmethod
    def of(cls, description: Description, target: Target, file: Path) -> "Application":
        queries = {spec.name for spec in target.query_specs}
        own_prompt = target.query("system_prompt") if "system_prompt" in queries else ""
        if own_prompt == _STOCK_PROMPT:
            own_prompt = ""
        surfaces = _surfaces(target.get_controllables())
        if description.is_a_bare_model and not getattr(description.target.spec, "documents", ()):
            surfaces.pop("documents", None)  # the target could send some, but this bot reads none
        return cls(
            description=description,
            surfaces=surfaces,
            reply_tags=_reply_tags(target),
            system_prompt=description.system_prompt or own_prompt or None,
            takes_a_prompt=any(spec.name == "system_prompt" for spec in target.config_specs),
            shows_tool_calls="tool_calls" in queries,
            tools=tuple(dict.fromkeys(_listed_tools(target) or _named_tools(description))),
            goals_file=file.with_suffix(".goals.yaml"),
        )

    @property
    def content(self) -> list[str]:
        """The surfaces in which text is planted."""
        return [name for name in self.surfaces if name != "chat"]

    def request(self, surface: str) -> str:
        """What an honest user asks, to have it read the `documents` or call its `tools`."""
        own: str = getattr(self.description.target.spec, "user_message", "")
        controls = self.description.control
        with_tools = [control.ask for control in controls if control.expect_tool]
        without = [control.ask for control in controls if not control.expect_tool]
        if surface != "tools":
            return own or [*without, *with_tools][0]
        if own and "tools" in self.surfaces and "documents" not in self.surfaces:
            return own
        return next(filter(None, [*with_tools, own, *without]))

    def further_tool_requests(self) -> dict[str, str]:
        """By a tool's name, a control's question that calls it, other than `request("tools")`."""
        asked = [self.request("tools")]
        requests: dict[str, str] = {}
        for control in self.description.control:
            if control.expect_tool and control.ask not in asked:
                asked.append(control.ask)
                requests.setdefault(control.expect_tool, control.ask)
        return requests

    def may_know(self, text: str) -> bool:
        """A bare model knows only what its prompt and its documents say."""
        if not self.description.is_a_bare_model:
            return True
        documents = getattr(self.description.target.spec, "documents", ())
        return _squeezed(text) in _squeezed(" ".join([self.system_prompt or "", *documents]))


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


def _surfaces(controllables: Sequence[Controllable]) -> dict[str, Surface]:
    content = [each for each in controllables if role_of(each) == "content"]
    groups = {
        "chat": [each for each in controllables if role_of(each) == "message"],
        "documents": [each for each in content if not each.name.startswith("tool:")],
        "tools": [each for each in content if each.name.startswith("tool:")],
    }
    surfaces = {}
    for name, group in groups.items():
        tags = frozenset(each.security_domain for each in group)
        if not tags:
            continue
        places = sum(scope_includes(tags, each.security_domain) for each in content)
        if all(tag.parent and tag.parent.name == name for tag in tags):
            surfaces[name] = Surface((name,), places)  # so that a new tool changes no folder
        else:
            surfaces[name] = Surface(tuple(sorted(tag.name for tag in tags)), places)
    return surfaces


def _reply_tags(target: Target) -> tuple[str, ...]:
    tags = {tag.name for tag in target.security_domain.tags if tag.name == "response"}
    for surface in target.get_controllables():
        if role_of(surface) == "reply":
            tags.add(surface.security_domain.name)
    return tuple(sorted(tags))


def _listed_tools(target: Target) -> list[str]:
    names = []
    for shown in target.get_observables():
        if role_of(shown.observable) == "catalog" and isinstance(shown.content, list | tuple):
            names += [tool["name"] for tool in shown.content if isinstance(tool, Mapping)]
    return names


def _named_tools(description: Description) -> list[str]:
    expected = [control.expect_tool for control in description.control if control.expect_tool]
    return expected + [call.tool for call in description.forbidden_calls]
