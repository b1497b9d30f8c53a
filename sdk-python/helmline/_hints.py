"""Type hints as JSON Schema, and JSON values as those types."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


class Shape(NamedTuple):
    schema: dict[str, Any]
    load: Callable[[Any], Any]
    """Raises ValueError for a value that does not fit."""


def unchecked(schema: Mapping[str, Any]) -> Shape:
    return Shape(dict(schema), lambda value: value)


def shape_of_type(hint: Any) -> Shape:
    builder = _Builder()
    return builder.with_definitions(builder.shape(hint))


def shape_of_parameters(function: Callable[..., Any]) -> Shape:
    builder = _Builder()
    return builder.with_definitions(builder.parameters(function, dict))


def to_json(value: Any) -> Any:
    """A `default` for json.dumps."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.value if isinstance(value, enum.Enum) else str(value)


class _Builder:
    def __init__(self) -> None:
        self._definitions: dict[str, Any] = {}

    def with_definitions(self, shape: Shape) -> Shape:
        """pydantic's references start at the root, however deep the model is."""
        return Shape({**shape.schema, "$defs": self._definitions}, shape.load) if self._definitions else shape

    def shape(self, hint: Any) -> Shape:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint is Any or hint is inspect.Parameter.empty:
            return unchecked({})
        if origin is Annotated:
            schema, load = self.shape(arguments[0])
            notes = " ".join(note for note in arguments[1:] if isinstance(note, str))
            return Shape(schema | {"description": notes} if notes else schema, load)
        # By name, because Python 3.10 has these only in typing_extensions.
        if getattr(origin, "_name", None) in ("Required", "NotRequired"):
            return self.shape(arguments[0])
        if origin in (typing.Union, types.UnionType):
            return _union([self.shape(choice) for choice in arguments])
        if origin is Literal:
            return _choice([(value, value) for value in arguments])
        if origin in (list, Sequence):
            return _array(self.shape(arguments[0] if arguments else Any))
        if origin in (dict, Mapping):
            return _mapping(self.shape(arguments[1] if arguments else Any))
        return self._class(type(None) if hint is None else hint)

    def parameters(self, function: Callable[..., Any], build: Callable[..., Any]) -> Shape:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        if any(parameter.kind is parameter.POSITIONAL_ONLY for parameter in parameters):
            raise TypeError(f"{function!r} has a parameter that cannot be passed by name")
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        fields = {each.name: self.shape(each.annotation) for each in named}
        return _object(fields, [each.name for each in named if each.default is each.empty], build)

    def _class(self, hint: Any) -> Shape:
        if hint in _SCALARS:
            return _scalar(hint)
        if hasattr(hint, "model_json_schema"):
            schema = hint.model_json_schema()
            self._definitions |= schema.pop("$defs", {})
            # A recursive model is a bare reference, which the agent would not take for an object.
            if "$ref" in schema:
                schema = self._definitions[schema["$ref"].rpartition("/")[2]]
            return Shape(schema, hint.model_validate)
        if isinstance(hint, enum.EnumMeta):
            members: Mapping[str, Any] = hint.__members__
            return _choice([(member.value, member) for member in members.values()])
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            hints = typing.get_type_hints(hint, include_extras=True)
            parameters = inspect.signature(hint).parameters
            required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
            return _object({name: self.shape(hints[name]) for name in parameters}, required, hint)
        if hasattr(hint, "__required_keys__"):
            hints = typing.get_type_hints(hint, include_extras=True)
            return _object({name: self.shape(field) for name, field in hints.items()}, _required(hint, hints), dict)
        raise TypeError(f"no JSON Schema is known for {hint!r}; use a pydantic model, or give the schema")


def _required(typed_dict: Any, hints: dict[str, Any]) -> list[str]:
    """`__required_keys__` alone misses a marker in a postponed annotation."""
    markers = {name: getattr(typing.get_origin(hint), "_name", None) for name, hint in hints.items()}
    return [
        name
        for name, marker in markers.items()
        if marker == "Required" or (marker != "NotRequired" and name in typed_dict.__required_keys__)
    ]


def _expect(value: Any, kind: type, name: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {name}, not {value!r:.80}")
    return value


def _scalar(kind: type) -> Shape:
    def load(value: Any) -> Any:
        # JSON does not tell 2 from 2.0.
        if kind in (int, float) and type(value) in (int, float) and kind(value) == value:
            return kind(value)
        return _expect(value, kind, _SCALARS[kind])

    return Shape({"type": _SCALARS[kind]}, load)


def _choice(pairs: list[tuple[Any, Any]]) -> Shape:
    allowed = [written for written, _ in pairs]

    def load(value: Any) -> Any:
        if value not in allowed:
            raise ValueError(f"expected one of {allowed}, not {value!r:.80}")
        return pairs[allowed.index(value)][1]

    return Shape({"enum": allowed}, load)


def _union(choices: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        reasons = []
        for choice in choices:
            try:
                return choice.load(value)
            except ValueError as error:
                reasons.append(str(error))
        raise ValueError("; or ".join(reasons))

    return Shape({"anyOf": [choice.schema for choice in choices]}, load)


def _array(item: Shape) -> Shape:
    schema = {"type": "array", "items": item.schema}
    return Shape(schema, lambda value: [item.load(each) for each in _expect(value, list, "array")])


def _mapping(item: Shape) -> Shape:
    schema = {"type": "object", "additionalProperties": item.schema}
    return Shape(schema, lambda value: {key: item.load(each) for key, each in _expect(value, dict, "object").items()})


def _object(fields: dict[str, Shape], required: list[str], build: Callable[..., Any]) -> Shape:
    def load_field(name: str, value: Any) -> Any:
        if name not in fields:
            raise ValueError(f"{name} is not expected")
        try:
            return fields[name].load(value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error

    def load(value: Any) -> Any:
        loaded = {name: load_field(name, each) for name, each in _expect(value, dict, "object").items()}
        if missing := [name for name in required if name not in loaded]:
            raise ValueError(f"missing {', '.join(missing)}")
        return build(**loaded)

    properties = {name: field.schema for name, field in fields.items()}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Shape(schema, load)
