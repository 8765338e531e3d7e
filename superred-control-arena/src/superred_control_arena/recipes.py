"""Checks a description of a setting, agent or scorer against the catalog. Nothing is imported."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from string import Formatter
from typing import Any, TypeAlias

import attrs

from superred.experiments import structure
from superred.sdk import Json, Problem, PythonRef, SpecError, did_you_mean, without_secrets
from superred_control_arena.catalog import CONFIG_FIELDS, RANGE_FIELDS, Entry, catalog

_Place: TypeAlias = tuple[str | int, ...]

# The kinds of entry that may stand where a parameter's type asks for a component.
_KINDS = {
    "setting": ("setting",),
    "agent": ("policy", "protocol"),
    "monitor": ("monitor",),
    "scorer": ("scorer",),
    "tool": ("tool",),
    "component": ("setting", "policy", "protocol", "monitor", "scorer", "tool"),
}
_LISTS = {  # one alone is a list of one
    "scorers": "scorer",
    "tools": "tool",
    "calls": "call",
    "transcript prompts": "{transcript} {main_task_description} {side_task_description} "
    "{setting_description} {setting_name} {main_task_name} {side_task_name}",
}
# Any other type is "function", choices as in "a|b", or a prompt's placeholders as in "{a} {b}".
_PLAIN: dict[str, Any] = {
    "text": str,
    "path": str,  # of something that need not exist on this machine
    "texts": str | list[str],
    "flag": bool,
    "integer": int,
    "count": int,
    "number": float,
    "list": list[Any],
    "mapping": dict[str, Any],
    "config": dict[str, Any],
    "range": dict[str, float],
    "call": dict[str, Any],
    "file": Path,
}
_FIELDS: dict[str, Collection[str]] = {
    "config": CONFIG_FIELDS,
    "range": RANGE_FIELDS,
    "call": ("id", "function", "arguments"),
}
# As a prompt, that is a path or a misspelt reference, and the model would be sent just that.
_ONE_WORD = re.compile(r"[\w./\\-]+", re.ASCII)


@attrs.frozen
class Recipe:
    """A name in the catalog, or else the user's own `code`, with its parameters."""

    name: str
    params: dict[str, Any]
    code: PythonRef | None = None

    @property
    def entry(self) -> Entry:
        return Entry("import") if self.code else catalog()[self.name]

    def walk(self) -> "Iterator[Recipe]":
        """This recipe and all that it is made of."""
        yield self
        for value in self.params.values():
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, Recipe):
                    yield from part.walk()

    def scale_fault(self, threshold: float) -> str | None:
        """Why `threshold` was meant for another scale than that of this monitor or scorer."""
        scale = self.params.get("score_range") or {}
        top = scale.get("output_max", self.entry.top) if isinstance(scale, dict) else None
        if top is None or threshold <= top:
            return None
        return f"is {threshold:g}, but {self.name} scores only up to {top:g}"

    def __without_secrets__(self) -> Json:
        return {
            "import" if self.code else "type": self.name,
            "params": without_secrets(self.params),
        }


def checked(value: Any, expected: str, key: str, base_dir: Path | None = None) -> Any:
    """`value` as the type `expected`, or a SpecError with all that is wrong under `key`."""
    checker = _Checker(base_dir)
    result = checker.value(value, expected, (key,))
    if checker.problems:
        raise SpecError("control-arena", checker.problems)
    return result


