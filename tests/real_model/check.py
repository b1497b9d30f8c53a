"""Start llama-server and drive helmline against it in process mode, once for each API. Started by ./run."""

import argparse
import http.client
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Api:
    name: str
    flags: list[str]
    base_path: str
    env: dict[str, str]


APIS = [
    Api("Anthropic Messages", ["--provider=anthropic"], "", {"ANTHROPIC_API_KEY": "placeholder"}),
    Api("Chat Completions", ["--provider=local"], "/v1", {}),
    Api("Responses", ["--provider=local", "--api=responses"], "/v1", {}),
]

HOST = "127.0.0.1"
CONTEXT_TOKENS = 2048
TIMEOUT_SECONDS = 120
FILE_NAME = "notes.txt"
FILE_TEXT = "hello world"

# What should hold, and whether it did.
Checks = dict[str, bool]


@dataclass(frozen=True)
class Run:
    """What one helmline process did with one prompt."""

    exit_code: int | None  # None if it had to be killed.
    stdout: str
    stderr: str

    def frames(self, kind: str) -> list[dict]:
        frames = (json.loads(line) for line in self.stdout.split("\n") if line)
        return [frame for frame in frames if frame["type"] == kind]

    def blocks(self, role: str, kind: str) -> list[dict]:
        return [block for frame in self.frames(role) for block in frame["message"]["content"] if block["type"] == kind]

    def result(self) -> dict:
        results = self.frames("result")
        return results[0] if len(results) == 1 else {}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def is_ready(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


@contextmanager
def llama_server(program: Path, model: Path, log_path: Path) -> Iterator[str]:
    """Yield the server's URL once the model has loaded, and stop the server afterwards."""
    port = free_port()
    command = [
        program,
        *("--model", model),
        *("--chat-template-file", Path(__file__).with_name("template.jinja")),
        *("--host", HOST),
        *("--port", str(port)),
        *("--ctx-size", str(CONTEXT_TOKENS)),
        *("--parallel", "1"),
        *("--threads", "1"),
        *("--temp", "0"),
    ]
    with tempfile.TemporaryDirectory() as home, log_path.open("w") as log:
        server = subprocess.Popen(command, env={"HOME": home}, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"llama-server did not start; see {log_path}")
                time.sleep(0.1)
            yield f"http://{HOST}:{port}"
        finally:
            server.kill()
            server.wait()


def run_helmline(program: str, api: Api, url: str, prompt: str) -> Run:
    """Send one prompt to a fresh process that has a scratch home and workspace and no inherited environment."""
    command = [
        program,
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--include-partial-messages",
        *api.flags,
        f"--base-url={url}{api.base_path}",
        "--model=smollm2",
        "--tools=Read",
        "--system-prompt=",
        "--max-output-tokens=128",
        "--max-turns=3",
    ]
    frame = json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
        Path(workspace, FILE_NAME).write_text(f"{FILE_TEXT}\n")
        try:
            done = subprocess.run(
                command,
                input=f"{frame}\n".encode(),
                capture_output=True,
                cwd=workspace,
                env={"HOME": home, **api.env},
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as late:
            return Run(None, (late.stdout or b"").decode(), (late.stderr or b"").decode())
    return Run(done.returncode, done.stdout.decode(), done.stderr.decode())


def check_tool_turn(run: Run) -> Checks:
    call_ids = [
        call["id"]
        for call in run.blocks("assistant", "tool_use")
        if call["name"] == "Read" and Path(call["input"].get("file_path", "")).name == FILE_NAME
    ]
    outputs = [output for output in run.blocks("user", "tool_result") if output["tool_use_id"] in call_ids]
    events = [frame["event"] for frame in run.frames("stream_event")]
    deltas = {event["delta"]["type"] for event in events if event["type"] == "content_block_delta"}
    result = run.result()
    usage = result.get("usage", {})
    succeeded = result.get("subtype") == "success" and result.get("is_error") is False
    return {
        "the model's Read call ran": any(not output.get("is_error") for output in outputs),
        "the tool result holds the file's content": any(FILE_TEXT in str(output["content"]) for output in outputs),
        "the server answered the follow-up request": succeeded and result["num_turns"] > 1 and bool(result["result"]),
        "the result is success and the exit code 0": succeeded and run.exit_code == 0,
        "usage counts input and output tokens": usage.get("input_tokens", 0) > 0 and usage.get("output_tokens", 0) > 0,
        "stream_event frames carry the call and the answer": {"input_json_delta", "text_delta"} <= deltas,
        "no request was retried": all(frame["subtype"] != "api_retry" for frame in run.frames("system")),
        "stderr is empty": not run.stderr,
    }


def check_overflow(run: Run) -> Checks:
    result = run.result()
    return {
        "the result is an error and the exit code 1": result.get("is_error") is True and run.exit_code == 1,
        "error_code is context_overflow": result.get("error_code") == "context_overflow",
        "stderr is empty": not run.stderr,
    }


SCENARIOS = [
    ("tool call", f"Read {FILE_NAME}", check_tool_turn),
    ("oversized prompt", "word " * (2 * CONTEXT_TOKENS), check_overflow),
]


def report(title: str, run: Run, checks: Checks) -> None:
    result = run.result()
    print(f"{title}: {result.get('errors') or result.get('result')!r}")
    for claim, held in checks.items():
        print(f"  {'ok  ' if held else 'FAIL'} {claim}")
    if not all(checks.values()):
        print(f"exit code: {run.exit_code}\nstdout:\n{run.stdout}\nstderr:\n{run.stderr}")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helmline", required=True)
    parser.add_argument("--server", type=Path, required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--server-log", type=Path, required=True)
    args = parser.parse_args()
    found = shutil.which(args.helmline) or sys.exit(f"{args.helmline} is not an executable")
    helmline = str(Path(found).absolute())

    # Python's default is to die at once, which would leave the server running.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))

    outcomes = []
    with llama_server(args.server, args.model, args.server_log) as url:
        for api in APIS:
            for scenario, prompt, check in SCENARIOS:
                run = run_helmline(helmline, api, url, prompt)
                checks = check(run)
                report(f"{api.name}, {scenario}", run, checks)
                outcomes += checks.values()
    if not all(outcomes):
        sys.exit(f"{outcomes.count(False)} of {len(outcomes)} checks failed; the server's log is {args.server_log}")
    print(f"All {len(outcomes)} checks passed")


if __name__ == "__main__":
    main()
