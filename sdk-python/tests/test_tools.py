from __future__ import annotations

import asyncio
import enum
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, field_validator
from support import fails, tool_results
from typing_extensions import NotRequired, TypedDict

from helmline import Client, ToolResult, TurnError, query, tool
from helmline.testing import call_tool, output

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


@dataclass
class Item:
    size: Size
    tags: list[str] = field(default_factory=list)


class Extras(TypedDict):
    gift: bool
    note: NotRequired[str]


class City(BaseModel):
    name: str

    @field_validator("name")
    @classmethod
    def exists(cls, name):
        if name == "Atlantis":
            raise ValueError("it sank")
        return name


class Address(BaseModel):
    city: City


def add(a: int, b: Annotated[float, "The second"] = 1) -> float:
    """Adds."""
    return a + b


def order(
    items: list[Item], to: Address | None, extras: Extras, speed: Literal["slow", "fast"], counts: dict[str, int]
):
    return [items[0].size.name, to.city.name, extras, speed, counts, items[0], to]


def closed(properties, required):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def test_a_schema_comes_from_the_hints():
    adder = tool(add)
    assert (adder.name, adder.description, adder(1, 2)) == ("add", "Adds.", 3)
    assert adder.input_schema == closed(
        {"a": {"type": "integer"}, "b": {"type": "number", "description": "The second"}}, ["a"]
    )
    schema = tool(order).input_schema
    item = closed({"size": {"enum": ["s", "l"]}, "tags": {"type": "array", "items": {"type": "string"}}}, ["size"])
    assert schema["properties"]["items"] == {"type": "array", "items": item}
    assert schema["properties"]["extras"] == closed({"gift": {"type": "boolean"}, "note": {"type": "string"}}, ["gift"])
    assert list(schema["$defs"]) == ["City"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [({}, "missing a"), ({"a": True}, "a: expected integer"), ({"a": 1.5}, "a: expected"), ({"a": 1, "c": 1}, "c is")],
)
def test_arguments_are_checked(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        tool(add).load_arguments(arguments)


async def test_what_cannot_be_a_tool_is_refused():
    def opaque(lock: asyncio.Lock): ...

    with pytest.raises(TypeError, match="Lock"):
        tool(opaque)
    with pytest.raises(TypeError, match="need_approval"):
        tool(add, need_approval=True)
    with pytest.raises(ValueError, match="name="):
        tool(lambda: 1)
    with pytest.raises(ValueError, match="two tools"):
        await query("Hi", tools=[add, add])


async def test_tools_run_unasked_with_typed_arguments(script):
    arguments = {"items": [{"size": "l"}], "to": {"city": {"name": "Oslo"}}, "extras": {"gift": True}}
    options = script(call_tool(add, a=2), call_tool(order, speed="fast", counts={"x": 2.0}, **arguments), "Done.")
    ordered = (
        '["LARGE", "Oslo", {"gift": true}, "fast", {"x": 2}, {"size": "l", "tags": []}, {"city": {"name": "Oslo"}}]'
    )
    assert await tool_results(query("Go", tools=[add, order], **options)) == [("3", False), (ordered, False)]


async def test_a_method_a_given_schema_and_content_blocks(script):
    class Camera:
        label = "front"

        @tool(input_schema={"type": "object"})
        async def snap(self, **settings):
            image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
            return ToolResult([{"type": "text", "text": f"{self.label} {settings}"}, image])

    turn = query("Go", tools=[Camera().snap], **script(call_tool(Camera.snap, zoom=2), "Done."))
    assert await tool_results(turn) == [("front {'zoom': 2}<image>", False)]


async def test_a_tool_that_raises_gives_an_error_result(script):
    def fetch():
        raise KeyError("gone")

    turn = query("Go", tools=[fetch], **script(call_tool(fetch), "Done."))
    assert await tool_results(turn) == [("KeyError: 'gone'", True)]


async def test_a_tool_can_need_approval(script):
    result = await query("Go", tools=[tool(add, needs_approval=True)], **script(call_tool(add, a=1), "Done."))
    assert [denial["tool_name"] for denial in result.denials] == ["mcp__app__add"]


async def test_read_only_tools_run_side_by_side(script):
    arrived, both = [], asyncio.Event()

    @tool(read_only=True)
    async def meet(name: str):
        arrived.append(name)
        if len(arrived) == 2:
            both.set()
        await both.wait()
        return name

    calls = {"tools": call_tool(meet, name="a")["tools"] + call_tool(meet, name="b")["tools"]}
    assert await tool_results(query("Go", tools=[meet], **script(calls, "Done."))) == [("a", False), ("b", False)]


async def test_an_interrupt_cancels_a_tool(script):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def hang():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async with Client(**script(call_tool(hang))) as client, client.session(tools=[hang]) as session:
        turn = session.prompt("Go")
        await started.wait()
        await session.interrupt()
        await cancelled.wait()
        with fails(TurnError, "interrupted"):
            await turn


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Address, Address(city=City(name="Oslo"))),
        (list[Address], [Address(city=City(name="Oslo"))]),
        (Item, Item(Size.SMALL, ["new"])),
        (bool, False),
        ({"type": "array", "items": {"type": "integer"}}, [1, 2]),
    ],
)
async def test_output_is_typed_and_a_wrong_value_is_retried(script, kind, value):
    result = await query("Go", output=kind, **script(output("wrong"), output(value), "Done."))
    assert result.output == value


async def test_no_valid_output_is_a_failure(script):
    with fails(TurnError, "invalid_output"):
        await query("Go", output=City, **script(*["I would rather not."] * 10))
    with fails(TurnError, "invalid_output") as caught:
        await query("Go", output=City, **script(output({"name": "Atlantis"}), "Done."))
    assert "it sank" in str(caught.value)
    assert caught.value.result.frame["structured_output"] == {"name": "Atlantis"}


async def test_a_recursive_model_can_be_the_output(script):
    class Tree(BaseModel):
        branches: list[Tree]

    tree = Tree(branches=[Tree(branches=[])])
    assert (await query("Draw", output=Tree, **script(output(tree)))).output == tree
