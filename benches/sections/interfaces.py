"""One task through each interface, and over each API with and without TLS."""

from functools import partial

from ..drivers import interfaces
from ..drivers.interfaces import Ask, Interface
from ..model.replies import Call, Say
from ..options import NODE_SDK, Options
from ..report.table import Row, Table, at_both_sizes, attempt
from ..samples import Cost, now_ms, require, typical, warm_median
from ..scratch import LINE, Scratch, scratch

INTERFACES = {
    "stdio": interfaces.stdio,
    "One shot": interfaces.one_shot,
    "Python SDK": interfaces.python_sdk,
    "Node SDK": interfaces.node_sdk,
    "ACP": interfaces.acp,
    "HTTP": interfaces.http,
    "`call`": interfaces.named_call,
}


def _turn(place: Scratch, ask: Ask, prompt_lines: int = 0, reads: int = 0, deltas: int = 1) -> Cost:
    files = [place.source_file(60) for _ in range(reads)]
    script = place.model.script(*(Call("Read", {"file_path": str(path)}, proof) for path, proof in files), Say(deltas))
    cost, pieces = ask(f"Review this. {script.tag}\n{LINE * prompt_lines}")
    script.check()
    require(pieces == deltas, f"{pieces} of {deltas} pieces of the reply arrived")
    return cost


def _row(options: Options, interface: Interface, api: str = "messages", tls: bool = False) -> Row:
    def first_result() -> float:
        started = now_ms()
        with interface(place, options.binary) as ask:
            _turn(place, ask)
            return now_ms() - started

    def task(size: int) -> Cost:
        return typical(_turn(place, ask, 25 * size, 5 * size, 200 * size) for _ in range(options.runs(11)))

    with scratch(api, tls) as place:
        first = warm_median(options.runs(9), first_result)
        with interface(place, options.binary) as ask:
            _turn(place, ask, reads=1)
            usual, large = task(1), task(10)
            deltas = options.size(50_000)
            flood = typical(_turn(place, ask, deltas=deltas) for _ in range(3))
    return {"First result, ms": first, **at_both_sizes(usual, large), "Deltas a ms": deltas / flood.ms}


def measure(options: Options) -> dict[str, Table]:
    by_interface: Table = []
    for name, interface in INTERFACES.items():
        if interface is interfaces.node_sdk and not NODE_SDK.exists():
            by_interface.append({"Interface": name, "Outcome": "not built"})
        else:
            by_interface.append({"Interface": name, **attempt(name, partial(_row, options, interface))})
    by_api: Table = []
    for api in "messages", "responses", "chat":
        for tls in False, True:
            name = api.title() + (", TLS" if tls else "")
            by_api.append({"API": name, **attempt(name, partial(_row, options, interfaces.stdio, api, tls))})
    return {"interfaces": by_interface, "apis": by_api}