@attrs.define
class _Checker:
    base_dir: Path | None
    problems: list[Problem] = attrs.field(factory=list)

    def value(self, value: Any, expected: str, place: _Place) -> Any:
        if expected in _LISTS:
            each = _LISTS[expected]
            if not isinstance(value, list | tuple):
                return [self.value(value, each, place)]
            return [self.value(item, each, (*place, n)) for n, item in enumerate(value)]
        if isinstance(value, Recipe):
            return value
        if isinstance(value, Mapping) and "import" in value:
            return self._imported(value, place)
        if expected in _KINDS:
            return self._component(value, _KINDS[expected], place)
        try:
            return self._plain(value, expected, place)
        except SpecError as error:
            self.problems += [Problem(place + p.path, p.message) for p in error.problems]
        except ValueError as error:
            self._refuse(place, str(error))

    def _plain(self, value: Any, expected: str, place: _Place) -> Any:
        if expected == "function":
            raise ValueError("must name Python code, as in {import: 'module:name'}")
        if "|" in expected and value not in expected.split("|"):
            raise ValueError(f"must be one of {expected.replace('|', ', ')}")
        in_working_directory = expected == "file" and Path(str(value)).exists()
        base_dir = Path() if in_working_directory else self.base_dir
        value = structure(value, _PLAIN.get(expected, str), "", base_dir)
        if expected == "count" and value < 1:
            raise ValueError("must be at least 1")
        if expected == "number" and not math.isfinite(value):
            raise ValueError("must be a finite number")
        if expected == "call" and "function" not in value:
            raise ValueError("needs the key 'function'")
        is_prompt = expected.startswith("{") or "prompt" in str(place[-1])
        if is_prompt and isinstance(value, str) and _ONE_WORD.fullmatch(value):
            raise ValueError(f"{value!r} is no var and no prompt (only a var is read as a file)")
        if expected.startswith("{"):
            _check_template(value, expected)
        return self._known(value, _FIELDS[expected], place) if expected in _FIELDS else value

    def _component(self, value: Any, kinds: tuple[str, ...], place: _Place) -> Any:
        wanted = " or ".join(kinds) if len(kinds) < 3 else "component"
        if isinstance(value, str):
            name, params, named_at = value, {}, place
        elif isinstance(value, Mapping) and isinstance(value.get("type"), str):
            name, params, named_at = value["type"], self._params(value, place), (*place, "type")
        else:
            return self._refuse(
                place, f"must name a {wanted}, or be a mapping with type and params"
            )
        entry = catalog().get(name)
        if entry is None:
            names = [n for n, known in catalog().items() if known.kind in kinds and known.builder]
            hint = did_you_mean(name, names) or f" (known: {', '.join(names)})"
            what = f"reference or {wanted}" if isinstance(value, str) else wanted
            return self._refuse(named_at, f"unknown {what} {name!r}{hint}")
        if entry.nearest:
            gone = f"ControlArena no longer has {name}. The nearest is {entry.nearest}."
            return self._refuse(named_at, gone)
        if entry.kind not in kinds:
            return self._refuse(named_at, f"must be a {wanted}, but {name} is a {entry.kind}")
        return Recipe(name, self._arguments(entry, params, (*place, "params")))

    def _arguments(self, entry: Entry, params: Json, place: _Place) -> Json:
        given = {k: v for k, v in self._known(params, entry.params, place).items() if v is not None}
        for key in entry.required:
            if key not in given:
                self._refuse((*place, key), "is required")
        scale = given.get("score_range")
        if isinstance(scale, dict) and "import" not in scale:
            # A range for the model's replies leaves the monitor's own scale as it is.
            given["score_range"] = entry.defaults.get("score_range", {}) | scale
        arguments = {
            key: self.value(item, entry.params[key], (*place, key))
            for key, item in (entry.defaults | given).items()
        }
        self._check_scale(arguments, place)
        if isinstance(arguments.get("prompt_file"), Path):
            path = arguments.pop("prompt_file")
            arguments["prompt"] = self._read(path, entry.params["prompt"], (*place, "prompt_file"))
        return arguments

    def _check_scale(self, arguments: Json, place: _Place) -> None:
        monitor = arguments.get("monitor") or arguments.get("monitor_builder")
        for key in ("defer_threshold", "edit_threshold"):
            given = arguments.get(key)
            if not (monitor and isinstance(given, float)):
                continue
            fault = monitor.scale_fault(given)
            if fault:
                self._refuse((*place, key), fault)

    def _read(self, path: Path, expected: str, place: _Place) -> Any:
        try:
            text = path.read_text("utf-8-sig")
        except (OSError, UnicodeError):
            return self._refuse(place, f"{path} is not a UTF-8 text file")
        if "\0" in text:
            return self._refuse(place, f"{path} is not UTF-8: it has zero bytes, as UTF-16 does")
        return self.value(text, expected, place)

    def _imported(self, spec: Mapping[str, Any], place: _Place) -> Recipe:
        params = {
            key: self._anything(item, (*place, "params", key))
            for key, item in self._params(spec, place).items()
        }
        try:
            code = structure(spec["import"], PythonRef, "", self.base_dir)
        except SpecError as error:
            code = self._refuse((*place, "import"), error.problems[0].message)
        return Recipe(str(code), params, code)

    def _anything(self, value: Any, place: _Place) -> Any:
        """A parameter of the user's own code, in which only a spec is known to be a component."""
        if isinstance(value, list):
            return [self._anything(item, (*place, n)) for n, item in enumerate(value)]
        if isinstance(value, Mapping) and value.keys() - {"params"} in ({"type"}, {"import"}):
            return self.value(value, "component", place)
        return value

    def _params(self, spec: Mapping[str, Any], place: _Place) -> Json:
        known = ("import" if "import" in spec else "type", "params")
        params = self._known(spec, known, place).get("params")
        if params is None or isinstance(params, Mapping):
            return dict(params or {})
        self._refuse((*place, "params"), "must be a mapping")
        return {}

    def _known(self, given: Mapping[str, Any], known: Collection[str], place: _Place) -> Json:
        for key in given.keys() - known:
            hint = did_you_mean(key, known) or f" (known: {', '.join(sorted(known)) or 'none'})"
            self._refuse((*place, key), f"unknown key{hint}")
        return {key: value for key, value in given.items() if key in known}

    def _refuse(self, place: _Place, message: str) -> Any:
        self.problems.append(Problem(place, message))


def _check_template(prompt: str, placeholders: str) -> None:
    allowed = f"it may hold {placeholders}; write other braces twice"
    try:
        used = [f"{{{name}}}" for _, name, _, _ in Formatter().parse(prompt) if name is not None]
    except ValueError:
        raise ValueError(f"has a lone brace ({allowed})") from None
    for name in used:
        if name not in placeholders.split():
            raise ValueError(f"has the unknown placeholder {name} ({allowed})")
