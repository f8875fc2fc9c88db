"""What a model estimates that its graph lacks, in figures and in words."""

from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Doubles, Ints
from kgstore.service.registry import Model

DIGITS = 4
UNSURE = 10  # an estimate whose limits are this many times apart is little more than a guess


@dataclass(frozen=True)
class Estimate:
    missing_share: float | None  # of the true facts. None: the model has no estimate
    looks_complete: bool
    summary: str


def missing_shares(model: Model) -> list[float] | list[None]:
    """By relation."""
    if (completeness := model.predictor.confidence.completeness) is None:
        return [None] * model.scorer.relation_count
    return [round(share, DIGITS) for share in completeness.shares[:, 0].tolist()]


def lacking_facts(model: Model) -> Doubles:
    """How many the graph lacked when the model was trained: likeliest, least and most."""
    completeness = model.predictor.confidence.completeness
    assert completeness
    return _facts(model) @ (completeness.shares / (1 - completeness.shares))


def estimate(model: Model) -> Estimate:
    confidence = model.predictor.confidence
    if confidence.completeness is None:
        return Estimate(None, False, "There is no estimate of how much this graph lacks.")
    shares, slight = confidence.completeness.shares, confidence.config.completeness.slight
    facts, lacking = _facts(model), lacking_facts(model)
    share, least, most = (lacking / (lacking + facts.sum())).tolist()
    # A small relation's share may come to less than one fact.
    complete = bool(((shares[:, 0] < slight) | ((facts * shares[:, 0]).round() == 0)).all())
    if model.training.missing is not None:
        words = f"The confidences suppose that this graph lacks {share:.1%} of its facts, as given."
    elif complete:
        words = f"This graph looks complete: each relation seems to lack under {slight:.1%} of its "
        words += "facts, or none."
    else:
        count = float(f"{lacking[0]:.2g}")
        words = f"This graph seems to lack {share:.1%} of its facts, or about {count:,.0f}."
    if most > max(UNSURE * least, UNSURE * slight):
        words += (
            f" It gives little to go on, and could lack anything from {least:.0%} to {most:.0%}."
        )
    return Estimate(round(share, DIGITS), complete, words)


def _facts(model: Model) -> Ints:
    relations = model.graph.once_each(model.trained)[:, 1]
    return np.bincount(relations, minlength=model.scorer.relation_count)
