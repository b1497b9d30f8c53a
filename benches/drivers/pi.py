"""pi in RPC mode."""

import json
from pathlib import Path

from ..model.replies import Call
from ..process import Process
from ..scratch import Scratch
from .agent import KEY, MODEL, Agent


class Pi(Agent):
    def __init__(self, place: Scratch, binary: Path) -> None:
        models = place.home / ".pi/agent/models.json"
        models.parent.mkdir(parents=True, exist_ok=True)
        models.write_text(json.dumps({"providers": {"anthropic": {"baseUrl": place.model.url}}}))
        flags = ["--mode", "rpc", "--provider", "anthropic", "--model", MODEL]
        Process.__init__(
            self, place, [binary, *flags], {"ANTHROPIC_API_KEY": KEY, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        )

    def initialize(self) -> None:
        self.send({"type": "get_state"})
        self.lines.next_with(b'"type":"response"')

    def prompt(self, text: str) -> None:
        self.send({"type": "prompt", "message": text})

    def interrupt(self) -> None:
        self.send({"type": "abort"})

    def await_result(self) -> None:
        self.lines.next_with(b'"type":"agent_end"')

    def read_call(self, path: Path, proof: str) -> Call:
        return Call("read", {"path": str(path)}, proof)

    def shell_call(self, command: str, proof: str) -> Call:
        return Call("bash", {"command": command}, proof)
