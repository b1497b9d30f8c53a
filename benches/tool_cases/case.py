"""What a case is, and the host that it runs on."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..drivers.stream_json import Helmline
from ..model.replies import Call, Say
from ..process import Json
from ..samples import Cost, require
from ..scratch import Scratch

FLAGS = "--permission-mode", "acceptEdits", "--permission-prompt-tool", "stdio"


class Host(Helmline):
    """Has the model make one call a turn, and approves those that ask."""

    def __init__(self, place: Scratch, binary: Path, *flags: str) -> None:
        super().__init__(place, binary, *FLAGS, *flags)
        self.is_asked = False
        self.last_request = b""

    def use(self, tool: str, proof: str = "", asks: bool = False, **arguments: object) -> Cost:
        self.is_asked = asks
        script, _ = self.turn(Call(tool, arguments, proof), Say())
        self.last_request = script.last_request
        require(b'"is_error":true' not in self.last_request, f"{tool} failed: {self.last_request[-400:]!r}")
        return script.steps()[0]

    def await_result(self) -> None:
        if self.is_asked:
            question = self.lines.next_with(b'"can_use_tool"')
            self._approve(question["request_id"], question["request"]["input"])
        super().await_result()

    def _approve(self, request_id: str, arguments: Json) -> None:
        if "questions" in arguments:
            arguments["answers"] = {asked["question"]: "The first one" for asked in arguments["questions"]}
        answer = {"behavior": "allow", "updatedInput": arguments}
        response = {"subtype": "success", "request_id": request_id, "response": answer}
        self.send({"type": "control_response", "response": response})


class Case(NamedTuple):
    name: str
    size: int
    unit: str
    step: Callable[[Host, int], Cost]
    # Fills the workspace before helmline starts, and gives more flags.
    prepare: Callable[[Scratch, int], list[str]] = lambda _place, _size: []
