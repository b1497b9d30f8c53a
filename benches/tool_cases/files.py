"""The tools that read, change and find files."""

import json
import math
import struct
import zlib

from ..samples import Cost, require
from ..scratch import LINE, Scratch, unique
from .case import Case, Host


def read(host: Host, lines: int) -> Cost:
    path, proof = host.place.source_file(lines)
    return host.use("Read", proof, file_path=str(path))


def _draw_image(place: Scratch, kilopixels: int) -> list[str]:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    side = math.isqrt(kilopixels * 1000)
    stripes = bytes(range(256)) * side
    pixels = b"".join(b"\0" + stripes[y : y + 3 * side] for y in range(side))
    chunks = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)), chunk(b"IDAT", zlib.compress(pixels))
    place.write("image.png", b"".join([b"\x89PNG\r\n\x1a\n", *chunks, chunk(b"IEND", b"")]))
    return []


def read_image(host: Host, _kilopixels: int) -> Cost:
    return host.use("Read", '"media_type":"image/', file_path="image.png")


def read_pdf(host: Host, kilobytes: int) -> Cost:
    path = host.place.write("paper.pdf", b"%PDF-1.4\n%" + b"x" * (kilobytes * 1000) + b"\n%%EOF\n")
    return host.use("Read", "application/pdf", file_path=str(path))


def edit(host: Host, lines: int) -> Cost:
    (path, old), new = host.place.source_file(lines), unique()
    host.use("Read", file_path=str(path), limit=10)
    cost = host.use("Edit", file_path=str(path), old_string=old, new_string=new)
    require(new in path.read_text(), "the file was not edited")
    return cost


def write(host: Host, lines: int) -> Cost:
    path = host.place.work / unique()
    cost = host.use("Write", file_path=str(path), content=LINE * lines)
    require(path.read_text() == LINE * lines, "the file was not written")
    return cost


def edit_notebook(host: Host, count: int) -> Cost:
    cells = [{"id": f"c{n}", "cell_type": "markdown", "metadata": {}, "source": [LINE] * 10} for n in range(count)]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    path, new = host.place.write(f"{unique()}.ipynb", json.dumps(notebook, indent=1)), unique()
    host.use("Read", file_path=str(path), limit=10)
    cost = host.use("NotebookEdit", notebook_path=str(path), cell_id=f"c{count - 1}", new_source=new)
    require(new in path.read_text(), "the notebook was not edited")
    return cost


def _plant_tree(place: Scratch, files: int) -> list[str]:
    for number in range(files - 1):
        place.write(f"src/part{number // 20}/file{number}.txt", LINE * 100)
    place.write("src/part0/wanted.rs", "needle")
    return []


def glob(host: Host, _files: int) -> Cost:
    return host.use("Glob", "wanted.rs", pattern="**/*.rs")


def grep(host: Host, _files: int) -> Cost:
    return host.use("Grep", "wanted.rs", pattern="needle")


CASES = [
    Case("Read", 200, "lines", read),
    Case("Read, an image", 500, "kilopixels", read_image, _draw_image),
    Case("Read, a PDF", 100, "kB", read_pdf),
    Case("Edit", 500, "lines in the file", edit),
    Case("Write", 200, "lines", write),
    Case("NotebookEdit", 20, "cells", edit_notebook),
    Case("Glob", 500, "files", glob, _plant_tree),
    Case("Grep", 500, "files", grep, _plant_tree),
]
