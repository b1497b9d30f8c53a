"""The tools that speak to the host."""

import json

from ..model.replies import Call
from ..process import cpu_ms
from ..samples import Cost, now_ms, require
from ..scratch import LINE
from .case import Case, Host

SCHEMA = {"type": "object", "properties": {"findings": {"type": "array", "items": {"type": "string"}}}}


def todos(host: Host, count: int) -> Cost:
    items = [{"content": f"Fix part {n}", "activeForm": f"Fixing part {n}", "status": "pending"} for n in range(count)]
    return host.use("TodoWrite", todos=items)


def question(host: Host, lines: int) -> Cost:
    choices = [{"label": label, "description": LINE * lines} for label in ("This", "That")]
    asked = {"question": "Which one?", "header": "Choice", "options": choices, "multiSelect": False}
    return host.use("AskUserQuestion", "The first one", asks=True, questions=[asked])


def plan(host: Host, lines: int) -> Cost:
    entering = host.use("EnterPlanMode")
    leaving = host.use("ExitPlanMode", asks=True, plan=LINE * lines)
    return Cost(entering.ms + leaving.ms, entering.cpu_ms + leaving.cpu_ms)


def structured_output(host: Host, count: int) -> Cost:
    """This call ends the turn, so it is timed to the result."""
    value = {"findings": [LINE] * count}
    script, _ = host.turn(Call("StructuredOutput", value))
    cost = Cost(now_ms() - script.exchanges[0].answered_ms, cpu_ms(host.child.pid) - script.exchanges[0].agent_cpu_ms)
    require(host.result["structured_output"] == value, "the result lacks the value")
    return cost


CASES = [
    Case("TodoWrite", 5, "items", todos),
    Case("AskUserQuestion", 2, "lines a choice", question),
    Case("EnterPlanMode and ExitPlanMode", 50, "lines", plan),
    Case(
        "StructuredOutput", 20, "items", structured_output, lambda _place, _size: ["--json-schema", json.dumps(SCHEMA)]
    ),
]
