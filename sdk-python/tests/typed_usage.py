"""What a user's type checker must see. mypy checks this file, and nothing runs it."""

from typing import Any

from pydantic import BaseModel
from typing_extensions import assert_type

import helmline
from helmline import sync, testing, wire


class Answer(BaseModel):
    value: int


async def asynchronous(client: helmline.Client) -> None:
    assert_type((await helmline.query("", output=Answer)).output, Answer)
    assert_type((await helmline.query("", output={"type": "string"})).output, Any)
    async with client.session(output=list[Answer]) as session:
        assert_type((await session.prompt("")).output, list[Answer])
        async for frame in session.prompt(""):
            if frame["type"] == "system" and frame["subtype"] == "init":
                assert_type(frame["tools"], list[str])
    helmline.query("", max_turns="many")  # type: ignore[arg-type]


def blocking() -> None:
    with testing.script("") as options, sync.Client(**options) as client, client.session(output=Answer) as session:
        assert_type(session.prompt("").result().output, Answer)
        assert_type(session.context_usage(), wire.ContextUsage)
        session.set_permission_mode("reckless")  # type: ignore[arg-type]
