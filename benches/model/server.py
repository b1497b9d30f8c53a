"""Just enough HTTP to play scripts. It parses no JSON, and reads each request into a buffer that it reuses."""

import re
import socket
import ssl
import threading
from contextlib import suppress

from ..samples import now_ms
from .replies import Reply, Say
from .script import TAG_BYTES, TAG_START, Script, encode

CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
MODEL_PATH = re.compile(rb"POST \S*/(messages|responses|chat/completions)[ ?]")


class Model:
    def __init__(self, api: str, tls: ssl.SSLContext | None) -> None:
        self.api, self.tls = api, tls
        self.scripts: dict[bytes, Script] = {}
        self.pages: dict[bytes, bytes] = {}
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.port: int = self.listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def script(self, *replies: Reply) -> Script:
        script = Script(self.api, replies)
        self.scripts[script.tag.encode()] = script
        return script

    def publish(self, name: str, html: str) -> str:
        """Serves a web page, and gives its URL."""
        self.pages[f"/{name}".encode()] = html.encode()
        return f"{self.url}/{name}"

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            connection, _ = self.listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._accept, daemon=True).start()
            with self.tls.wrap_socket(connection, server_side=True) if self.tls else connection as client:
                body = bytearray()
                while True:
                    self._answer(client, body)

    def _answer(self, client: socket.socket, body: bytearray) -> None:
        head, size = _read_request(client, body)
        received_ms = now_ms()
        if not MODEL_PATH.match(head):
            page = self.pages.get(head.split()[1], b"")
            status = b"200 OK" if page else b"404 Not Found"
            fields = b"content-type: text/html\r\ncontent-length: %d" % len(page)
            client.sendall(b"HTTP/1.1 %s\r\n%s\r\n\r\n%s" % (status, fields, page))
        elif script := self._newest_script(body, size):
            script.play(body, size, received_ms, client.sendall)
        else:
            client.sendall(encode(self.api, Say())[0])

    def _newest_script(self, body: bytearray, end: int) -> Script | None:
        """One that is over is passed by: a parent's request also holds the tag that it gave to its subagent."""
        while (end := body.rfind(TAG_START, 0, end)) >= 0:
            script = self.scripts.get(bytes(body[end : end + TAG_BYTES]))
            if script and not script.is_over():
                return script
        return None


def _read_request(client: socket.socket, body: bytearray) -> tuple[bytes, int]:
    """Gives the head, and the size of what it put at the start of `body`."""
    start = b""
    while b"\r\n\r\n" not in start:
        if not (data := client.recv(1 << 14)):
            raise ConnectionResetError
        start += data
    head, _, first = start.partition(b"\r\n\r\n")
    size = int(length[1]) if (length := CONTENT_LENGTH.search(head)) else 0
    if len(body) < size:
        body.extend(bytes(2 * size - len(body)))
    filled = len(first)
    body[:filled] = first
    with memoryview(body) as view:
        while filled < size:
            if not (count := client.recv_into(view[filled:size])):
                raise ConnectionResetError
            filled += count
    return head, size
