"""Correcting a model's confidences by what reviewers have said of its edges."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from kgstore.adjacency import Doubles
from kgstore.logistic import Labels, chance, log_odds, platt_scaling

# Before any review, how far off the log odds may be: the deviations of Gaussian priors.
SLOPE = 0.3  # in their scale, since a model's order is better than its level
SHIFT = 1.5  # for all edges. It takes a confidence of 0.5 to about 0.2 or 0.8
RELATION_SHIFT = 1.0  # and further for one relation's, whose gaps may be unlike the others'


@dataclass(frozen=True)
class Review:
    """One edge that someone looked at, and what the model had said of it."""

    relation: str
    right: bool
    model_confidence: float
    assumed_missing: float | None = None  # the `--missing` that the model was given
    ranks: Mapping[str, int] = field(default_factory=dict)  # in each run that listed it


@dataclass(frozen=True)
class Correction:
    """Platt scaling, with a further shift for each relation."""

    reviews: int = 0
    slope: float = 1.0
    shift: float = 0.0
    relation_shifts: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, reviews: Iterable[Review], assumed_missing: float | None = None) -> "Correction":
        """Reviews of confidences that rested on another `--missing` say nothing about these."""
        if not (own := [review for review in reviews if review.assumed_missing == assumed_missing]):
            return cls()
        names, groups = np.unique([review.relation for review in own], return_inverse=True)
        before = log_odds(np.array([review.model_confidence for review in own]))
        labels, deviations = (
            Labels(np.array([r.right for r in own])),
            (SLOPE, SHIFT, RELATION_SHIFT),
        )
        slope, shift, shifts = platt_scaling(before, groups, len(names), labels, deviations)
        return cls(len(own), slope, shift, dict(zip(names.tolist(), shifts.tolist(), strict=True)))

    def shifts(self, relations: Sequence[str]) -> Doubles:
        return np.array([self.shift + self.relation_shifts.get(name, 0.0) for name in relations])

    def apply(self, confidences: Doubles, shifts: Doubles) -> Doubles:
        """`shifts` are those of each edge's relation. A confidence of 0 stays 0."""
        if not self.reviews:
            return confidences
        corrected: Doubles = chance(self.slope * log_odds(confidences) + shifts)
        corrected[confidences == 0] = 0
        return corrected
