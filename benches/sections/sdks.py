"""From importing an SDK to the result of its first query, in a new interpreter."""

import sys
from functools import partial

from ..drivers.interfaces import sdk_env
from ..drivers.stream_json import claude_env
from ..model.replies import WORD, Say
from ..options import NODE_SDK, PROGRAMS, Options
from ..process import Command, run_to_end
from ..report.table import Row, Table, attempt
from ..samples import require, warm_median
from ..scratch import scratch


def _row(options: Options, command: Command, is_peer: bool) -> Row:
    def sample() -> float:
        script = place.model.script(Say())
        _, output = run_to_end(place, [*command, script.tag], env)
        milliseconds, _, text = output.decode().partition(" ")
        require(text.strip() == WORD.strip(), f"the answer was {text!r}")
        return float(milliseconds)

    with scratch() as place:
        env = claude_env(place) if is_peer else sdk_env(place, options.binary)
        return {"From `import` to the first result, ms": warm_median(options.runs(5), sample)}


def measure(options: Options) -> dict[str, Table]:
    python, node = PROGRAMS / "first_query.py", PROGRAMS / "first_query.mjs"
    commands: dict[str, Command] = {
        "Python, `helmline`": [sys.executable, python, "helmline"],
        "Python, `helmline.sync`": [sys.executable, python, "helmline.sync"],
    }
    if options.claude_python:
        commands["Python, Claude Agent SDK"] = [options.claude_python, python, "claude_agent_sdk"]
    if NODE_SDK.exists():
        commands["Node, `helmline`"] = ["node", node, NODE_SDK]
    if options.claude_node:
        commands["Node, Claude Agent SDK"] = ["node", node, options.claude_node / "sdk.mjs"]
    table: Table = [
        {"SDK": name, **attempt(name, partial(_row, options, command, is_peer="Claude" in name))}
        for name, command in commands.items()
    ]
    return {"sdks": table}
