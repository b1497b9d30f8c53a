#!/usr/bin/env python3
"""Measures `helmline server` with many agents streaming at once, and the time that `call` adds to the model's.

The model is a scripted server on loopback. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import contextlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

TOKEN = "token-for-the-load-test"
MEMORY_TARGET_MB = 150
CALL_TARGET_MS = 15
PATIENCE_SECONDS = 120
DELTA = "some words "


def event(kind: str, **fields: Any) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


async def read_head(reader: asyncio.StreamReader) -> tuple[str, dict[str, str]]:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().lower().split("\r\n")
    return first, dict(line.split(": ", 1) for line in lines)


class Model:
    """Speaks the Messages API. A reply pauses after its first delta until `released` is set."""

    def __init__(self, deltas: int, pause: float) -> None:
        self.deltas, self.pause = deltas, pause
        self.released = asyncio.Event()
        self.seconds: list[float] = []

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            _, headers = await read_head(reader)
            await reader.readexactly(int(headers["content-length"]))
            started = time.perf_counter()
            usage = {"input_tokens": 100, "output_tokens": 1}
            delta = event("content_block_delta", index=0, delta={"type": "text_delta", "text": DELTA})
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
                + event("message_start", message={"id": "msg_1", "role": "assistant", "content": [], "usage": usage})
                + event("content_block_start", index=0, content_block={"type": "text", "text": ""})
                + delta
            )
            await self.released.wait()
            for _ in range(self.deltas - 1):
                await asyncio.sleep(self.pause)
                writer.write(delta)
            ending = (
                event("content_block_stop", index=0)
                + event("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": self.deltas})
                + event("message_stop")
            )
            self.seconds.append(time.perf_counter() - started)
            writer.write(ending)
            await writer.drain()


@contextlib.asynccontextmanager
async def bench(model: Model) -> AsyncIterator[dict[str, Any]]:
    """How to start a process that has a scratch home and workspace, and knows only this model."""
    server = await asyncio.start_server(model.serve, "127.0.0.1", 0, backlog=4096)
    with contextlib.closing(server), tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as work:
        env = {
            "HOME": home,
            "ANTHROPIC_API_KEY": "sk-scripted-0123456789",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}",
            "HELMLINE_MODEL": "claude-sonnet-4-6",
            "HELMLINE_MAX_RETRIES": "0",
            "HELMLINE_SERVER_TOKEN": TOKEN,
        }
        yield {"cwd": work, "env": env, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}


async def stream_call(port: int, name: str) -> AsyncIterator[dict[str, Any]]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with contextlib.closing(writer):
        body = json.dumps({"name": name, "message": "Say something.", "stream": True})
        head = f"POST /call HTTP/1.0\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {len(body)}\r\n\r\n"
        writer.write((head + body).encode())
        status, _ = await read_head(reader)
        if " 200 " not in status:
            raise RuntimeError(f"{status}: {await reader.read()!r}")
        async for line in reader:
            if line.startswith(b"data: "):
                yield json.loads(line.removeprefix(b"data: "))


async def load(binary: Path, sessions: int, deltas: int) -> bool:
    model = Model(deltas, pause=0.02)
    streaming: set[str] = set()

    async def converse(port: int, name: str) -> None:
        streamed, last = "", {}
        try:
            async for last in stream_call(port, name):
                if last.get("event", {}).get("type") == "content_block_delta":
                    streamed += last["event"]["delta"]["text"]
                    streaming.add(name)
                    if len(streaming) == sessions:
                        model.released.set()
        finally:
            # After a failure, the others must not wait for this one.
            model.released.set()
        if not last.get("success") or not streamed == last["response"]["content"][0]["text"] == DELTA * deltas:
            raise RuntimeError(last.get("error", "the answer is not whole"))

    async with bench(model) as setting:
        flags = ["server", "--port", "0", "--max-sessions", str(sessions)]
        with subprocess.Popen([binary, *flags], **setting) as server:
            try:
                assert server.stdout
                port = int(json.loads(server.stdout.readline())["url"].rsplit(":", 1)[1])
                started = time.perf_counter()
                calls = [asyncio.wait_for(converse(port, f"agent-{n}"), PATIENCE_SECONDS) for n in range(sessions)]
                errors = Counter(repr(error) for error in await asyncio.gather(*calls, return_exceptions=True) if error)
                seconds = time.perf_counter() - started
                status = Path(f"/proc/{server.pid}/status").read_text()
            finally:
                server.terminate()
    peak_mb = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print(f"server: {sessions} sessions streaming at once, {deltas} deltas each, in {seconds:.1f} s")
    print(f"  errors       {errors.total()} (target: none)")
    for error, count in errors.most_common(3):
        print(f"    {count} x {error}")
    print(f"  peak memory  {peak_mb:.0f} MB (target: under {MEMORY_TARGET_MB})")
    return not errors and peak_mb < MEMORY_TARGET_MB


async def call_time(binary: Path, calls: int) -> bool:
    model = Model(deltas=1, pause=0)
    model.released.set()

    def timed_call(setting: dict[str, Any]) -> float:
        started = time.perf_counter()
        subprocess.run([binary, "call", "agent", "Say something."], check=True, **setting)
        return time.perf_counter() - started

    async with bench(model) as setting:
        totals = [await asyncio.to_thread(timed_call, setting) for _ in range(calls + 1)]
    # The first call makes the agent.
    added_ms = [1000 * (total - spent) for total, spent in zip(totals, model.seconds, strict=True)][1:]
    median = statistics.median(added_ms)
    print(f"call: {calls} times on an existing agent, from spawn to exit, less the model's time")
    print(f"  median       {median:.1f} ms (target: under {CALL_TARGET_MS}); slowest {max(added_ms):.1f} ms")
    return median < CALL_TARGET_MS


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--sessions", type=int, default=500)
    parser.add_argument("--deltas", type=int, default=100, help="in each reply, 20 ms apart")
    parser.add_argument("--calls", type=int, default=50)
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    binary = arguments.binary.resolve()
    met = [await load(binary, arguments.sessions, arguments.deltas), await call_time(binary, arguments.calls)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
