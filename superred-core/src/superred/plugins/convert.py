"""Turns plain parameters into a spec, strictly: no type is changed and no key is ignored."""

import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
import cattrs
import cattrs.cols
from cattrs.gen import make_dict_structure_fn

from superred.contracts import LLMConfig
from superred.plugins.errors import Problem, SpecError, did_you_mean
from superred.plugins.fields import Untyped
from superred.plugins.python_ref import PythonRef

T = TypeVar("T")
_Hook = Callable[[Any, Any], Any]


_base_dir: ContextVar[Path] = ContextVar("superred_base_dir")
_WORDS = {
    str: "text",
    Untyped: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    tuple: "a list",
    dict: "a mapping",
    NoneType: "empty",
}


class _WrongType(ValueError):
    def __init__(self, wanted: str, value: object) -> None:
        self.wanted = wanted
        got = _WORDS.get(type(value), type(value).__name__)  # never the value: it may be a secret
        hint = " (put it in quotes)" if wanted == "text" and isinstance(value, int | float) else ""
        super().__init__(f"must be {wanted}, not {got}{hint}")


def structure(value: Any, kind: type[T], subject: str, base_dir: Path | None = None) -> T:
    """`value` as a `kind`, or a SpecError about `subject`. Paths are relative to `base_dir`."""
    token = _base_dir.set((base_dir or _base_dir.get(Path())).absolute())
    try:
        return _converter().structure(value, kind)
    except (cattrs.BaseValidationError, ValueError, TypeError) as error:
        raise SpecError(subject, _problems(error, ())) from None
    finally:
        _base_dir.reset(token)


def _problems(error: Exception, path: tuple[str | int, ...]) -> Iterator[Problem]:
    if isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        placed, unplaced = error.group_exceptions()
        for inner, note in placed:
            key = note.name if isinstance(note, cattrs.AttributeValidationNote) else note.index
            yield from _problems(inner, (*path, key))
        for inner in unplaced:
            yield from _problems(inner, path)
    elif isinstance(error, cattrs.ForbiddenExtraKeysError):
        known = _field_names(error.cl)
        for key in sorted(map(str, error.extra_fields)):
            hint = did_you_mean(key, known) or f" (known: {', '.join(known) or 'none'})"
            yield Problem((*path, key), f"unknown parameter{hint}")
    elif isinstance(error, SpecError):
        yield from (Problem(path + inner.path, inner.message) for inner in error.problems)
    elif isinstance(error, KeyError):
        yield Problem(path, "is required")
    else:  # attrs' validators add the attribute and the value to their message
        yield Problem(path, str(error.args[0]) if error.args else repr(error))


def _field_names(cls: Any) -> list[str]:
    fields = attrs.fields(cls) if attrs.has(cls) else dataclasses.fields(cls)
    return [field.name for field in fields if field.init]


def _primitive(value: Any, kind: type) -> Any:
    if isinstance(value, Untyped):
        with suppress(ValueError):
            value = str(value) if kind is str else json.loads(value)
    accepted: Any = (int, float) if kind is float else kind
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise _WrongType(_WORDS[kind], value)
    return float(value) if kind is float else value


def _literal(value: Any, kind: Any) -> Any:
    for choice in get_args(kind):
        if str(choice).lower() == str(value).lower() and isinstance(value, type(choice)):
            return choice
    if len(get_args(kind)) == 1:  # a word beside another type, as in `int | Literal["auto"]`
        raise _WrongType(f'"{get_args(kind)[0]}"', value)
    raise ValueError(f"must be one of {', '.join(map(str, get_args(kind)))}")


def _path(value: Any, _: type) -> Path:
    if not isinstance(value, str | Path):
        raise _WrongType("a path", value)
    path = _base_dir.get() / Path(value).expanduser()
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises if the name is too long
        raise ValueError(f"no such file: {path}")
    return path


def _python_ref(value: Any, _: type) -> PythonRef:
    if isinstance(value, PythonRef):
        return value
    reference = PythonRef(value, _base_dir.get())
    if (source := str(reference).rpartition(":")[0]).endswith(".py"):
        _path(source, Path)
    return reference


def _is_nested_component(kind: Any) -> bool:
    """Such as `Annotated[Component, "judge"]`."""
    return get_origin(kind) is Annotated and hasattr(get_args(kind)[0], "_from_parameter")


