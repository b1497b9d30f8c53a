"""A step, a turn and a resume in a long session, beside a client that only sends the same bytes."""

import sys
from functools import partial

from ..drivers.stream_json import Helmline
from ..model.replies import Say
from ..model.script import Script
from ..options import PROGRAMS, Options
from ..process import run_to_end
from ..report.table import Row, Table, attempt
from ..samples import require, typical, warm_median
from ..scratch import Scratch, scratch

# So that nothing is compacted.
NO_LIMITS = "--context-window", "100000000", "--max-turns", "10000"
TIMED_STEPS = 30


def _bare_step_ms(place: Scratch, like: Script) -> float:
    script = place.model.script(*[Say()] * (TIMED_STEPS + 1))
    body = place.write("request.json", like.last_request.replace(like.tag.encode(), script.tag.encode()))
    command = [sys.executable, str(PROGRAMS / "bare_client.py"), str(place.model.port), str(body), str(TIMED_STEPS + 1)]
    run_to_end(place, command, {})
    script.check()
    return typical(script.steps()).ms


def _row(options: Options, api: str, steps: int) -> Row:
    def resume() -> float:
        with Helmline(place, options.binary, "--continue", *NO_LIMITS) as agent:
            script, _ = agent.turn(Say())
            age = agent.age_ms()
        require(len(script.last_request) >= size, "the resumed session lacks part of its history")
        return age

    with scratch(api) as place:
        with Helmline(place, options.binary, *NO_LIMITS) as agent:
            # The timed steps lie on both sides of the nominal length.
            agent.read_steps(steps - TIMED_STEPS // 2, lines=60)
            before, _ = agent.turn(Say())
            step = typical(agent.read_steps(TIMED_STEPS, lines=60))
            after, _ = agent.turn(Say())
            turn_ms = warm_median(options.runs(11), lambda: agent.turn(Say())[1])
            memory = agent.memory_mb()
        size = (len(before.last_request) + len(after.last_request)) // 2
        require(size > steps * 2000, "part of the history was not sent")
        bare_ms = (_bare_step_ms(place, before) + _bare_step_ms(place, after)) / 2
        return {
            "Request, MB": size / 1e6,
            "Step, ms": step.ms,
            "Step, CPU ms": step.cpu_ms,
            "Bare client, ms": bare_ms,
            "Text turn, ms": turn_ms,
            "Memory, MB": memory,
            "Resume, ms": warm_median(options.runs(5), resume),
        }


def measure(options: Options) -> dict[str, Table]:
    table: Table = [
        {"API": api.title(), "Steps": steps, **attempt(f"{api}, {steps} steps", partial(_row, options, api, steps))}
        for api in (["messages"] if options.quick else ["messages", "responses", "chat"])
        for steps in (100, 1000)
    ]
    return {"history": table}
