"""The server under load, `call` on an agent that exists, and starting with many skills."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ..drivers.server import Server
from ..drivers.stream_json import Helmline, helmline_env
from ..model.replies import Say
from ..options import Options
from ..process import cpu_ms, run_to_end
from ..report.table import Row, Table, against, attempt
from ..samples import require, warm_median
from ..scratch import LINE, scratch

STREAMS, DELTAS = 500, 100
MEMORY_TARGET_MB = 150
CALL_TARGET_MS = 15


def _server_load(streams: int, options: Options) -> Row:
    # No reply gets past its first delta until every caller has had one, so all are in flight at once.
    gate = threading.Event()
    streaming: list[int] = []

    def note_streaming(number: int) -> None:
        streaming.append(number)
        if len(streaming) == streams:
            gate.set()

    def converse(number: int) -> None:
        try:
            script = place.model.script(Say(DELTAS, pause_seconds=0.02, gate=gate))
            deltas = server.stream_call(f"agent-{number}", script.tag, partial(note_streaming, number))
            require(deltas == DELTAS, f"{deltas} of {DELTAS} deltas arrived")
        finally:
            # After a failure, the others must not wait for this one.
            gate.set()

    with scratch() as place, Server(place, options.binary) as server, ThreadPoolExecutor(streams) as callers:
        server.await_port()
        list(callers.map(converse, range(streams)))
        peak, cpu = server.memory_mb("VmHWM"), cpu_ms(server.child.pid)
    verdict = against(f"{MEMORY_TARGET_MB} MB", peak <= MEMORY_TARGET_MB)
    return {"CPU for each, ms": cpu / streams, "Peak memory, MB": peak, **verdict}


def _call(options: Options) -> Row:
    def sample() -> float:
        script = place.model.script(Say())
        cost, _ = run_to_end(place, [options.binary, "call", "reviewer", script.tag], helmline_env(place))
        script.check()
        return cost.ms

    with scratch() as place:
        elapsed = warm_median(options.runs(51), sample)
    return {"Spawn to exit, ms": elapsed, **against(f"{CALL_TARGET_MS} ms", elapsed <= CALL_TARGET_MS)}


def _skills(count: int, options: Options) -> Row:
    def age_when(has_result: bool) -> float:
        with Helmline(place, options.binary) as agent:
            commands = agent.control("initialize")["commands"]
            if has_result:
                agent.turn(Say())
            age = agent.age_ms()
        require(len(commands) >= count, f"only {len(commands)} skills were found")
        return age

    with scratch() as place:
        for number in range(count):
            place.skill(f"task-{number}", LINE * 50)
        return {
            "Spawn to ready, ms": warm_median(options.runs(15), lambda: age_when(has_result=False)),
            "Spawn to first result, ms": warm_median(options.runs(15), lambda: age_when(has_result=True)),
        }


def measure(options: Options) -> dict[str, Table]:
    streams = options.size(STREAMS)
    return {
        "server": [
            {"Sessions streaming at once": streams, **attempt("server", partial(_server_load, streams, options))}
        ],
        "call": [{"Command": "`call`, on an agent that exists", **attempt("call", partial(_call, options))}],
        "skills": [{"Skills": n, **attempt(f"{n} skills", partial(_skills, n, options))} for n in (0, 100, 1000)],
    }
