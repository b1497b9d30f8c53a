"""The command line."""

import argparse
import os
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
PROGRAMS = Path(__file__).parent / "programs"
NODE_SDK = REPOSITORY / "sdk-node/dist/esm/index.js"


class Options(argparse.Namespace):
    sections: list[str]
    binary: Path
    quick: bool
    tree: Path | None
    claude: Path | None
    codex: Path | None
    pi: Path | None
    claude_python: Path | None
    claude_node: Path | None
    json: Path
    docs: bool
    reuse: Path | None

    def runs(self, full: int) -> int:
        """How many samples to take."""
        return min(full, 3) if self.quick else full

    def size(self, full: int) -> int:
        """For the few workloads that take long."""
        return full // 10 if self.quick else full


def existing(text: str) -> Path:
    if not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    # Links stay, as a virtual environment's Python is one.
    return Path(text).absolute()


def parse(sections: list[str]) -> Options:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Measures helmline's own costs, with a scripted model on loopback.",
        epilog="Exits 1 if a measurement fails or a target is missed.",
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}; by default all")
    add("--binary", type=Path, default=REPOSITORY / "target/release/helmline", help="by default the release build")
    add("--quick", action="store_true", help="fewer samples, and a tenth of the largest workloads")
    add("--tree", type=existing, metavar="FOLDER", help="a source tree of 50,000 files or more, for `search`")
    add("--json", type=Path, metavar="FILE", default=REPOSITORY / "target/bench.json", help="where the results go")
    add("--docs", action="store_true", help="rewrite the tables and the chart of docs/performance.md")
    add("--reuse", type=existing, metavar="FILE", help="measure nothing, and take these results for --docs")
    add = parser.add_argument_group("peers, each measured only if it is named").add_argument
    add("--claude", type=existing, metavar="FILE", help="Claude Code's binary")
    add("--codex", type=existing, metavar="FILE", help="Codex's native binary")
    add("--pi", type=existing, metavar="FILE", help="pi's command")
    add("--claude-python", type=existing, metavar="FILE", help="a Python that has claude-agent-sdk")
    add("--claude-node", type=existing, metavar="FOLDER", help="the package @anthropic-ai/claude-agent-sdk")
    options = parser.parse_intermixed_args(namespace=Options())

    if unknown := set(options.sections) - set(sections):
        parser.error(f"no section is named {', '.join(sorted(unknown))}; there are {', '.join(sections)}")
    if options.reuse and not options.docs:
        parser.error("--reuse needs --docs")
    if not options.reuse and not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; run `cargo build --release`, or give --binary")
    if "search" in options.sections and not options.tree:
        parser.error("search needs --tree")
    peers = [options.claude, options.codex, options.pi, options.claude_python, options.claude_node]
    if any(peers) and not os.environ.get("BENCH_ISOLATED"):
        parser.error("peers run only with the network cut off, which needs `ip` and a working `unshare --net`")
    is_whole = options.tree and not options.sections and (options.claude or options.codex or options.pi)
    if options.docs and not options.reuse and not is_whole:
        parser.error("the page shows one whole run, so --docs needs --tree, a peer and all sections")
    options.sections = [name for name in sections if name in (options.sections or sections)]
    options.binary = options.binary.absolute()
    return options
