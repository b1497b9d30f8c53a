import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helmline.testing import call_tool, error, output

SDK = Path(__file__).resolve().parent.parent
EXAMPLES = SDK.parent / "examples"
DEMO = [json.loads(line) for line in (EXAMPLES / "demo.jsonl").read_text().splitlines()]
TRIAGE = [call_tool("mcp__app__read_ticket", number=7), output({"severity": "high", "file": "durations.py"}), "Done."]
# The replies, and what the output must hold.
CASES = {
    "hello.py": (["It parses durations."], ["It parses durations.\n"]),
    "fix_tests.py": (DEMO, ["Allow Bash", "all three tests pass.\n5 replies, 0 calls denied\n"]),
    "triage.py": (TRIAGE, ["calling mcp__app__read_ticket\n", "high: durations.py\n"]),
    "sessions.py": (["An answer."], ["An answer.\nAn answer.\n3 sessions are stored\n"]),
}


def run(command, options, stdin):
    env = os.environ | {"HELMLINE_REPLAY": options["replay"], "PYTHONPATH": str(SDK)}
    return subprocess.run(command, env=env, input=stdin, capture_output=True, text=True)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("python/*.py")))
def test_example(script, workspace, name):
    shutil.copytree(EXAMPLES / "durations", workspace, dirs_exist_ok=True)
    replies, expected = CASES[name]
    done = run([sys.executable, "-W", "error", EXAMPLES / "python" / name], script(*replies), "y\ny\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert [text for text in expected if text not in done.stdout] == []
    assert ('"h": 3600' in (workspace / "durations.py").read_text()) == (name == "fix_tests.py")


@pytest.mark.parametrize(("severity", "exit_code"), [("warning", 0), ("error", 1)])
def test_the_pipeline_prints_findings(script, severity, exit_code):
    finding = {"file": "a.py", "line": 3, "severity": severity, "message": "Off by one"}
    done = run([EXAMPLES / "pipeline.sh"], script(output({"findings": [finding]}), "Done."), "+ a diff")
    assert (done.returncode, done.stdout) == (exit_code, f"a.py:3: {severity}: Off by one\n")


def test_the_pipeline_tells_a_failed_review_from_a_clean_one(script):
    done = run([EXAMPLES / "pipeline.sh"], script(error(401, "bad key")), "+ a diff")
    assert (done.returncode, done.stdout) == (2, "")
    assert "bad key" in done.stderr
