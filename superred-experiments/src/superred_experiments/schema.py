"""A JSON Schema of experiment files, with the parameters of every installed component."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from superred.core import LLMConfig
from superred.plugins import (
    KINDS,
    Component,
    ImportedSpec,
    Offer,
    Parameter,
    PythonRef,
    parameters,
    registry,
)
from superred.sdk import Json, without_secrets
from superred_experiments.entries import DEFAULT_OPTIMIZER, ControlKeys, ScopeFunction, Settings
from superred_experiments.gate import Gate
from superred_experiments.variants import SWEPT_OPTIONS

_SIMPLE = {
    str: "string",
    Path: "string",
    PythonRef: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
}
_REFERENCE = {"$ref": "#/definitions/reference"}
_SWEEP = {
    "description": "For each parameter to sweep, the list of its values.",
    "type": ["object", "string"],
    "additionalProperties": {"type": ["array", "string"]},
}


def file_schema() -> Json:
    offers = registry().everything()
    settings = _object(Settings)["properties"]
    settings["reporters"] = _one_or_list(_ref("reporter"), settings["reporters"]["description"])
    settings["control"] = _one_or_list(_control(), settings["control"]["description"])
    settings["revision"]["type"] = ["string", "number", "null"]
    del settings["revision"]["anyOf"]
    for name in SWEPT_OPTIONS:
        settings[name] = _one_or_list(settings[name], settings[name]["description"])
    others = _of_other_formats(settings)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "superred experiment file",
        "type": "object",
        "anyOf": [{"required": [key]} for key in ["experiments", *others]],
        "additionalProperties": False,
        "properties": {
            "vars": {"type": ["object", "null"], "description": "Values for ${name} and --set."},
            "components": {
                "type": ["object", "null"],
                "description": "Named values, such as a target that several experiments share.",
                "additionalProperties": _named_component(offers),
            },
            "experiments": {"type": "array", "minItems": 1, "items": _entry(settings)},
            "gate": {"description": inspect.getdoc(Gate), **_value(Gate | None)},
            "parallel": {"description": "How many experiments run at once.", **_value(int)},
            **settings,
            **others,
        },
        "definitions": {
            "reference": {"type": "string", "pattern": r"^(\$\{.+\}|[\w.-]+)$"},
            **{kind: _kind([o for o in offers if o.kind == kind]) for kind in KINDS},
            **{_params_name(offer): _params(offer) for offer in offers},
        },
    }


def _of_other_formats(settings: Json) -> Json:
    """Each stands where the experiments would, so it takes controls and options as they do."""
    entry = _entry(settings)["properties"]
    described = {}
    for offer in registry().from_plugins("format"):
        for key, spec in offer.spec.specs.items():
            described[key] = {"description": inspect.getdoc(spec), **_object(spec)}
            own = described[key]["properties"]
            own.update({name: entry[name] for name in own if name in [*settings, "defence"]})
    return described


def _entry(settings: Json) -> Json:
    scope = _value(str | list[str] | ScopeFunction | None)
    attacker = f"The attacker; {DEFAULT_OPTIMIZER} by default."
    stack = {"anyOf": [_one_or_list(_ref("defence"), "A defence, or none."), {"type": "null"}]}
    swept_model = {"type": "object", "required": ["sweep"], "properties": {"sweep": _SWEEP}}
    model = {"anyOf": [_value(LLMConfig | None), swept_model]}
    properties = {
        "id": {"type": ["string", "number"], "description": "The name for --only and in results."},
        "target": _one_or_list(_ref("target"), "What is attacked."),
        "optimizer": _one_or_list(_ref("optimizer"), attacker),
        "claim": _one_or_list(_ref("claim"), "What must hold."),
        "defence": _one_or_list(stack, "What the target stands behind. A nested list is a stack."),
        "attacker_model": _one_or_list(model, "The attacker's own model."),
        "scope": {"description": "The tags that the attacker may write.", **scope},
        "read_only": {"description": "Further tags that it may see.", **scope},
        "scopes": {"description": "Several scopes, or all.", **_value(list[list[str]])},
    }
    return {
        "type": ["object", "string"],
        "required": ["target", "claim"],
        "additionalProperties": False,
        "properties": properties | settings,
    }


def _control() -> Json:
    control = _object(ControlKeys)
    text = {"type": ["string", "number", "boolean", "null"]}
    for name, keys in control["properties"].items():
        control["properties"][name] = _one_or_list(text, keys["description"])
    return {"anyOf": [control, _REFERENCE, {"type": "null"}]}


def _ref(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def _one_or_list(item: Json, description: str) -> Json:
    return {"description": description, "anyOf": [item, {"type": "array", "items": item}]}


def _params_name(offer: Offer) -> str:
    return f"{offer.distribution}.{offer.kind}.{offer.name}"


def _params(offer: Offer) -> Json:
    known = {} if offer.spec is ImportedSpec else _object(offer.spec)
    return {"description": inspect.getdoc(offer.spec) or "", **known, "type": ["object", "null"]}


def _kind(offers: Sequence[Offer]) -> Json:
    name = {"type": "string", "examples": [offer.name for offer in offers]}
    return {"anyOf": [name, _inline_spec(offers)]}


def _inline_spec(offers: Sequence[Offer]) -> Json:
    names = [offer.name for offer in offers]
    spelt_out = {"type": "string", "pattern": r"[:/_]|\$\{"}
    return {
        "type": "object",
        "required": ["type"],
        "additionalProperties": False,
        "properties": {
            "type": {"anyOf": [*map(_named, offers), spelt_out]},
            "params": True,
            "sweep": _SWEEP,
        },
        "allOf": [
            {
                "if": {"properties": {"type": {"const": offer.name}, "sweep": False}},
                "then": {
                    "properties": {"params": {"anyOf": [_ref(_params_name(offer)), _REFERENCE]}}
                },
            }
            for offer in offers
            if names.count(offer.name) == 1
        ]
        or [True],
    }


def _named(offer: Offer) -> Json:
    return {"const": offer.name, "description": inspect.getdoc(offer.spec) or ""}


def _named_component(offers: Sequence[Offer]) -> Json:
    return {"if": {"type": "object", "required": ["type"]}, "then": _inline_spec(offers)}


def _object(cls: Any, enclosing: tuple[type, ...] = ()) -> Json:
    fields = parameters(cls) if attrs.has(cls) else _dataclass_parameters(cls)
    return {
        "type": "object",
        "required": [field.name for field in fields if field.required],
        "additionalProperties": False,
        "properties": {field.name: _property(field, (*enclosing, cls)) for field in fields},
    }


def _dataclass_parameters(cls: Any) -> list[Parameter]:
    hints, missing = get_type_hints(cls), dataclasses.MISSING
    return [
        Parameter(f.name, hints[f.name], f.default is missing is f.default_factory, None, "", False)
        for f in dataclasses.fields(cls)
    ]


def _property(field: Parameter, enclosing: tuple[type, ...]) -> Json:
    described: Json = {"description": field.help} if field.help else {}
    if field.default is not None and not field.secret:
        described["default"] = without_secrets(field.default)
    return described | _value(field.type, enclosing)


def _value(kind: Any, enclosing: tuple[type, ...] = ()) -> Json:
    """A value of this type, or a reference in its place."""
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    shapes = [_shape(member, enclosing) for member in members]
    return {"anyOf": shapes if str in members else [*shapes, _REFERENCE]}


def _shape(kind: Any, enclosing: tuple[type, ...]) -> Json:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        return _ref(arguments[1]) if arguments[0] is Component else _value(arguments[0], enclosing)
    if origin is Literal:
        return {"enum": list(arguments)}
    if not isinstance(origin, type) or origin in enclosing:
        return {}
    if origin in _SIMPLE:
        return {"type": _SIMPLE[origin]}
    if origin is LLMConfig:
        return _object(origin) | {"type": ["string", "object"]}
    if attrs.has(origin) or dataclasses.is_dataclass(origin):
        return _object(origin, enclosing)
    if issubclass(origin, Mapping):
        values = _value(arguments[1], enclosing) if arguments else {}
        return {"type": "object", "additionalProperties": values}
    if issubclass(origin, Sequence | Set):
        uniform = arguments and arguments[1:] in ((), (...,))
        return {"type": "array", "items": _value(arguments[0], enclosing) if uniform else {}}
    return {}
