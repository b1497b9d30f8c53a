"""helmline and Claude Code in process mode."""

from pathlib import Path

from ..model.replies import Call
from ..process import Json, Process
from ..samples import require
from ..scratch import Scratch, unique
from .agent import KEY, MODEL, Agent

PROCESS_MODE = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
SESSION_FLAGS = ["--include-partial-messages", "--allowedTools", "Bash"]


def helmline_env(place: Scratch) -> dict[str, str]:
    """Points any interface at the scripted model. A retry would pass for slowness, so there is none."""
    env = {"HELMLINE_MAX_RETRIES": "0", "HELMLINE_API": place.model.api}
    if place.model.api == "messages":
        return env | {"HELMLINE_MODEL": MODEL, "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": place.model.url}
    return env | {"HELMLINE_MODEL": "gpt-4.1", "OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{place.model.url}/v1"}


def claude_env(place: Scratch) -> dict[str, str]:
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    return quiet | {"ANTHROPIC_MODEL": MODEL, "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": place.model.url}


class StreamJson(Agent):
    result: Json

    def request(self, subtype: str) -> None:
        self.send({"type": "control_request", "request_id": unique(), "request": {"subtype": subtype}})

    def control(self, subtype: str) -> Json:
        self.request(subtype)
        reply = self.lines.next_with(b'"control_response"')["response"]
        require(reply["subtype"] == "success", f"{subtype} failed: {reply}")
        return dict(reply.get("response") or {})

    def initialize(self) -> None:
        self.control("initialize")

    def prompt(self, text: str) -> None:
        self.send({"type": "user", "message": {"role": "user", "content": text}})

    def interrupt(self) -> None:
        self.request("interrupt")

    def await_result(self) -> None:
        self.result = self.lines.next_with(b'"type":"result"')

    def read_call(self, path: Path, proof: str) -> Call:
        return Call("Read", {"file_path": str(path)}, proof)

    def shell_call(self, command: str, proof: str) -> Call:
        return Call("Bash", {"command": command}, proof)


class ClaudeCode(StreamJson):
    def __init__(self, place: Scratch, binary: Path) -> None:
        Process.__init__(self, place, [binary, *PROCESS_MODE, *SESSION_FLAGS], claude_env(place))


class Helmline(StreamJson):
    has_many_sessions = True

    def __init__(self, place: Scratch, binary: Path, *flags: str) -> None:
        Process.__init__(self, place, [binary, *PROCESS_MODE, *SESSION_FLAGS, *flags], helmline_env(place))
        self.channel: str | None = None

    def send(self, frame: Json) -> None:
        super().send(frame | {"channel": self.channel} if self.channel else frame)

    def open_session(self) -> None:
        self.channel = unique()
        self.initialize()

    def await_result(self) -> None:
        super().await_result()
        is_fine = not self.result["is_error"] or self.result["error_code"] == "interrupted"
        require(is_fine, f"the turn failed: {self.result.get('errors')}")
