"""The replies to one prompt, and the record of how they were asked for."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..samples import Cost, now_ms, require
from .replies import APIS, Call, Reply, Say

TAG_START = b"(bench "
TAG_BYTES = len(TAG_START) + 9
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"
_numbers = itertools.count()


class Exchange(NamedTuple):
    received_ms: float
    answered_ms: float
    agent_cpu_ms: float


def encode(api: str, reply: Reply) -> list[bytes]:
    """The writes of a whole HTTP response: one, unless the reply is paced."""
    opening, deltas, closing = APIS[api](reply)
    writes = [b"".join([HEAD, *opening, deltas[0]]), *deltas[1:], b"".join([*closing, END])]
    return writes if isinstance(reply, Say) and reply.pause_seconds else [b"".join(writes)]


class Script:
    """A prompt that holds `tag` gets these replies. They are encoded now, so that playing one is a single write."""

    def __init__(self, api: str, replies: Sequence[Reply]) -> None:
        self.tag = f"{TAG_START.decode()}{next(_numbers):08})"
        self.replies = replies
        self.encoded = [encode(api, reply) for reply in replies]
        self.agent_cpu_ms: Callable[[], float] = float
        self.exchanges: list[Exchange] = []
        self.unproved: list[Call] = []
        self.last_request = b""

    def is_over(self) -> bool:
        return len(self.exchanges) == len(self.replies)

    def play(self, body: bytearray, size: int, received_ms: float, send: Callable[[bytes], None]) -> None:
        index = len(self.exchanges)
        reply, (first, *rest) = self.replies[index], self.encoded[index]
        before = self.replies[index - 1] if index else None
        if isinstance(before, Call) and body.rfind(before.proof.encode(), 0, size) < 0:
            self.unproved.append(before)
        if index == len(self.replies) - 1:
            self.last_request = bytes(memoryview(body)[:size])
        cpu_ms = self.agent_cpu_ms()
        self.exchanges.append(Exchange(received_ms, now_ms(), cpu_ms))
        send(first)
        if isinstance(reply, Say):
            if reply.gate:
                reply.gate.wait()
            for write in rest:
                time.sleep(reply.pause_seconds)
                send(write)

    def check(self) -> None:
        require(self.is_over(), f"the turn ended after {len(self.exchanges)} of {len(self.replies)} replies")
        if self.unproved:
            require(False, f"the output of {self.unproved[0].tool} did not reach the model")

    def steps(self) -> list[Cost]:
        """For each call, from the model's first byte to the last byte of the request that has its result."""
        return [
            Cost(after.received_ms - before.answered_ms, after.agent_cpu_ms - before.agent_cpu_ms)
            for before, after in itertools.pairwise(self.exchanges)
        ]
