"""Gives the model a function of ours, logs its calls with a hook, and gets a typed answer."""

import asyncio
from typing import Annotated, Literal

import helmline
from helmline import wire
from pydantic import BaseModel

TICKETS = {7: "Since the last release, parse('1h') returns 360."}


class Triage(BaseModel):
    severity: Literal["low", "high"]
    file: str


@helmline.tool(read_only=True)
def read_ticket(number: Annotated[int, "As shown in the tracker"]) -> str:
    """The text of a support ticket."""
    return TICKETS[number]


def log_call(event: wire.HookInput) -> None:
    print("calling", event["tool_name"])


async def main() -> None:
    result = await helmline.query(
        "Triage ticket 7.", tools=[read_ticket], hooks={"PreToolUse": [log_call]}, output=Triage
    )
    print(f"{result.output.severity}: {result.output.file}")


asyncio.run(main())
