"""Puts tables between their markers in docs/performance.md."""

from ..options import REPOSITORY
from .table import Table, markdown

PAGE = REPOSITORY / "docs/performance.md"
END = "<!-- end -->"


def rewrite(tables: dict[str, Table]) -> None:
    text = PAGE.read_text()
    for name, table in tables.items():
        before, marker, rest = text.partition(f"<!-- table: {name} -->")
        if END not in rest:
            raise SystemExit(f"{PAGE} has no markers for the table {name}")
        text = f"{before}{marker}\n\n{markdown(table)}\n\n{rest[rest.index(END) :]}"
    PAGE.write_text(text)
