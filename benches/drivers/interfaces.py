"""Each of helmline's interfaces, as a function that runs one turn in a new session."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ..model.replies import WORD
from ..options import NODE_SDK, PROGRAMS, REPOSITORY
from ..process import Command, Process, cpu_ms, run_to_end
from ..samples import Cost, now_ms
from ..scratch import Scratch, unique
from .json_rpc import JsonRpc
from .server import Server
from .stream_json import Helmline, helmline_env

# Takes a prompt. Gives the turn's cost, and how many of the reply's pieces arrived.
Ask = Callable[[str], tuple[Cost, int]]
Interface = Callable[[Scratch, Path], AbstractContextManager[Ask]]


def _timed(process: Process, turn: Callable[[], int]) -> tuple[Cost, int]:
    family = process.family()
    cpu_before, started = sum(map(cpu_ms, family)), now_ms()
    pieces = turn()
    return Cost(now_ms() - started, sum(map(cpu_ms, family)) - cpu_before), pieces


@contextmanager
def stdio(place: Scratch, binary: Path) -> Iterator[Ask]:
    def turn(prompt: str) -> int:
        agent.lines.deltas = 0
        agent.open_session()
        agent.prompt(prompt)
        agent.await_result()
        return agent.lines.deltas

    with Helmline(place, binary) as agent:
        yield lambda prompt: _timed(agent, lambda: turn(prompt))


class Acp(JsonRpc):
    delta_mark = WORD.encode()


@contextmanager
def acp(place: Scratch, binary: Path) -> Iterator[Ask]:
    def turn(prompt: str) -> int:
        session = agent.call("session/new", cwd=str(place.work), mcpServers=[])
        agent.lines.deltas = 0
        agent.call("session/prompt", sessionId=session["sessionId"], prompt=[{"type": "text", "text": prompt}])
        return agent.lines.deltas

    with Acp(place, [binary, "acp"], helmline_env(place)) as agent:
        agent.call("initialize", protocolVersion=1, clientCapabilities={})
        yield lambda prompt: _timed(agent, lambda: turn(prompt))


@contextmanager
def http(place: Scratch, binary: Path) -> Iterator[Ask]:
    with Server(place, binary) as server:
        server.await_port()
        yield lambda prompt: _timed(server, lambda: server.stream_call(unique(), prompt))


def _command(arguments: Callable[[str], list[str]]) -> Interface:
    @contextmanager
    def interface(place: Scratch, binary: Path) -> Iterator[Ask]:
        def ask(prompt: str) -> tuple[Cost, int]:
            cost, output = run_to_end(place, [binary, *arguments(prompt)], helmline_env(place))
            return cost, output.count(WORD.strip().encode())

        yield ask

    return interface


def sdk_env(place: Scratch, binary: Path) -> dict[str, str]:
    # Bytecode is cached, as for an installed package, but outside the checkout.
    python = {"PYTHONPATH": str(REPOSITORY / "sdk-python"), "PYTHONPYCACHEPREFIX": str(place.root / "bytecode")}
    return helmline_env(place) | python | {"HELMLINE_BINARY": str(binary)}


def _sdk(command: Command) -> Interface:
    @contextmanager
    def interface(place: Scratch, binary: Path) -> Iterator[Ask]:
        def turn(prompt: str) -> int:
            host.send({"prompt": prompt})
            return int(host.lines.next_with(b'"pieces"')["pieces"])

        with Process(place, command, sdk_env(place, binary)) as host:
            host.lines.next_with(b'"ready"')
            yield lambda prompt: _timed(host, lambda: turn(prompt))

    return interface


one_shot = _command(lambda prompt: ["-p", prompt])
named_call = _command(lambda prompt: ["call", unique(), prompt])
python_sdk = _sdk([sys.executable, PROGRAMS / "sdk_host.py"])
node_sdk = _sdk(["node", PROGRAMS / "sdk_host.mjs", NODE_SDK])
