"""Finding the binary."""

from __future__ import annotations

import os
import sys

from ._errors import BinaryNotFoundError


def find_binary(chosen: str | os.PathLike[str] | None) -> str:
    if chosen := chosen or os.environ.get("HELMLINE_BINARY"):
        return os.fspath(chosen)
    # Searched from this file, so that a helmline of another version on PATH is never taken for ours.
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    prefix, library = os.path.split(os.path.dirname(os.path.dirname(packages)))
    # `pip install --target` puts scripts beside the packages. Every other scheme puts them in the prefix.
    for root in [packages, prefix] if library in ("lib", "lib64") else [packages]:
        if os.path.isfile(path := os.path.join(root, "bin", "helmline")):
            return path
    raise BinaryNotFoundError(f"this installation of helmline has no binary for {sys.platform}")
