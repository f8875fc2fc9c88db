"""How far to trust a list of candidates, in the same words for the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from kgstore.sampling import MeasuredPrecision


@dataclass(frozen=True)
class Band:
    least: float
    name: str
    advice: str


@dataclass(frozen=True)
class BandCount(Band):
    edges: int
    expected_right: float


BANDS = (
    Band(0.9, "90% or more", "Nearly all are right. Check a few, then accept the rest."),
    Band(0.7, "70% to 90%", "Most are right. Look at each."),
    Band(0.5, "50% to 70%", "More are right than wrong. Look at each."),
    Band(0.0, "Below 50%", "Most are wrong. Stop here, unless you need every edge."),
)


def count_bands(confidences: Sequence[float]) -> list[BandCount]:
    found, above = [], float("inf")
    for band in BANDS:
        own = [confidence for confidence in confidences if band.least <= confidence < above]
        found.append(BandCount(**vars(band), edges=len(own), expected_right=sum(own)))
        above = band.least
    return found


def basis(reviews: int, measured: MeasuredPrecision | None = None) -> str:
    """What the figures rest on."""
    if not reviews:
        return "That is an estimate from the graph alone. Nobody has reviewed these edges yet."
    corrected = f"That is an estimate, corrected by {reviews:,} review{'s' * (reviews != 1)}."
    return f"{corrected} {measured}" if measured else corrected
