"""bare_client.py PORT FILE COUNT: posts a file to the model so many times, and does nothing else."""

import socket
import sys
from pathlib import Path

port, body, count = int(sys.argv[1]), Path(sys.argv[2]).read_bytes(), int(sys.argv[3])
request = b"POST /v1/messages HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
with socket.create_connection(("127.0.0.1", port)) as connection:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for _ in range(count):
        connection.sendall(request)
        reply = b""
        while not reply.endswith(b"\r\n0\r\n\r\n"):
            if not (data := connection.recv(1 << 16)):
                sys.exit("the model hung up")
            reply += data
