"""Runs the chosen sections, and reports."""

import resource
import sys
import time

from .options import parse
from .report import chart, page, setup
from .report.table import Table, has_fault, load, markdown, save
from .sections import history, interfaces, large_file, peers, sdks, search, sessions, tools

# The large file comes last, as the kernel goes on writing it out for a while.
SECTIONS = {
    "peers": peers.measure,
    "interfaces": interfaces.measure,
    "sdks": sdks.measure,
    "sessions": sessions.measure,
    "history": history.measure,
    "tools": tools.measure,
    "search": search.measure,
    "large-file": large_file.measure,
}


def main() -> int:
    options = parse(list(SECTIONS))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    tables: dict[str, Table]
    if options.reuse:
        tables = load(options.reuse)
    else:
        tables = {"setup": setup.describe(options)}
        for section in options.sections:
            started = time.monotonic()
            for name, table in SECTIONS[section](options).items():
                tables[name] = table
                print(f"## {name}\n\n{markdown(table)}\n", flush=True)
            print(f"{section} took {time.monotonic() - started:.0f} s\n", file=sys.stderr)
            save(tables, options.json)
    if options.docs:
        page.rewrite(tables)
        if "peers" in tables:
            chart.draw(tables["peers"])
    return int(any(map(has_fault, tables.values())))


if __name__ == "__main__":
    sys.exit(main())
