"""The machine, and the version of everything that is measured."""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from ..options import Options
from ..process import Command
from ..scratch import scratch
from .table import Table


def _version(command: Command) -> str:
    with scratch() as place:
        done = subprocess.run(command, cwd=place.work, env=place.env, capture_output=True, text=True, timeout=60)
    found = re.search(r"\d+\.\d+\.\d+\S*", done.stdout + done.stderr)
    return found[0] if found else "unknown"


def _machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = platform.release().partition("-")[0]
    cores = f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else platform.machine()}"
    return f"{cores}, {gibibytes:.0f} GiB, Linux {kernel}"


def describe(options: Options) -> Table:
    facts = {
        "Machine": _machine(),
        "Load average at the start": f"{os.getloadavg()[0]:.1f}",
        "Form": "quick" if options.quick else "full",
        "Python": platform.python_version(),
    }
    programs = {
        "Node": shutil.which("node"),
        "ripgrep": shutil.which("rg"),
        "helmline": options.binary,
        "Claude Code": options.claude,
        "Codex": options.codex,
        "pi": options.pi,
    }
    facts |= {name: _version([path, "--version"]) for name, path in programs.items() if path}
    if options.claude_python:
        code = "import claude_agent_sdk as sdk; print(sdk.__version__)"
        facts["Claude Agent SDK for Python"] = _version([options.claude_python, "-c", code])
    if options.claude_node:
        facts["Claude Agent SDK for Node"] = json.loads((options.claude_node / "package.json").read_text())["version"]
    return [{"Item": name, "In this run": fact} for name, fact in facts.items()]
