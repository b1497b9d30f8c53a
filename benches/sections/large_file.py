"""Reading 100 lines of a file of 1 GB."""

from functools import partial
from pathlib import Path

from ..drivers.stream_json import Helmline
from ..model.replies import Call, Say
from ..options import Options
from ..report.table import Row, Table, attempt
from ..samples import typical
from ..scratch import LINE, Scratch, scratch

BLOCK_LINES = 25_000


def _heading(block: int) -> str:
    return f"Block {block} starts here"


def _row(place: Scratch, options: Options, path: Path, block: int) -> Row:
    line = block * BLOCK_LINES + 1
    call = Call("Read", {"file_path": str(path), "offset": line, "limit": 100}, _heading(block))
    with Helmline(place, options.binary) as agent:
        step = typical(agent.turn(*[call] * 3, Say())[0].steps())
        return {"First line": line, "Step, ms": step.ms, "Peak memory, MB": agent.memory_mb("VmHWM")}


def measure(options: Options) -> dict[str, Table]:
    filler = LINE.encode() * (BLOCK_LINES - 1)
    blocks = options.size(10**9) // len(filler) + 1
    with scratch() as place:
        path = place.work / "large.log"
        with path.open("wb") as file:
            for block in range(blocks):
                file.writelines([f"{_heading(block)}\n".encode(), filler])
        heading = f"In a file of {path.stat().st_size / 1e9:.1f} GB"
        table: Table = [
            {heading: name, **attempt(name, partial(_row, place, options, path, block))}
            for name, block in {"The start": 0, "The middle": blocks // 2, "The end": blocks - 1}.items()
        ]
    return {"large-file": table}
