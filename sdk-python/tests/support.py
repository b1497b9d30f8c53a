import asyncio
import contextlib
import os
from pathlib import Path

import pytest

from helmline.testing import call_tool

WRITE = call_tool("Write", file_path="note.txt", content="hello")


class Gate:
    """A permission callback that holds a turn at a known point."""

    def __init__(self):
        self.reached, self.opened, self.cancelled = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def ask(self, _request):
        self.reached.set()
        try:
            return await self.opened.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise


@contextlib.contextmanager
def fails(kind, code):
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.code == code


def children():
    """The ids of this process's children, zombies included."""
    found = set()
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{os.getpid()}\n" in status.read_text():
                found.add(int(status.parent.name))
    return found


async def tool_results(turn):
    """Each as its text, and whether it is an error."""
    blocks = [block async for frame in turn if frame["type"] == "user" for block in frame["message"]["content"]]
    return [(text_of(block["content"]), block["is_error"]) for block in blocks if block["type"] == "tool_result"]


def text_of(content):
    return (
        content if isinstance(content, str) else "".join(block.get("text", f"<{block['type']}>") for block in content)
    )


def wrapper(folder, body):
    """A binary that is this shell script."""
    path = folder / "wrapper"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
