"""The child process, as lines in and lines out."""

from __future__ import annotations

import asyncio
import contextlib
import os
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping

from ._errors import BinaryNotFoundError

_ARGUMENTS = ["--input-format", "stream-json", "--output-format", "stream-json"]
_READ_BYTES = 1 << 16
_STDERR_BYTES = 8 << 10


class Process:
    """Starts and writes without awaiting, so that frames leave in the order of the calls that made them."""

    def __init__(self, binary: str, env: Mapping[str, str], on_line: Callable[[bytes], None]) -> None:
        self._loop = asyncio.get_running_loop()
        pipe = subprocess.PIPE
        try:
            # A session of its own keeps Ctrl-C, and a notebook's stop button, for the host to handle.
            self._child = subprocess.Popen(
                [binary, *_ARGUMENTS], stdin=pipe, stdout=pipe, stderr=pipe, env=env, bufsize=0, start_new_session=True
            )
        except OSError as error:
            if error.filename is None:
                raise
            raise BinaryNotFoundError(f"cannot run {binary}: {error.strerror}") from error
        self._pipes = [pipe for pipe in (self._child.stdin, self._child.stdout, self._child.stderr) if pipe]
        self._stdin, self._stdout, self._stderr = (pipe.fileno() for pipe in self._pipes)
        self._on_line = on_line
        self._unsent: deque[memoryview] = deque()
        self._partial_line: list[bytes] = []
        self._stderr_tail = b""
        self._exited = asyncio.Event()
        for descriptor in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(descriptor, False)
        self._loop.add_reader(self._stdout, self._read_stdout)
        self._loop.add_reader(self._stderr, self._read_stderr)
        threading.Thread(target=self._reap, name="helmline-reaper", daemon=True).start()

    def write(self, line: bytes) -> None:
        self._unsent.append(memoryview(line))
        if len(self._unsent) == 1:
            self._flush()

    def kill(self) -> None:
        self._child.kill()

    async def wait(self) -> tuple[int, str]:
        """The exit code and the end of stderr, once every line has been delivered."""
        await self._exited.wait()
        while self._read_stdout() or self._read_stderr():
            pass
        return self._child.returncode, self._stderr_tail.decode(errors="replace")

    def close_pipes(self) -> None:
        """If the agent still runs, this stops it."""
        self._loop.remove_writer(self._stdin)
        self._loop.remove_reader(self._stdout)
        self._loop.remove_reader(self._stderr)
        for pipe in self._pipes:
            pipe.close()

    def _reap(self) -> None:
        self._child.wait()
        with contextlib.suppress(RuntimeError):  # The loop may have closed.
            self._loop.call_soon_threadsafe(self._exited.set)

    def _flush(self) -> None:
        try:
            while self._unsent:
                written = os.write(self._stdin, self._unsent[0])
                if rest := self._unsent.popleft()[written:]:
                    self._unsent.appendleft(rest)
        except BlockingIOError:
            self._loop.add_writer(self._stdin, self._flush)
            return
        except BrokenPipeError:  # Its exit is about to be reported.
            self._unsent.clear()
        self._loop.remove_writer(self._stdin)

    def _read(self, descriptor: int) -> bytes:
        try:
            data = os.read(descriptor, _READ_BYTES)
        except BlockingIOError:
            return b""
        if not data:
            self._loop.remove_reader(descriptor)
        return data

    def _read_stdout(self) -> bool:
        data = self._read(self._stdout)
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0] = b"".join([*self._partial_line, lines[0]])
            self._partial_line.clear()
        self._partial_line.append(rest)
        for line in lines:
            self._on_line(line)
        return bool(data)

    def _read_stderr(self) -> bool:
        data = self._read(self._stderr)
        self._stderr_tail = (self._stderr_tail + data)[-_STDERR_BYTES:]
        return bool(data)
