"""The work that helmline and each peer are given. Each function gives figures by name."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from ..drivers.agent import Agent
from ..model.replies import Say
from ..options import Options
from ..report.table import Row
from ..samples import now_ms, require, typical, warm_median
from ..scratch import scratch

READY = "Spawn to ready, ms"
FIRST_RESULT = "Spawn to first result, ms"
MEMORY = "Memory after a turn, MB"
PRIVATE_MEMORY = "Private memory after a turn, MB"
TEXT_TURN = "Text turn, ms"
READ_STEP = "Read step, ms"
SHELL_STEP = "Shell step, ms"
LATE_READ_STEP = "Read step after 100 steps, ms"
LATE_MEMORY = "Memory after 120 steps, MB"
RELAY = "Relay 5,000 deltas, ms"
INTERRUPT = "Interrupt to result, ms"
CROWD_MEMORY = "Memory with 1,000 sessions, MB"
CROWD_TIME = "Each of those sessions, ms"
FIRST_REQUEST = "First request, kB"
BINARY = "Binary, MB"


@dataclass
class Contender:
    driver: type[Agent]
    binary: Path

    @contextmanager
    def ready(self) -> Iterator[Agent]:
        with scratch(self.driver.api) as place, self.driver(place, self.binary) as agent:
            agent.initialize()
            yield agent


def start(contender: Contender, options: Options) -> Row:
    samples = []
    with scratch(contender.driver.api) as place:
        for _ in range(1 + options.runs(7)):
            with contender.driver(place, contender.binary) as agent:
                agent.initialize()
                ready = agent.age_ms()
                script, _elapsed = agent.turn(Say())
                first = agent.age_ms()
                # For what an agent does after its result.
                time.sleep(0.2)
                request_kb = len(script.last_request) / 1e3
                samples.append((ready, first, agent.memory_mb(), agent.memory_mb("RssAnon"), request_kb))
    names = READY, FIRST_RESULT, MEMORY, PRIVATE_MEMORY, FIRST_REQUEST
    return dict(zip(names, map(median, zip(*samples[1:], strict=True)), strict=True))


def steps(contender: Contender, options: Options) -> Row:
    runs = options.runs(21)
    with contender.ready() as agent:
        text = warm_median(runs, lambda: agent.turn(Say())[1])
        reads = agent.read_steps(runs, lines=20)
        sums = [agent.shell_call(f"expr {4_000_000 + n} + 5000000", str(9_000_000 + n)) for n in range(runs)]
        shells = agent.turn(*sums, Say())[0].steps()
    return {TEXT_TURN: text, READ_STEP: typical(reads).ms, SHELL_STEP: typical(shells).ms}


def long_session(contender: Contender, _options: Options) -> Row:
    with contender.ready() as agent:
        turns = [agent.read_steps(20, lines=60) for _ in range(6)]
        memory = agent.memory_mb()
        request = agent.turn(Say())[0].last_request
        last_lines = [path.read_bytes().split()[-1] for path in agent.place.work.glob("*.txt")]
        require(all(line in request for line in last_lines), "part of the history was not sent")
    return {LATE_READ_STEP: typical(turns[-1]).ms, LATE_MEMORY: memory}


def streaming(contender: Contender, options: Options) -> Row:
    def relay() -> float:
        agent.lines.deltas = 0
        script, _ = agent.turn(Say(5000))
        elapsed = now_ms() - script.exchanges[0].answered_ms
        require(agent.lines.deltas >= 5000, f"only {agent.lines.deltas} deltas were relayed")
        return elapsed

    def interrupt() -> float:
        agent.prompt(agent.place.model.script(Say(1000, pause_seconds=0.01)).tag)
        agent.lines.next_with(agent.delta_mark)
        started = now_ms()
        agent.interrupt()
        agent.await_result()
        return now_ms() - started

    with contender.ready() as agent:
        return {
            RELAY: median(relay() for _ in range(options.runs(5))),
            INTERRUPT: warm_median(options.runs(9), interrupt),
        }


def crowd(contender: Contender, options: Options) -> Row:
    if not contender.driver.has_many_sessions:
        return {}
    count = options.size(1000)
    with contender.ready() as agent:
        started = now_ms()
        for _ in range(count):
            agent.open_session()
            agent.turn(Say())
        return {CROWD_TIME: (now_ms() - started) / count, CROWD_MEMORY: agent.memory_mb()}


def binary_size(contender: Contender, _options: Options) -> Row:
    with contender.binary.open("rb") as file:
        is_native = file.read(4) == b"\x7fELF"
    return {BINARY: contender.binary.stat().st_size / 1e6} if is_native else {}
