"""`codex app-server`."""

from pathlib import Path

from ..model.replies import Call
from ..process import Process
from ..scratch import Scratch
from .agent import Agent
from .json_rpc import JsonRpc

# With no sandbox and no login shell, a command is the same work as for the others.
CONFIG = """
model = "bench"
model_provider = "bench"
model_providers.bench = {{ name = "bench", wire_api = "responses", base_url = "{url}/v1" }}
sandbox_mode = "danger-full-access"
allow_login_shell = false
approval_policy = "never"
check_for_update_on_startup = false
analytics = {{ enabled = false }}
features = {{ apps = false, plugins = false }}
"""


class Codex(Agent, JsonRpc):
    api = "responses"
    has_many_sessions = True
    delta_mark = b'"item/agentMessage/delta"'

    def __init__(self, place: Scratch, binary: Path) -> None:
        (place.home / "config.toml").write_text(CONFIG.format(url=place.model.url))
        Process.__init__(self, place, [binary, "app-server"], {"CODEX_HOME": str(place.home)})

    def initialize(self) -> None:
        self.call("initialize", clientInfo={"name": "bench", "version": "0"})
        self.send({"method": "initialized"})
        self.open_session()

    def open_session(self) -> None:
        self.thread_id = self.call("thread/start", cwd=str(self.place.work))["thread"]["id"]

    def prompt(self, text: str) -> None:
        started = self.call("turn/start", threadId=self.thread_id, input=[{"type": "text", "text": text}])
        self.turn_id = started["turn"]["id"]

    def interrupt(self) -> None:
        self.request("turn/interrupt", threadId=self.thread_id, turnId=self.turn_id)

    def await_result(self) -> None:
        self.lines.next_with(b'"turn/completed"')

    def read_call(self, path: Path, proof: str) -> Call:
        """It reads files through its shell."""
        return self.shell_call(f"cat {path}", proof)

    def shell_call(self, command: str, proof: str) -> Call:
        return Call("exec_command", {"cmd": command}, proof)
