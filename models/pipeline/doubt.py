"""The chance that a fact is wrong, from how facts differ from corruptions of them.

Corruptions are wrong edges with a label, and the graph's facts hold an unknown share of wrong ones
without. So this is the confidence's problem turned round, and the same estimate finds that share.
A true fact with little evidence is as common among the true as among the wrong, and is not doubted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from kgstore.adjacency import Bools, Doubles, Floats, Ints
from kgstore.logistic import Labels, chance, log_odds, platt_scaling
from kgstore.models.pipeline.boosting import apply_folds, cross_fit
from kgstore.models.pipeline.completeness import ODDS, TINY, Tally, posterior
from kgstore.models.pipeline.config import (
    CompletenessConfig,
    DoubtConfig,
    PipelineConfig,
    TreeConfig,
)
from kgstore.models.pipeline.splits import fitting_folds

QUARTILE = 0.75


class HeldOutEdges(NamedTuple):
    """Edges, each described while it was out of the graph."""

    triples: Ints
    features: Floats

    @property
    def folds(self) -> Ints:
        return fitting_folds(self.triples)

    def every_other(self) -> "HeldOutEdges":
        return HeldOutEdges(self.triples[::2], self.features[::2])

    @staticmethod
    def joined(parts: Sequence["HeldOutEdges"]) -> "HeldOutEdges":
        return HeldOutEdges._make(map(np.concatenate, zip(*parts, strict=True)))


def doubts(
    facts: HeldOutEdges,
    corruptions: HeldOutEdges,
    directions: Sequence[int],
    config: PipelineConfig,
    seed: int,
    deadline: float,
    *,
    undoes: bool,
) -> Doubles:
    """The chance that each fact is an error of the same kind as these corruptions.

    `directions` has 1 for a feature that can only speak for an edge, and -1 for one against.
    If the kind `undoes` itself, the errors' own corruptions are true, and look it.
    """
    if len(corruptions.triples) < config.confidence.min_examples:
        return np.zeros(len(facts.triples))
    chosen = np.random.default_rng(seed).permutation(len(facts.triples))[: config.doubt.examples]
    both = HeldOutEdges.joined([HeldOutEdges._make(own[chosen] for own in facts), corruptions])
    wrong, relations = np.arange(len(both.triples)) >= len(chosen), both.triples[:, 1]
    count, start = facts.triples[:, 1].max() + 1, np.log(len(corruptions.triples) / len(chosen))
    settings = {"monotone_constraints": [-own for own in directions], "seed": seed}

    def scores(trees: TreeConfig, labels: Labels) -> tuple[Doubles, ...]:
        """Of the examples, and of all the facts."""
        examples = both.features, np.full(len(wrong), start), labels
        fitted = cross_fit(trees, *examples, both.folds, settings, deadline)
        return tuple(start + apply_folds(fitted, own.features, own.folds) for own in (both, facts))

    sizes = [np.bincount(relations[own], minlength=count) + 1 for own in (wrong, ~wrong)]
    per_fact = sizes[0] / sizes[1]  # corruptions, which a crowded relation has little room for
    learned, own = scores(config.doubt.first_trees, Labels(wrong))
    overlaps, alike = _overlaps(relations, learned, wrong, count)

    def credible(shares: Doubles) -> Doubles:
        """True facts can make a share of any size, so a large one is no better a sign of errors."""
        usual = np.minimum(shares, config.doubt.most_mild_errors)
        return usual / (usual + _lookalikes(overlaps - usual * undoes))

    # A few errors may miss the top of the list by luck, and then show no plateau. They still lie
    # among the corruptions, where they are as likely to be errors as exceptions.
    least = np.minimum(alike, config.doubt.shares.most_odds) * credible(alike) / 2
    shares = _wrong_shares(relations, learned, wrong, per_fact, config.doubt.shares)
    errors = credible(shares := np.maximum(shares, least))
    unlabelled, deviations = shares / (shares + per_fact), config.calibration.scaling
    labels = Labels(wrong, unlabelled[relations])
    if unlabelled[relations[wrong]].mean() > config.doubt.least_unlabelled:
        learned, own = scores(config.doubt.trees, labels)
    slope, shift, shifts = platt_scaling(learned, relations, count, labels, deviations)
    shifts += shift + np.log(unlabelled)
    return chance(slope * own + shifts[facts.triples[:, 1]]) * errors[facts.triples[:, 1]]


def doubts_of_exceptions(
    facts: HeldOutEdges, corruptions: HeldOutEdges, config: DoubtConfig
) -> Doubles:
    """For facts that break a nearly perfect regularity, whose strength is their last feature.

    Errors that are plausible in every other way look like no corruption, so their share is not
    found. Nothing tells them from true exceptions, and so they are given at most even odds.
    """
    count = facts.triples[:, 1].max() + 1
    broken, testable = (
        np.bincount(own.triples[:, 1], own.features[:, -1] >= config.regularity, count)
        / (np.bincount(own.triples[:, 1], minlength=count) + 1)
        for own in (facts, corruptions)
    )
    errors = np.minimum(config.most_mild_errors * testable / np.maximum(broken, TINY), 1)
    strengths = facts.features[:, -1].clip(max=1)
    return np.where(strengths >= config.regularity, strengths * errors[facts.triples[:, 1]] / 2, 0)


def _wrong_shares(
    relations: Ints, scores: Doubles, wrong: Bools, per_fact: Doubles, config: CompletenessConfig
) -> Doubles:
    """The expected share of each relation's facts that look as corruptions do."""
    usual, corruptions = wrong.sum() / (~wrong).sum(), np.bincount(relations, wrong, len(per_fact))
    tally = Tally.of(2 * relations, scores, wrong, corruptions.astype(np.int64), rounds=1)
    # Counts only shrink, until every relation has the usual number of corruptions for each fact.
    excess = (per_fact / usual).repeat(2)[:, None]
    tally = Tally(tally.held_out / np.maximum(excess, 1), tally.others * np.minimum(excess, 1))
    shares: Doubles = posterior(tally, usual, config)[::2] @ ODDS
    return shares


def _overlaps(relations: Ints, scores: Doubles, wrong: Bools, count: int) -> tuple[Doubles, ...]:
    """By relation, the share of corruptions that look like facts, and of facts that look like them.

    Each is measured at the other's quartile, since the worst facts may be errors.
    """
    overlaps, alike = np.ones(count), np.zeros(count)
    for relation in np.intersect1d(relations[wrong], relations[~wrong]):
        facts, others = (scores[own & (relations == relation)] for own in (~wrong, wrong))
        overlaps[relation] = np.mean(others <= np.quantile(facts, QUARTILE))
        alike[relation] = np.mean(facts > np.quantile(others, 1 - QUARTILE)) / QUARTILE
    return overlaps, alike


def _lookalikes(overlaps: Doubles) -> Doubles:
    """The odds that a true fact looks like an error. With no separation, all do.

    A binormal ROC curve gives the true facts that lie among the worse half of the corruptions.
    """
    separations = ndtri(QUARTILE) - ndtri(np.maximum(overlaps, 0))
    return np.exp(log_odds(2 * ndtr(-separations)))
