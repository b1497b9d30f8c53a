"""Clocks, checks and medians."""

import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple


class WrongResult(Exception):
    """The work was not done, so its time means nothing."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise WrongResult(otherwise)


def now_ms() -> float:
    return time.perf_counter() * 1e3


class Cost(NamedTuple):
    ms: float
    cpu_ms: float


def typical(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def warm_median(runs: int, sample: Callable[[], float]) -> float:
    """The first run fills caches, and is not counted."""
    sample()
    return median(sample() for _ in range(runs))
