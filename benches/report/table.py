"""A table is a list of rows, and a row maps column headings to cells."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from ..samples import Cost, WrongResult

Cell = float | str | None
Row = dict[str, Cell]
Table = list[Row]
FAILED = "failed"
MISSED = "missed"
TIMES = "\N{MULTIPLICATION SIGN}"


def attempt(what: str, measure: Callable[[], Row]) -> Row:
    """A failure shows in its row, and the other rows are still measured."""
    try:
        return measure()
    except (WrongResult, OSError) as error:
        print(f"{what}: {error}", *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
        return {"Outcome": FAILED}


def against(target: str, is_met: bool) -> Row:
    return {"Target": target, "Outcome": "met" if is_met else MISSED}


def at_both_sizes(usual: Cost, large: Cost) -> Row:
    return {
        "Usual, ms": usual.ms,
        f"10{TIMES}, ms": large.ms,
        "Usual, CPU ms": usual.cpu_ms,
        f"10{TIMES}, CPU ms": large.cpu_ms,
    }


def has_fault(table: Table) -> bool:
    return any(cell in (FAILED, MISSED) for row in table for cell in row.values())


def show(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, int) or cell >= 100:
        return f"{cell:,.0f}"
    return f"{cell:.1f}" if cell >= 10 else f"{cell:.2f}"


def markdown(table: Table) -> str:
    columns = list(dict.fromkeys(column for row in sorted(table, key=len, reverse=True) for column in row))
    rules = ["--:" if any(isinstance(row.get(name), int | float) for row in table) else "---" for name in columns]
    lines = [columns, rules, *([show(row.get(column)) for column in columns] for row in table)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def save(tables: dict[str, Table], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(tables, indent=1, ensure_ascii=False) + "\n")


def load(path: Path) -> dict[str, Table]:
    return dict(json.loads(path.read_text()))
