"""The random order in which a run's edges are offered for review, and what the answers measure.

The order follows from the run's id, so drawing a sample stores nothing. The sample is whatever
start of that order has been reviewed. Edges that people chose lie all over it, and do not count.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np

from kgstore.recalibration import Review

SAMPLE = 50  # edges, whose review gives a precision to within about a tenth
LEVEL = 0.9  # of the interval
MIN_REVIEWED = 10  # fewer give an interval too wide to show
MIN_ANSWERED = 0.8  # the share of a sample that must have a decision
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class MeasuredPrecision:
    """The share of one run's list that is right."""

    run: str
    edges: int  # that the run wrote
    reviewed: int  # of a random sample of them
    precision: float
    low: float  # these two hold the truth for nine samples in ten
    high: float

    def __str__(self) -> str:
        return (
            f"In a random sample of {self.reviewed:,} reviewed edges, {self.precision:.0%} were "
            f"right. So between {self.low:.0%} and {self.high:.0%} of that list's {self.edges:,} "
            f"edges are right, with {LEVEL:.0%} certainty."
        )


def draw(run: str, rank: Any) -> Any:
    """A number under 1, for a rank or an array. The ranks with the smallest always lie evenly."""
    return (_start(run) + rank * _GOLDEN) % 1


def measure_precision(run: str, edges: int, reviews: Iterable[Review]) -> MeasuredPrecision | None:
    """An edge of the sample that has no decision may be right or wrong, which widens the bounds."""
    verdicts = {review.ranks[run]: review.right for review in reviews if run in review.ranks}
    order = np.argsort(draw(run, np.arange(1, edges + 1))) + 1
    answered = np.isin(order, list(verdicts))
    counts = np.cumsum(answered)
    enough = np.maximum(MIN_ANSWERED * np.arange(1, edges + 1), min(MIN_REVIEWED, edges))
    if not len(ends := np.flatnonzero(answered & (counts >= enough))):
        return None
    drawn, reviewed = int(ends[-1]) + 1, int(counts[ends[-1]])
    right = sum(verdicts.get(rank, False) for rank in order[:drawn].tolist())
    low, high = _at_least(right, drawn, edges), edges - _at_least(reviewed - right, drawn, edges)
    return MeasuredPrecision(run, edges, reviewed, right / reviewed, low / edges, high / edges)


@cache
def _start(run: str) -> float:
    return int.from_bytes(sha256(run.encode()).digest()[:4]) / 2**32


def _at_least(found: int, drawn: int, edges: int) -> int:
    """The fewest such edges that a list can hold, if a sample is to find this many."""
    from scipy.stats import hypergeom  # which is slow to import

    def plausible(held: int) -> bool:
        return bool(hypergeom.sf(found - 1, edges, held, drawn) > (1 - LEVEL) / 2)

    return bisect_left(range(edges + 1), True, key=plausible)
