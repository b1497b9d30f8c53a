"""A home folder, a workspace and a model that last for one measurement, and things to put there."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .model import certificate
from .model.server import Model

LINE = "    total += price(item) * item.count;\n"


def unique() -> str:
    return os.urandom(8).hex()


@dataclass
class Scratch:
    root: Path
    home: Path
    work: Path
    model: Model
    env: dict[str, str]

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def source_file(self, lines: int) -> tuple[Path, str]:
        """Also gives its last line, which is in no other file."""
        last = unique()
        return self.write(f"{unique()}.txt", LINE * (lines - 1) + last + "\n"), last

    def skill(self, name: str, text: str) -> None:
        head = f"---\ndescription: Explains how this team does {name}, and what to check afterwards\n---\n"
        self.write(f".claude/skills/{name}/SKILL.md", head + text)


@contextmanager
def scratch(api: str = "messages", tls: bool = False) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="helmline-bench-", ignore_cleanup_errors=True) as folder:
        root = Path(folder)
        home, work = root / "home", root / "work"
        home.mkdir()
        work.mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        context = None
        if tls:
            context, roots = certificate.make(root)
            env["SSL_CERT_FILE"] = str(roots)
        with closing(Model(api, context)) as model:
            yield Scratch(root, home, work, model, env)
