"""Reads durations such as "1h30m"."""

import re

UNIT_SECONDS = {"h": 360, "m": 60, "s": 1}


def parse(text: str) -> int:
    """The number of seconds in `text`."""
    if not re.fullmatch(r"(\d+[hms])+", text):
        raise ValueError(f"not a duration: {text!r}")
    return sum(int(count) * UNIT_SECONDS[unit] for count, unit in re.findall(r"(\d+)([hms])", text))
