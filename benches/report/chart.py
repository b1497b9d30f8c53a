"""Draws docs/performance.svg: for each figure, the best peer's divided by helmline's."""

import math
from html import escape

from ..options import REPOSITORY
from .table import MISSED, TIMES, Table, show

CHART = REPOSITORY / "docs/performance.svg"
RATIO = "Best peer / helmline"
WIDTH, LEFT, RIGHT, TOP, ROW = 820, 270, 700, 56, 26
# There is no background, so each colour must stand out from both white and near black.
INK, MET, UNMET = "#747c87", "#3b82f6", "#d9730d"


def _text(x: float, y: float, text: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">{escape(text)}</text>'


def draw(table: Table) -> None:
    rows = [(row, ratio) for row in table if isinstance(ratio := row.get(RATIO), float)]
    if not rows:
        return
    lowest = min(0, math.floor(math.log10(min(ratio for _, ratio in rows))))
    highest = max(1, math.ceil(math.log10(max(ratio for _, ratio in rows))))
    bottom = TOP + ROW * len(rows)

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(ratio) - lowest) / (highest - lowest)

    title = "How many times less time, memory or size than the best peer on each row"
    parts = [
        _text(10, 20, title, weight="bold"),
        _text(10, 39, "The agent's own costs; a model's time comes on top. Log scale. Orange misses its target."),
    ]
    for tick in (10**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="{INK}" opacity="0.4"/>')
        parts.append(_text(x_of(tick), bottom + 18, f"{tick:g}{TIMES}", "middle"))
    for index, (row, ratio) in enumerate(rows):
        y = TOP + ROW * index + ROW / 2
        colour = UNMET if row.get("Outcome") == MISSED else MET
        parts += [
            _text(LEFT - 10, y + 5, str(row["Figure"]).rpartition(",")[0], "end"),
            f'<path d="M{x_of(1):.0f} {y:.0f}H{x_of(ratio):.0f}" stroke="{colour}" stroke-width="16"/>',
            _text(x_of(max(ratio, 1)) + 6, y + 5, show(ratio) + TIMES, weight="bold"),
            _text(WIDTH - 10, y + 5, str(row["Target"]), "end"),
        ]
    parts.append(_text(WIDTH - 10, TOP - 4, "Target", "end", "bold"))
    size = f'width="{WIDTH}" height="{bottom + 30}" viewBox="0 0 {WIDTH} {bottom + 30}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="{INK}">'
    CHART.write_text("\n".join([head, f"<title>{title}</title>", *parts, "</svg>\n"]))
