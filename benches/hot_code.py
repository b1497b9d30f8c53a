"""Writes hot-code.ld from the functions that a usual session runs. It needs valgrind, and a binary with symbols:

CARGO_PROFILE_RELEASE_STRIP=false cargo build --release && python3 -m benches.hot_code target/release/helmline
"""

import os
import re
import shlex
import sys
from pathlib import Path

from .drivers.stream_json import Helmline
from .model.replies import Say
from .options import REPOSITORY
from .scratch import scratch

SCRIPT = """/* Written by benches/hot_code.py. A name that no longer exists does no harm. */
SECTIONS {{ .text.hot : {{ *(
.text .text.main .text.startup .text._R* .text.unlikely._R* .text._ZN6memchr*
{}
) }} }} INSERT AFTER .text;
"""
# Without the hash at its end, which changes with every compiler and dependency.
FUNCTION = re.compile(r"^fn=(_ZN\S+)17h[0-9a-f]{16}E", re.MULTILINE)


def functions_run(binary: Path, tls: bool) -> set[str]:
    with scratch(tls=tls) as place:
        log = place.root / "calls"
        valgrind = "valgrind -q --tool=callgrind --demangle=no --compress-strings=no"
        command = f'exec {valgrind} --callgrind-out-file={log} {shlex.quote(str(binary))} "$@"'
        wrapper = place.write("wrapper", f"#!/bin/sh\n{command}\n")
        wrapper.chmod(0o700)
        with Helmline(place, wrapper) as agent:
            agent.initialize()
            agent.turn(Say(300))
            agent.read_steps(3, lines=60)
            agent.control("end_session")
            os.waitid(os.P_PID, agent.child.pid, os.WEXITED | os.WNOWAIT)
        return set(FUNCTION.findall(log.read_text()))


def main() -> None:
    binary = Path(sys.argv[1]).absolute()
    names = sorted(functions_run(binary, tls=False) | functions_run(binary, tls=True))
    (REPOSITORY / "hot-code.ld").write_text(SCRIPT.format("\n".join(f".text.*{name}17h*" for name in names)))


if __name__ == "__main__":
    main()
