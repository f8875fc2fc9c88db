"""Fitting the confidence to validation runs, in which only the held-out true edges are labelled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from kgstore.adjacency import Bools, Doubles, Ints
from kgstore.logistic import Labels, Prior, chance, fit_logistic, platt_scaling
from kgstore.models.pipeline.boosting import cross_fit
from kgstore.models.pipeline.completeness import Completeness, Tally, estimate_completeness
from kgstore.models.pipeline.confidence import TERMS, Confidence, EdgeFeatures
from kgstore.models.pipeline.config import CalibrationConfig, TreeConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.splits import AUDIT_FOLD, folds
from kgstore.models.pipeline.validation import ValidationRun
from kgstore.models.training.options import Training

BY_RULES = {"support": 1.0, "far_support": 1.0, "against": -1.0}  # linear weights
JITTER = 1e-6  # parts the edges that tie by those, which would otherwise go by their ids


def fit_confidence(
    head: Confidence, runs: Sequence[ValidationRun], training: Training, deadline: float
) -> Confidence:
    """A first fit only orders the candidates, which shows how much is missing.

    The second learns the chance of being true, by allowing for that many unlabelled true edges.
    """
    config, seed = head.config, training.seed
    fitting = [np.flatnonzero(folds(run.edges.triples) != AUDIT_FOLD) for run in runs]
    parts = [
        [x[own] for x in (*run.edges, run.right)] for run, own in zip(runs, fitting, strict=True)
    ]
    *described, right = map(np.concatenate, zip(*parts, strict=True))
    edges, share = EdgeFeatures(*described), float(np.mean([run.share for run in runs]))
    kept, weights = _thinned(head, edges, right, seed)
    examples, labels = edges.where(kept), Labels(right[kept], weights=weights)
    first = _fit_scores(head, examples, labels, config.confidence.first_trees, seed, deadline)
    scores, by_luck = first.score(edges), float(np.mean([run.chance for run in runs]))
    if not beats_chance(right[np.argsort(-scores, kind="stable")], by_luck, config.calibration):
        return replace(first, curve=np.zeros((2, 1)))

    if training.missing is None:
        by_rules = replace(head, weights=BY_RULES).linear(edges)
        by_rules += JITTER * np.random.default_rng(seed).random(len(by_rules))
        tallies = _tally(runs, fitting, scores), _tally(runs, fitting, by_rules)
        limited = runs[-1].schema.limited
        completeness = estimate_completeness(*tallies, share, limited, config.completeness)
    else:
        completeness = Completeness.given(training.missing, len(runs[0].fitting_facts), share)
    unlabelled = completeness.unlabelled
    labels = replace(labels, unlabelled=unlabelled[examples.groups])
    fitted = _fit_scores(head, examples, labels, config.confidence.trees, seed, deadline)
    slope, shift, shifts = platt_scaling(
        fitted.score(examples), examples.groups, len(unlabelled), labels, config.calibration.scaling
    )
    # The real list has no held-out facts, so only the unlabelled share of the true edges is in it.
    shifts += shift + np.log(unlabelled)
    return replace(fitted, slope=slope, shifts=shifts, completeness=completeness)


def beats_chance(held: Bools, blind: float, config: CalibrationConfig) -> bool:
    """Is the start of the list right clearly more often than `blind` guessing would be?"""
    lengths = np.unique(np.minimum(config.lengths, len(held)))
    right = np.append(0, np.cumsum(held))[lengths]
    by_luck = bdtrc(right - 1, lengths, min(config.chance_margin * blind, 1))  # a binomial tail
    return bool(np.min(by_luck) < config.significance)


def without_drift(
    confidence: Confidence, runs: Sequence[ValidationRun], signals: Signals, budget: int
) -> Confidence:
    """Once the held-out facts are back, every rule is more precise, and wrong edges score higher.

    So the doubtful edges are scored again, and all scores shift to keep those where they were.
    """
    if confidence.shifts is None:
        return confidence
    config, graph, rounds = confidence.config.calibration, signals.graph, len(runs)
    lasting = [run.edges.where(~run.right & ~run.displaced) for run in runs]
    triples = np.concatenate([edges.triples for edges in lasting])
    scores = np.concatenate([confidence.score(edges) for edges in lasting])
    order = np.argsort(-scores, kind="stable")[: rounds * min(config.rescored, budget)]
    before = scores[order][rounds // 2 :: rounds]  # as one round would list them
    again = confidence.describe(signals, graph.with_triples(triples[order]).triples)
    after = -np.sort(-confidence.score(again))
    # Further down, edges that were not scored again would have come between.
    depth = int(config.compared_share * min(len(before), len(after)))
    first, last = (int((chance(before[:depth]) > level).sum()) for level in config.doubtful)
    last = min(max(last, first + config.least_compared), depth)
    first = max(min(first, last - config.least_compared), 0)
    drift = np.median((after[:last] - before[:last])[first:]) if last else 0
    return replace(confidence, shifts=confidence.shifts - max(drift, 0))


def _tally(runs: Sequence[ValidationRun], fitting: Sequence[Ints], scores: Doubles) -> Tally:
    """`scores` are those of the runs' `fitting` rows.

    Five equally likely answers to a vacancy would look like four missing facts for each held-out
    one. So a vacancy counts once, and as held out if hiding a fact made it.
    """
    parts, starts = [], np.cumsum([len(rows) for rows in fitting])[:-1]
    for run, rows, own in zip(runs, fitting, np.split(scores, starts), strict=True):
        kept = run.without_rivals(rows[np.argsort(-own, kind="stable")])
        held_out = run.right | run.displaced
        parts.append((run.edges.groups[kept], own[np.searchsorted(rows, kept)], held_out[kept]))
    groups, scores, right = map(np.concatenate, zip(*parts, strict=True))
    hidden = np.sum([run.fitting_facts for run in runs], 0)
    return Tally.of(groups, scores, right, hidden, len(runs))


def _thinned(
    head: Confidence, edges: EdgeFeatures, right: Bools, seed: int
) -> tuple[Bools, Doubles]:
    """The examples that are learned from, and how many each stands for."""
    config, start = head.config.confidence, edges.terms[:, TERMS.index("start")]
    ranks = np.argsort(np.argsort(-start, kind="stable"))
    easy = ~right & (ranks > config.hard_per_example * right.sum())
    kept = ~easy | (np.random.default_rng(seed).random(len(right)) < config.easy_share)
    return kept, np.where(easy, 1 / config.easy_share, 1)[kept]


def _fit_scores(
    head: Confidence,
    edges: EdgeFeatures,
    labels: Labels,
    trees: TreeConfig,
    seed: int,
    deadline: float,
) -> Confidence:
    """The linear part, and then trees if there are enough examples."""
    config, deviation = head.config.confidence, head.config.confidence.weight_deviation
    priors = dict.fromkeys(TERMS, Prior(0, deviation, lowest=0)) | {
        "constant": Prior(0, deviation),
        "start": Prior(1, deviation, lowest=0),
        "against": Prior(config.against, deviation, highest=0),
    }
    weights = fit_logistic(edges.terms, labels, list(priors.values())).tolist()
    head = replace(head, weights=dict(zip(TERMS, weights, strict=True)))
    if labels.right.sum() < config.min_examples:
        return head
    settings = {"monotone_constraints": head.directions, "seed": seed}
    examples = edges.features, head.linear(edges), labels, folds(edges.triples)
    return replace(head, trees=cross_fit(trees, *examples, settings, deadline))
