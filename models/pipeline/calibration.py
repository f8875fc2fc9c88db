"""From a list's scores to the share of its edges that turn out to be held-out facts."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import bdtrc

from kgstore.adjacency import Bools, Doubles
from kgstore.models.pipeline.config import CalibrationConfig


def beats_chance(held: Bools, chance: float, config: CalibrationConfig) -> bool:
    """Is the start of the list right clearly more often than guessing would be?"""
    lengths = np.unique(np.minimum(config.lengths, len(held)))
    right = np.append(0, np.cumsum(held))[lengths]
    by_luck = bdtrc(right - 1, lengths, min(config.chance_margin * chance, 1))  # a binomial tail
    return bool(np.min(by_luck) < config.significance)


def clearly_worse(some: Bools, others: Bools, config: CalibrationConfig) -> bool:
    pooled = (some.sum() + others.sum()) / (len(some) + len(others))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(some) + 1 / len(others)))
    return bool(others.mean() - some.mean() > config.standard_errors * error)


def calibration_curve(scores: Doubles, held: Bools, config: CalibrationConfig) -> Doubles:
    """Rising scores and the share at each, (2, K), for a list that is given best first.

    It is isotonic regression over bins that widen down the list. The top bins would be high by
    luck, so those that cannot be told apart are one level, which starts at the last score given.
    """
    starts, width = [0], config.first_bin.of(held.sum())
    while starts[-1] + 2 * width < len(scores):
        starts.append(starts[-1] + int(width))
        width *= config.bin_growth
    bounds = np.append(starts, len(scores))
    sizes = np.diff(bounds)
    shares = np.add.reduceat(held.astype(np.float64), starts) / (sizes + 1)
    fitted = isotonic_regression(shares, weights=sizes, increasing=False)
    top = len(starts)
    for first, last in zip(fitted.blocks[1:-1], fitted.blocks[2:], strict=True):
        if clearly_worse(held[bounds[first] : bounds[last]], held[: bounds[first]], config):
            top = first
            break
    level = [[scores[bounds[top] - 1]], [np.average(fitted.x[:top], weights=sizes[:top])]]
    rest = np.stack([np.add.reduceat(scores, starts) / sizes, fitted.x])[:, top:]
    return np.hstack([level, rest])[:, ::-1].copy()