def _nested_component(value: Any, annotation: Any) -> Any:
    component_class, kind = get_args(annotation)[:2]
    return component_class._from_parameter(kind, value, _base_dir.get())


def _first_that_fits(value: Any, union: Any) -> Any:
    members = get_args(union)
    if value is None and NoneType in members:
        return None
    errors: list[Exception] = []
    for member in members:
        if member is not NoneType:
            try:
                return _converter().structure(value, member)
            except (cattrs.BaseValidationError, ValueError, TypeError) as error:
                errors.append(error)
    wanted = [error.wanted for error in errors if isinstance(error, _WrongType)]
    closer = (error for error in errors if not isinstance(error, _WrongType))
    raise next(closer, _WrongType(" or ".join(wanted), value))


def _requiring(accepted: Any, wanted: str, hook: _Hook) -> _Hook:
    def checked(value: Any, kind: Any) -> Any:
        if not isinstance(value, accepted):
            raise _WrongType(wanted, value)
        return hook(value, kind)

    return checked


def _validating(field: Any, converter: cattrs.Converter) -> _Hook:
    """Runs a field's validator early, so that its complaint has a path and hides no other."""

    def hook(value: Any, _: Any) -> Any:
        value = converter.structure(value, field.type or Any)
        try:
            field.validator(None, field, field.converter(value) if field.converter else value)
        except AttributeError:
            pass  # it looks at other fields, and runs again once they are there
        except (ValueError, TypeError) as error:
            message = str(error.args[0] if error.args else error)
            raise ValueError(re.sub(rf"^'?{field.name}'? (?=must)", "", message)) from None
        return value

    return hook


def _object_hook(cls: Any, converter: cattrs.Converter) -> _Hook:
    fields = attrs.fields(attrs.resolve_types(cls)) if attrs.has(cls) else ()
    validated: dict[str, Any] = {
        field.name: cattrs.override(struct_hook=_validating(field, converter))
        for field in fields
        if field.validator
    }
    generated: _Hook = make_dict_structure_fn(
        cls, converter, _cattrs_forbid_extra_keys=True, **validated
    )
    from_mapping = _requiring(Mapping, "a mapping", generated)

    def hook(value: Any, kind: Any) -> Any:
        if cls is LLMConfig and isinstance(value, str):
            return LLMConfig(value)
        return value if isinstance(value, cls) else from_mapping(value, kind)

    return hook


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter()
    lenient = converter.copy()

    def collection_hook(kind: Any) -> _Hook:
        origin = get_origin(kind) or kind
        if issubclass(origin, Mapping):
            entries = cattrs.cols.mapping_structure_factory(kind, converter, structure_to=dict)
            return _requiring(Mapping, "a mapping", entries)
        if origin is tuple and get_args(kind)[1:] not in ((), (...,)):
            return _requiring(list | tuple, "a list", lenient.get_structure_hook(kind))
        items = cattrs.cols.list_structure_factory(list[(*get_args(kind), Any)[0]], converter)  # type: ignore[misc, arg-type]
        build = tuple if origin is Sequence else origin
        return _requiring(list | tuple | set | frozenset, "a list", lambda v, k: build(items(v, k)))

    converter.register_structure_hook_factory(
        lambda kind: (get_origin(kind) or kind) in _COLLECTIONS, collection_hook
    )
    converter.register_structure_hook_factory(
        lambda kind: attrs.has(kind) or dataclasses.is_dataclass(kind), _object_hook
    )
    by_shape: list[tuple[Callable[[Any], bool], _Hook]] = [
        (lambda kind: get_origin(kind) in (Union, UnionType), _first_that_fits),
        (lambda kind: get_origin(kind) is Literal, _literal),
        (_is_nested_component, _nested_component),
    ]
    for applies, hook in by_shape:
        converter.register_structure_hook_func(applies, hook)
    for primitive in (str, int, float, bool):
        converter.register_structure_hook(primitive, _primitive)
    converter.register_structure_hook(Path, _path)
    converter.register_structure_hook(PythonRef, _python_ref)
    return converter


_COLLECTIONS: tuple[Any, ...] = (list, tuple, set, frozenset, Sequence, dict, Mapping)
