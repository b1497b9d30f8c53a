#!/usr/bin/env python3
"""Writes helmline/wire.py from the protocol's schema. With --check, fails if that would change it.

General generators number the variants of a union and need typing_extensions at run time. This one names each variant
by its tag, so that a type checker narrows on `frame["type"]`.
"""

import json
import keyword
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

HERE = Path(__file__).resolve().parent
TARGET = HERE / "helmline/wire.py"
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
TYPE_NAMES = {"RoutedOutputFrame": "Frame", "ControlResponseOfControlReply": "Response", "AgentRequest": "Request"}
# `continue` is reserved, and the SDK's own `tools` are the host's functions.
KEYWORD_NAMES = {"continue": "continue_", "tools": "builtin_tools"}
# The SDK sets these from `cwd`, `can_use_tool` and `output`.
DERIVED_OPTIONS = {"workdir", "permission_prompt_tool", "json_schema"}

HEADER = '''\
# Generated from protocol/schema.json by generate_types.py. Do not edit.
# ruff: noqa: E501
# fmt: off
"""The protocol's types. At run time every value is a plain dict, list or scalar."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if sys.version_info >= (3, 11):
    from typing import NotRequired
elif TYPE_CHECKING:
    from typing_extensions import NotRequired
'''


class Module:
    """The types that have been asked for, and all that they refer to."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definitions = definitions
        self.seen: set[str] = set()
        self.objects: list[tuple[str, Schema]] = []
        self.aliases: list[str] = []

    def define(self, key: str) -> str:
        name = TYPE_NAMES.get(key, key)
        if key not in self.seen:
            self.seen.add(key)
            annotation = self.annotation(self.definitions[key], name)
            if annotation != name:
                self.aliases.append(f"{name}: TypeAlias = {annotation}")
        return name

    def annotation(self, schema: Schema | bool, name: str) -> str:
        """`name` is for the class that an object needs."""
        if isinstance(schema, bool):
            return "Any"
        if values := constants(schema):
            return f"Literal[{', '.join(map(json.dumps, values))}]"
        if "properties" in schema or "oneOf" in schema:
            variants = list(self.variants(schema))
            names = [name] if len(variants) == 1 else [prefix(variant) + name for variant in variants]
            self.objects += zip(names, variants, strict=True)
            return " | ".join(names)
        if "$ref" in schema:
            return self.define(referent(schema))
        if "anyOf" in schema:
            return " | ".join(self.annotation(choice, prefix(choice) + name) for choice in schema["anyOf"])
        match schema.get("type"):
            case None:
                return "Any"
            case list(kinds):
                return " | ".join(self.annotation(schema | {"type": kind}, name) for kind in kinds)
            case "array":
                return f"list[{self.annotation(schema.get('items', True), name)}]"
            case "object":
                return f"dict[str, {self.annotation(schema.get('additionalProperties') or True, name)}]"
            case kind:
                return SCALARS[kind]

    def variants(self, schema: Schema) -> Iterator[Schema]:
        """Flat objects, since a TypedDict cannot extend a union."""
        parts = [self.definitions[referent(schema)]] if "$ref" in schema else schema.get("oneOf", [])
        if not parts:
            yield schema
        for part in parts:
            for variant in self.variants(part):
                yield {
                    "description": variant.get("description") or schema.get("description"),
                    "properties": schema.get("properties", {}) | variant.get("properties", {}),
                    "required": schema.get("required", []) + variant.get("required", []),
                }

    def typed_dict(self, name: str, schema: Schema) -> str:
        properties = schema["properties"]
        fields = {key: self.annotation(value, name + pascal(key)) for key, value in properties.items()}
        fields |= {key: f"NotRequired[{fields[key]}]" for key in fields if key not in schema.get("required", [])}
        if any(keyword.iskeyword(key) or not key.isidentifier() for key in fields):
            entries = "".join(f"    {key!r}: {annotation!r},\n" for key, annotation in fields.items())
            return f"{name} = TypedDict({name!r}, {{\n{entries}}})\n"
        body = "".join(f"    {key}: {annotation}\n{docstring(properties[key])}" for key, annotation in fields.items())
        return f"class {name}(TypedDict):\n{docstring(schema)}{body}"

    def render(self) -> str:
        # The list grows as its classes name others.
        classes = [self.typed_dict(name, schema) for name, schema in self.objects]
        return "\n\n".join([HEADER, *classes, "\n".join(self.aliases)]) + "\n"


def referent(schema: Schema) -> str:
    return str(schema["$ref"]).removeprefix("#/$defs/")


def constants(schema: Schema) -> list[str]:
    if "const" in schema:
        return [schema["const"]]
    return schema.get("enum") or [value for choice in schema.get("oneOf", []) for value in constants(choice)]


def prefix(variant: Schema) -> str:
    """A variant's tags, or else its first field."""
    properties = variant.get("properties", {})
    tags = [value["const"] for value in properties.values() if isinstance(value, dict) and "const" in value]
    return "".join(map(pascal, tags or list(properties)[:1]))


def pascal(name: str) -> str:
    return re.sub(r"(?:^|_)(.)", lambda match: match[1].upper(), name)


def docstring(schema: Schema | bool) -> str:
    text = isinstance(schema, dict) and schema.get("description")
    return f'    """{json.dumps(" ".join(text.split()))[1:-1]}"""\n' if text else ""


def generate(schema: Schema) -> str:
    module = Module(schema["$defs"])
    for key, root in schema["properties"].items():
        # The SDK writes the input frames itself, so no user needs their types.
        if key != "input":
            module.annotation(root, pascal(key))
    options = schema["$defs"]["Options"]["properties"]
    keywords = {KEYWORD_NAMES.get(key, key): value for key, value in options.items() if key not in DERIVED_OPTIONS}
    module.annotation({"description": "The agent's options, as keywords.", "properties": keywords}, "AgentOptions")
    return module.render()


if __name__ == "__main__":
    source = generate(json.loads((HERE.parent / "protocol/schema.json").read_text()))
    if sys.argv[1:] != ["--check"]:
        TARGET.write_text(source)
    elif TARGET.read_text() != source:
        sys.exit("helmline/wire.py is out of date; run sdk-python/generate_types.py")
