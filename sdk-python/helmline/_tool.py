"""Functions as tools for the model."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, ParamSpec, TypedDict, TypeVar, overload

from ._hints import shape_of_parameters, unchecked

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")


class ToolSettings(TypedDict, total=False):
    name: str
    """By default, the function's."""
    description: str
    """By default, the function's docstring."""
    input_schema: Mapping[str, Any]
    """In place of the type hints. The arguments then arrive unchecked."""
    read_only: bool
    """Lets its calls run side by side."""
    needs_approval: bool
    """Leaves each call to the permission rules and `can_use_tool`."""


class ToolResult(NamedTuple):
    """For a tool that answers with MCP content blocks, such as images."""

    content: Sequence[Mapping[str, Any]]
    is_error: bool = False


class Tool(Generic[P, R]):
    """A function with what the model is told about it. It can still be called as the function."""

    def __init__(self, function: Callable[P, R], **settings: Unpack[ToolSettings]) -> None:
        if unknown := settings.keys() - ToolSettings.__optional_keys__:
            raise TypeError(f"unknown tool settings: {', '.join(sorted(unknown))}")
        self._settings = settings
        self.function = function
        self.name = settings.get("name") or getattr(function, "__name__", "")
        if not re.fullmatch(r"[A-Za-z0-9_-]+", self.name):
            raise ValueError(f"{self.name!r} cannot name a tool; use tool(function, name=...)")
        self.description = settings.get("description") or inspect.getdoc(function) or ""
        schema = settings.get("input_schema")
        self.input_schema, self.load_arguments = shape_of_parameters(function) if schema is None else unchecked(schema)
        self.read_only = settings.get("read_only", False)
        self.needs_approval = settings.get("needs_approval", False)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """Binds a decorated method."""
        if instance is None:
            return self
        return Tool(self.function.__get__(instance, owner), **self._settings)


@overload
def tool(function: Callable[P, R], /, **settings: Unpack[ToolSettings]) -> Tool[P, R]: ...
@overload
def tool(**settings: Unpack[ToolSettings]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **settings: Unpack[ToolSettings]) -> Any:
    """Gives a tool settings, as a call or a decorator. A function that needs none can go in `tools` as it is."""
    return functools.partial(Tool, **settings) if function is None else Tool(function, **settings)
