"""What helmline and its peers have in common, so that one workload runs on each."""

from abc import ABC, abstractmethod
from pathlib import Path

from ..model.replies import Call, Reply, Say
from ..model.script import Script
from ..process import Process, cpu_ms
from ..samples import Cost, now_ms
from ..scratch import Scratch

MODEL = "claude-sonnet-4-6"
KEY = "sk-scripted-0123456789"


class Agent(Process, ABC):
    api = "messages"
    has_many_sessions = False

    @abstractmethod
    def __init__(self, place: Scratch, binary: Path) -> None: ...

    @abstractmethod
    def initialize(self) -> None:
        """Returns once it is ready for a prompt."""

    @abstractmethod
    def prompt(self, text: str) -> None: ...

    @abstractmethod
    def interrupt(self) -> None: ...

    @abstractmethod
    def await_result(self) -> None: ...

    @abstractmethod
    def read_call(self, path: Path, proof: str) -> Call: ...

    @abstractmethod
    def shell_call(self, command: str, proof: str) -> Call: ...

    def open_session(self) -> None:
        """Later prompts go to a new session, and the earlier ones stay open."""
        raise NotImplementedError

    def begin(self, script: Script) -> None:
        script.agent_cpu_ms = lambda: cpu_ms(self.child.pid)
        self.prompt(f"Go on. {script.tag}")

    def turn(self, *replies: Reply) -> tuple[Script, float]:
        """Also gives the milliseconds from the prompt to the result, less the model's."""
        script = self.place.model.script(*replies)
        started = now_ms()
        self.begin(script)
        self.await_result()
        elapsed = now_ms() - started
        script.check()
        return script, elapsed - sum(each.answered_ms - each.received_ms for each in script.exchanges)

    def read_steps(self, count: int, lines: int) -> list[Cost]:
        """One turn that reads so many new files, one a step."""
        calls = [self.read_call(*self.place.source_file(lines)) for _ in range(count)]
        return self.turn(*calls, Say())[0].steps()
