"""Bash, and the tools for commands in the background."""

from ..model.replies import Call, Say
from ..samples import Cost
from ..scratch import unique
from .case import Case, Host


def output(host: Host, lines: int) -> Cost:
    path, proof = host.place.source_file(lines)
    return host.use("Bash", proof, command=f"cat {path.name}")


def long_command(host: Host, parts: int) -> Cost:
    word = unique()
    return host.use("Bash", f"{word}-{word}", command=" && ".join([f"printf '%s-' {word}"] * parts))


def _start(host: Host, command: str) -> tuple[Cost, str]:
    """Also gives the task's id."""
    script = host.place.model.script(Call("Bash", {"command": command, "run_in_background": True}), Say())
    host.begin(script)
    task_id = host.lines.next_with(b'"task_started"')["task_id"]
    host.await_result()
    return script.steps()[0], task_id


def _start_sleepers(host: Host, count: int) -> tuple[Cost, str]:
    """Returns once all of them run, since one that starts after a stop's SIGTERM lasts until its SIGKILL."""
    ready = host.place.work / unique()
    started = _start(host, "sleep 60 & " * count + f"sleep 0.02; touch {ready.name}; wait")
    host.use("Bash", command=f"until [ -e {ready.name} ]; do sleep 0.005; done")
    return started


def start_task(host: Host, processes: int) -> Cost:
    cost, task_id = _start_sleepers(host, processes)
    host.use("TaskStop", task_id=task_id)
    return cost


def task_output(host: Host, lines: int) -> Cost:
    path, proof = host.place.source_file(lines)
    _, task_id = _start(host, f"cat {path.name}")
    return host.use("TaskOutput", proof, task_id=task_id, block=True)


def stop_task(host: Host, processes: int) -> Cost:
    _, task_id = _start_sleepers(host, processes)
    return host.use("TaskStop", task_id=task_id)


CASES = [
    Case("Bash", 50, "lines of output", output),
    Case("Bash, a flood", 25_000, "lines of output", output),
    Case("Bash, a long command", 5, "parts", long_command),
    Case("Bash, in the sandbox", 50, "lines of output", output, lambda _place, _size: ["--sandbox"]),
    Case("Bash, in the background", 2, "processes", start_task),
    Case("TaskOutput", 50, "lines", task_output),
    Case("TaskStop", 2, "processes", stop_task),
]
