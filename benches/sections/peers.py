"""helmline beside its peers, and the targets."""

from functools import partial
from statistics import median
from typing import NamedTuple, cast

from ..drivers.agent import Agent
from ..drivers.codex import Codex
from ..drivers.pi import Pi
from ..drivers.stream_json import ClaudeCode, Helmline
from ..options import Options
from ..report.chart import RATIO
from ..report.table import FAILED, TIMES, Row, Table, against, attempt
from . import workloads as w


class Target(NamedTuple):
    """So many times better than the best peer, or at most so much."""

    ratio: int = 0
    limit: int = 0


TARGETS = {
    w.READY: Target(ratio=15),
    w.FIRST_RESULT: Target(ratio=15),
    w.MEMORY: Target(ratio=10),
    w.PRIVATE_MEMORY: Target(ratio=6),
    w.TEXT_TURN: Target(ratio=4),
    w.READ_STEP: Target(ratio=5),
    w.SHELL_STEP: Target(ratio=2),
    w.LATE_READ_STEP: Target(ratio=6),
    w.LATE_MEMORY: Target(ratio=8),
    w.RELAY: Target(ratio=4),
    w.INTERRUPT: Target(ratio=2),
    w.CROWD_MEMORY: Target(limit=100),
    w.CROWD_TIME: Target(ratio=20),
    w.FIRST_REQUEST: Target(limit=12),
    w.BINARY: Target(limit=30),
}
# A machine's speed drifts within seconds, so the agents take turns.
ROUNDS = 5
DRIVERS: dict[str, type[Agent]] = {"helmline": Helmline, "Claude Code": ClaudeCode, "Codex": Codex, "pi": Pi}


def _row(figure: str, target: Target, cells: Row) -> Row:
    ours, *others = cells.values()
    peers = [cell for cell in others if isinstance(cell, float)]
    ratio = min(peers) / ours if peers and isinstance(ours, float) else None
    row: Row = {"Figure": figure, **cells, RATIO: ratio}
    if target.limit:
        unit = figure.rpartition(", ")[2]
        return row | against(f"{target.limit} {unit}", isinstance(ours, float) and ours <= target.limit)
    wanted = f"{target.ratio}{TIMES}"
    return row | (against(wanted, ratio >= target.ratio) if ratio else {"Target": wanted})


def _medians(rounds: list[Row]) -> Row:
    if failed := [row for row in rounds if FAILED in row.values()]:
        return failed[0]
    return {figure: median(cast(float, row[figure]) for row in rounds) for figure in rounds[0]}


def measure(options: Options) -> dict[str, Table]:
    binaries = options.binary, options.claude, options.codex, options.pi
    contenders = {name: w.Contender(DRIVERS[name], path) for name, path in zip(DRIVERS, binaries, strict=True) if path}
    figures: dict[str, Row] = {name: {} for name in contenders}
    # By workload first, so that the figures of a row are taken close together.
    for workload in w.start, w.steps, w.long_session, w.streaming, w.crowd, w.binary_size:
        rounds: dict[str, list[Row]] = {name: [] for name in contenders}
        for _ in range(1 if options.quick or workload is w.crowd else ROUNDS):
            for name, contender in contenders.items():
                rounds[name].append(attempt(f"{name}, {workload.__name__}", partial(workload, contender, options)))
        for name, rows in rounds.items():
            figures[name] |= _medians(rows)
    # After a failure, a gap must not pass for a row that does not apply.
    gaps = {name: FAILED if FAILED in found.values() else None for name, found in figures.items()}
    table = [
        _row(figure, target, {name: found.get(figure, gaps[name]) for name, found in figures.items()})
        for figure, target in TARGETS.items()
    ]
    return {"peers": table}
