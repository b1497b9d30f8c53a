"""A child process: its lines, its CPU time and its memory."""

import json
import os
import resource
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from .samples import Cost, now_ms, require
from .scratch import Scratch

Json = dict[str, Any]
Command = Sequence[str | Path]
PATIENCE_SECONDS = 120


class Lines:
    """Reads lines of JSON, and parses only those that are asked for, so that the reader is never the slow side."""

    def __init__(self, descriptor: int, delta_mark: bytes) -> None:
        self.descriptor, self.delta_mark = descriptor, delta_mark
        self.deltas = 0
        self.buffer = bytearray()
        self.readable = select.poll()
        self.readable.register(descriptor, select.POLLIN)

    def next_with(self, needle: bytes) -> Json:
        while True:
            found = self.buffer.find(needle)
            if found < 0 or (end := self.buffer.find(b"\n", found)) < 0:
                self._drop(self.buffer.rfind(b"\n") + 1)
                self._fill(needle)
                continue
            start = self.buffer.index(b"{", self.buffer.rfind(b"\n", 0, found) + 1)
            frame: Json = json.loads(self.buffer[start:end])
            self._drop(end + 1)
            return frame

    def _drop(self, size: int) -> None:
        self.deltas += self.buffer.count(self.delta_mark, 0, size)
        del self.buffer[:size]

    def _fill(self, needle: bytes) -> None:
        require(self.readable.poll(PATIENCE_SECONDS * 1000), f"no line with {needle!r} came in time")
        data = os.read(self.descriptor, 1 << 16)
        require(data, f"the output ended before a line with {needle!r}")
        self.buffer += data


def cpu_ms(pid: int) -> float:
    """The clock that clock_getcpuclockid(3) gives. Unlike /proc it counts nanoseconds, and threads that have ended."""
    return time.clock_gettime(~pid << 3 | 2) * 1e3


class Process:
    delta_mark = b'"text_delta"'

    def __init__(self, place: Scratch, command: Command, env: dict[str, str]) -> None:
        self.place = place
        stdin, self.stdin = os.pipe()
        self.stdout, stdout = os.pipe()
        with open(place.root / "stderr", "wb") as stderr:
            self.started = now_ms()
            self.child = subprocess.Popen(
                command, cwd=place.work, env=place.env | env, stdin=stdin, stdout=stdout, stderr=stderr
            )
        os.close(stdin)
        os.close(stdout)
        self.lines = Lines(self.stdout, self.delta_mark)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.child.wait()
        os.close(self.stdin)
        os.close(self.stdout)
        if error and (stderr := (self.place.root / "stderr").read_text(errors="replace")):
            error.add_note(f"stderr: {stderr[-500:]}")

    def send(self, frame: Json) -> None:
        rest = memoryview(json.dumps(frame).encode() + b"\n")
        while rest:
            rest = rest[os.write(self.stdin, rest) :]

    def age_ms(self) -> float:
        return now_ms() - self.started

    def family(self) -> list[int]:
        """Its id, and those of its descendants."""
        pids = [self.child.pid]
        for pid in pids:
            with suppress(OSError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    with suppress(OSError):
                        pids += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
        return pids

    def memory_mb(self, field: str = "VmRSS") -> float:
        """Of the whole family. RssAnon is the private part, and VmHWM the peak."""
        kibibytes = 0
        for pid in self.family():
            with suppress(OSError, IndexError):
                kibibytes += int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])
        return kibibytes * 1024 / 1e6


def run_to_end(place: Scratch, command: Command, env: dict[str, str]) -> tuple[Cost, bytes]:
    """From spawn to exit. Also gives its stdout."""
    before, started = _ended_children_cpu_ms(), now_ms()
    # With a timeout, `subprocess` would poll for the exit, in sleeps that are longer than the run.
    with subprocess.Popen(
        command, cwd=place.work, env=place.env | env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout
        output = bytearray()
        while select.select([child.stdout], [], [], PATIENCE_SECONDS)[0]:
            if not (data := os.read(child.stdout.fileno(), 1 << 16)):
                break
            output += data
        else:
            child.kill()
    cost = Cost(now_ms() - started, _ended_children_cpu_ms() - before)
    require(child.returncode == 0, f"{command[0]} exited with {child.returncode}: {bytes(output[-300:])!r}")
    return cost, bytes(output)


def _ended_children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e3
