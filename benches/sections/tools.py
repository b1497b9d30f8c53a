"""One step with each tool, at a usual size and at ten times that."""

from functools import partial

from ..options import Options
from ..report.table import Row, Table, at_both_sizes, attempt
from ..samples import Cost, typical
from ..scratch import scratch
from ..tool_cases import commands, dialogue, extensions, files
from ..tool_cases.case import Case, Host

CASES = [*files.CASES, *commands.CASES, *extensions.CASES, *dialogue.CASES]


def _cost(case: Case, size: int, options: Options) -> Cost:
    def sample() -> Cost:
        # A session for each sample keeps the history short. Its first call pays for what starts on first use.
        host.open_session()
        case.step(host, size)
        cost = case.step(host, size)
        host.control("end_session")
        return cost

    with scratch() as place, Host(place, options.binary, *case.prepare(place, size)) as host:
        return typical(sample() for _ in range(options.runs(11)))


def _row(case: Case, options: Options) -> Row:
    return at_both_sizes(_cost(case, case.size, options), _cost(case, case.size * 10, options))


def measure(options: Options) -> dict[str, Table]:
    table: Table = [
        {
            "Tool": case.name,
            "Usual size": f"{case.size:,} {case.unit}",
            **attempt(case.name, partial(_row, case, options)),
        }
        for case in CASES
    ]
    return {"tools": table}
