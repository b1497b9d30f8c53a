"""`helmline server`."""

import json
import socket
from collections.abc import Callable
from pathlib import Path

from ..process import Lines, Process
from ..samples import require
from ..scratch import Scratch
from .stream_json import helmline_env

TOKEN = "token-for-the-benchmark"


class Server(Process):
    def __init__(self, place: Scratch, binary: Path) -> None:
        env = helmline_env(place) | {"HELMLINE_SERVER_TOKEN": TOKEN}
        super().__init__(place, [binary, "server", "--port", "0"], env)

    def await_port(self) -> None:
        self.port = int(self.lines.next_with(b'"url"')["url"].rpartition(":")[2])

    def stream_call(self, name: str, message: str, on_first_delta: Callable[[], object] = bool) -> int:
        """Gives the number of deltas that came."""
        body = json.dumps({"name": name, "message": message, "stream": True})
        # HTTP/1.0 gets its events without chunks.
        head = f"POST /call HTTP/1.0\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {len(body)}\r\n\r\n"
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall((head + body).encode())
            events = Lines(connection.fileno(), self.delta_mark)
            events.next_with(self.delta_mark)
            on_first_delta()
            reply = events.next_with(b'"success":')
        require(reply["success"], f"the call failed: {reply.get('error')}")
        return events.deltas
