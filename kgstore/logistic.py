"""Logistic regression under Gaussian priors, where some true examples may lack their label."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kgstore.adjacency import Bools, Doubles, Ints

MAX_STEPS = 100  # of the optimiser
LEAST_SLOPE = 0.1  # Platt scaling may flatten an order, but never reverse it
_CERTAINTY = 1e-12  # keeps log odds finite


@dataclass(frozen=True)
class Labels:
    """Positive and unlabelled examples (Elkan and Noto 2008). By default, plain ones."""

    right: Bools
    unlabelled: Doubles | float = 0.0  # the chance that a true example is not marked right
    weights: Doubles | float = 1.0

    def where(self, chosen: Bools) -> "Labels":
        return Labels(*(np.broadcast_to(x, chosen.shape)[chosen] for x in vars(self).values()))

    def loss(self, scores: Doubles) -> float:
        """`scores` are the log odds of being true."""
        marked, unmarked = self._chances(scores)
        return float(-(self.weights * np.log(np.where(self.right, marked, unmarked))).sum())

    def gradient(self, scores: Doubles) -> tuple[Doubles, Doubles]:
        """The loss's slope in each score, and its expected curvature."""
        marked, unmarked = self._chances(scores)
        false = chance(-scores)
        scale = self.weights * false / unmarked
        return scale * (marked - self.right), scale * marked * false

    def _chances(self, scores: Doubles) -> tuple[Doubles, Doubles]:
        labelled = 1 - self.unlabelled
        return labelled * chance(scores), self.unlabelled + labelled * chance(-scores)


class Prior(NamedTuple):
    """Of one weight."""

    mean: float
    deviation: float
    lowest: float | None = None
    highest: float | None = None


def fit_logistic(terms: Any, labels: Labels, priors: list[Prior]) -> Doubles:
    """The likeliest weight of each column of `terms`, which is a dense or a sparse matrix."""
    from scipy.optimize import minimize  # which is slow to import

    means, deviations = np.array([prior[:2] for prior in priors]).T

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        scores, pull = terms @ weights, (weights - means) / deviations**2
        slopes = terms.T @ labels.gradient(scores)[0]
        return labels.loss(scores) + pull @ (weights - means) / 2, slopes + pull

    bounds = [(prior.lowest, prior.highest) for prior in priors]
    return minimize(loss, means, jac=True, bounds=bounds, options={"maxiter": MAX_STEPS}).x


def platt_scaling(
    scores: Doubles,
    groups: Ints,
    count: int,
    labels: Labels,
    deviations: tuple[float, float, float],
) -> tuple[float, float, Doubles]:
    """A slope, a shift, and a further shift for each of `count` groups, with those deviations."""
    from scipy import sparse

    shared = sparse.csr_array(np.column_stack([scores, np.ones(len(scores))]))
    terms = sparse.hstack([shared, sparse.eye_array(count, format="csr")[groups]], format="csr")
    priors = [Prior(1, deviations[0], LEAST_SLOPE), Prior(0, deviations[1])]
    weights = fit_logistic(terms, labels, priors + count * [Prior(0, deviations[2])])
    return float(weights[0]), float(weights[1]), weights[2:]


def log_odds(chances: Doubles) -> Doubles:
    within = np.clip(chances, _CERTAINTY, 1 - _CERTAINTY)
    return np.asarray(np.log(within / (1 - within)))


def chance(log_odds: Doubles) -> Doubles:
    """Never quite 0, so that its logarithm is finite."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 100))))
