"""From a list's scores to the share of its edges that turn out to be held-out facts."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.stats import binom

from kgstore.adjacency import Bools

Doubles = NDArray[np.float64]

CLEAR = 2.0  # standard errors, by which two shares must differ to be told apart


def beats_chance(held: Bools, chance: float) -> bool:
    """Is the start of the list right clearly more often than guessing would be?"""
    lengths = np.unique(np.minimum(5 * 2 ** np.arange(10), len(held)))
    right = np.append(0, np.cumsum(held))[lengths]
    return bool(np.min(binom.sf(right - 1, lengths, min(1.5 * chance, 1))) < 1e-4)


def clearly_worse(some: Bools, others: Bools) -> bool:
    pooled = (some.sum() + others.sum()) / (len(some) + len(others))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(some) + 1 / len(others)))
    return bool(others.mean() - some.mean() > CLEAR * error)


def calibration_curve(scores: Doubles, held: Bools) -> Doubles:
    """Rising scores and the share at each, (2, K), for a list that is given best first.

    It is isotonic regression over bins that widen down the list. The top bins would be high by
    luck, so those that cannot be told apart are one level, which starts at the last score given.
    """
    starts, width = [0], float(np.clip(held.sum() / 4, 8, 60))
    while starts[-1] + 2 * width < len(scores):
        starts.append(starts[-1] + int(width))
        width *= 1.15
    bounds = np.append(starts, len(scores))
    sizes = np.diff(bounds)
    shares = np.add.reduceat(held.astype(np.float64), starts) / (sizes + 1)
    fitted = isotonic_regression(shares, weights=sizes, increasing=False)
    top = len(starts)
    for first, last in zip(fitted.blocks[1:-1], fitted.blocks[2:], strict=True):
        if clearly_worse(held[bounds[first] : bounds[last]], held[: bounds[first]]):
            top = first
            break
    level = [[scores[bounds[top] - 1]], [np.average(fitted.x[:top], weights=sizes[:top])]]
    rest = np.stack([np.add.reduceat(scores, starts) / sizes, fitted.x])[:, top:]
    return np.hstack([level, rest])[:, ::-1].copy()
