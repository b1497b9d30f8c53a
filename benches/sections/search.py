"""Grep and Glob beside ripgrep, on a real tree."""

import sys
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..drivers.stream_json import Helmline
from ..model.replies import Call, Say
from ..options import Options
from ..process import run_to_end
from ..report.table import TIMES, Row, Table, against, attempt
from ..samples import Cost, require, typical
from ..scratch import scratch

TARGET_RATIO = 1.2
LEAST_FILES = 50_000


class Search(NamedTuple):
    call: Call
    rg_flags: list[str]


def _grep(pattern: str, rg_flags: str, options: dict[str, object]) -> Search:
    return Search(Call("Grep", {"pattern": pattern, **options}), [*rg_flags.split(), pattern])


def _glob(pattern: str) -> Search:
    return Search(Call("Glob", {"pattern": pattern}), ["--files", "--glob", pattern])


SEARCHES = {
    "Grep, a rare word": _grep("palindrome", "-l", {}),
    "Grep, a common word": _grep("return", "-l", {}),
    "Grep, lines of a regular expression": _grep(r"TODO.*\b(race|leak)\b", "-n", {"output_mode": "content"}),
    "Grep, counts in any case": _grep("deadlock", "-c -i", {"output_mode": "count", "-i": True}),
    "Glob, a rare name": _glob("README*"),
    "Glob, most files": _glob("*.*"),
}


def _row(agent: Helmline, search: Search, runs: int) -> Row:
    def ours() -> tuple[Cost, int]:
        agent.open_session()
        script = agent.place.model.script(search.call, Say())
        agent.begin(script)
        found = agent.lines.next_with(b'"numFiles"')["tool_use_result"]["numFiles"]
        agent.await_result()
        return script.steps()[0], found

    def ripgrep() -> tuple[Cost, int]:
        skip_git = ["--glob", "!.git"] if (agent.place.work / ".git").exists() else []
        cost, output = run_to_end(agent.place, ["rg", "--hidden", *search.rg_flags, *skip_git, "."], {})
        return cost, len({line.partition(b":")[0] for line in output.splitlines()})

    (_, found), (_, expected) = ours(), ripgrep()
    # Glob also lists links, which ripgrep leaves out.
    require(expected <= found <= expected * 1.01, f"helmline found {found} files, and ripgrep {expected}")
    pairs = [(ours()[0], ripgrep()[0]) for _ in range(runs)]
    step, rg = map(typical, zip(*pairs, strict=True))
    return {
        "Files found": found,
        "Step, ms": step.ms,
        "`rg`, ms": rg.ms,
        "Step / `rg`": step.ms / rg.ms,
        "The same in CPU time": step.cpu_ms / rg.cpu_ms,
        **against(f"{TARGET_RATIO}{TIMES}", step.ms <= rg.ms * TARGET_RATIO),
    }


def measure(options: Options) -> dict[str, Table]:
    if not options.tree:
        print("search is left out, as there is no --tree", file=sys.stderr)
        return {}
    with scratch() as place, Helmline(replace(place, work=options.tree), options.binary) as agent:
        files = run_to_end(agent.place, ["rg", "--hidden", "--files", "--glob", "!.git"], {})[1].count(b"\n")
        if files < LEAST_FILES:
            print(f"{options.tree} has {files} files, and the target is for {LEAST_FILES} or more", file=sys.stderr)
        heading, runs = f"In {options.tree.name}, {files:,} files", 1 if options.quick else 7
        table: Table = [
            {heading: name, **attempt(name, partial(_row, agent, search, runs))} for name, search in SEARCHES.items()
        ]
    return {"search": table}
