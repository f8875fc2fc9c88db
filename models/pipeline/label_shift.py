"""Confidences for someone else's list of edges, whose share of true ones is not the graph's.

A list is taken as a mixture of *origins*: facts like those that were held out, corruptions of them,
and a link predictor's own guesses. Trees learn how each differs from the facts, and expectation
maximisation finds their shares in the list (Saerens et al. 2002).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, softmax

from kgstore.adjacency import Doubles, Floats, Ints
from kgstore.graph import Graph
from kgstore.logistic import Labels, chance
from kgstore.models.pipeline.boosting import apply_folds, cross_fit, lgb
from kgstore.models.pipeline.completeness import MOST, TINY
from kgstore.models.pipeline.confidence import Confidence, EdgeFeatures
from kgstore.models.pipeline.config import LabelShiftConfig
from kgstore.models.pipeline.corruptions import rewired, stray
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.splits import fitting_folds
from kgstore.models.pipeline.validation import ValidationRun

DECILES = np.arange(1, 10) / 10


class FactsAndCorruptions(NamedTuple):
    facts: EdgeFeatures
    corruptions: EdgeFeatures


@dataclass(frozen=True)
class Origins:
    """The first origin is the facts. Each of the others is a contrast with them, to some power."""

    config: LabelShiftConfig
    contrasts: Sequence[Sequence[lgb.Booster]]  # for corruptions, and then for each depth
    log_totals: Doubles  # (relations, origins): these make each origin's density sum to 1
    cuts: Doubles  # (deciles, 2) of the held-out facts' `hardness`...
    harder: Doubles  # ...and the share of them that is past each, since ranks tie

    def likelihoods(self, edges: EdgeFeatures, scores: Doubles) -> Doubles:
        """(N, origins), each row up to a factor. `scores` are the confidence's."""
        features, folds = _features(edges, scores), fitting_folds(edges.triples)
        logits = [np.zeros((len(scores), 1))]
        for trees, powers in zip(self.contrasts, _powers(self.config), strict=True):
            logits.append(np.outer(-apply_folds(trees, features, folds), powers))
        return np.asarray(softmax(np.hstack(logits) - self.log_totals[edges.triples[:, 1]], 1))

    def shares(self, relations: Ints, likelihoods: Doubles, hardness: Doubles) -> Doubles:
        """(relations, origins), in a list that has these edges."""
        most, unseen = self._most_facts(hardness), np.ones(likelihoods.shape[1])
        if most >= len(hardness) and not self._needs_guesses(likelihoods):
            unseen[-len(self.config.depths) :] = 0
        unseen[1:] /= unseen[1:].sum()
        unseen *= self.config.unseen_rows / 2
        shares = np.tile(unseen, (count := len(self.log_totals), 1))
        for _ in range(self.config.iterations):
            chances = _normalised(likelihoods * shares[relations])
            overall = _normalised(chances.sum(0) + unseen)
            shares = _normalised(
                _sums(relations, chances, count) + self.config.pooled_rows * overall
            )
            facts = _normalised(likelihoods * shares[relations])[:, 0].sum()
            shares[:, 0] *= min(most / (facts + 1), 1)
        return shares

    def _most_facts(self, hardness: Doubles) -> float:
        """Any sample of facts has its share of hard ones, which limits how many a list can hold.

        A list with too few was chosen by the very evidence that the model reads, so looking like
        facts says no more of it than that does.
        """
        hard = (hardness[:, None] > self.cuts).sum(0)
        return float(np.min(gammaincinv(hard + 1, MOST) / np.maximum(self.harder, TINY)))

    def _needs_guesses(self, likelihoods: Doubles) -> bool:
        """Guesses resemble easy facts, so they count only if the list's BIC is better with them."""
        rows, guesses = len(likelihoods), len(self.config.depths)

        def best_fit(own: Doubles) -> float:
            shares = _normalised(np.ones(own.shape[1]))
            for _ in range(self.config.iterations):
                shares *= (1 / (own @ shares)) @ own / rows
            return float(np.log(own @ shares).sum())

        gain = rows and best_fit(likelihoods) - best_fit(likelihoods[:, :-guesses])
        return bool(2 * gain > guesses * np.log(max(rows, 2)))


def shifted(likelihoods: Doubles, shares: Doubles, confidences: Doubles) -> Doubles:
    """An edge of any other origin is still true as often as the graph's own confidence says."""
    fact = _normalised(likelihoods * shares)[:, 0]
    return fact + (1 - fact) * confidences


def hardness(confidence: Confidence, edges: EdgeFeatures, scores: Doubles) -> Doubles:
    """(N, 2), as a link predictor lists a graph's best edges, or else each query's best answers."""
    return np.column_stack([-scores, confidence.best_ranks(edges)])


def draw_examples(
    signals: Signals, hidden: Ints, known: Graph, count: int, random: np.random.Generator
) -> FactsAndCorruptions:
    """Half of the corruptions are wrong answers to open queries, and half come on top of facts."""
    facts, visible = random.permutation(known.once_each(hidden))[:count], signals.graph.triples
    others = visible[random.integers(len(visible), size=len(facts) // 2)]
    sources = random.permutation(np.concatenate([facts[: len(others)], others]))
    few = int(signals.config.label_shift.stray_share * len(sources))
    wrong = rewired(sources, known, random), stray(sources[:few], known, random)
    edges = Confidence.of(signals).describe(signals, np.concatenate([facts, *wrong]))
    is_fact = np.arange(len(edges.triples)) < len(facts)
    return FactsAndCorruptions(edges.where(is_fact), edges.where(~is_fact))


def fit_origins(
    confidence: Confidence,
    runs: Sequence[ValidationRun],
    drawn: Sequence[FactsAndCorruptions],
    seed: int,
    deadline: float,
) -> Origins:
    config, count = confidence.config.label_shift, runs[0].schema.graph.relation_count
    facts, corruptions = map(EdgeFeatures.joined, zip(*drawn, strict=True))
    guesses, size = EdgeFeatures.joined(r.edges.where(~r.right) for r in runs), len(facts.triples)
    order, random = (
        np.argsort(-confidence.score(guesses), kind="stable"),
        np.random.default_rng(seed),
    )
    best = [guesses.where(random.permutation(order[: n * size])[:size]) for n in config.depths]
    contrasts, totals = [], [np.ones((count, 1))]
    for others, powers in zip([corruptions, *best], _powers(config), strict=True):
        edges = EdgeFeatures.joined([facts, others])
        features, folds = _features(edges, confidence.score(edges)), fitting_folds(edges.triples)
        # A guess may look better than a fact, but more evidence never makes a corruption likelier.
        directions = [1, *confidence.directions] if others is corruptions else []
        examples = features, np.zeros(len(folds)), Labels(np.arange(len(folds)) < size), folds
        settings = {"monotone_constraints": directions, "seed": seed}
        contrasts.append(cross_fit(config.trees, *examples, settings, deadline))
        logits = apply_folds(contrasts[-1], features, folds)
        weights = chance(logits)[:, None] * np.exp(np.outer(-logits, [0, *powers]))
        sums = _sums(edges.triples[:, 1], weights, count) + config.pooled_rows * weights.mean(0)
        totals.append(sums[:, 1:] / sums[:, :1])
    hard = hardness(confidence, facts, confidence.score(facts))
    cuts = np.quantile(hard, DECILES, axis=0)
    harder = (hard[:, None] > cuts).mean(0)
    return Origins(config, contrasts, np.log(np.hstack(totals)), cuts, harder)


def _powers(config: LabelShiftConfig) -> list[tuple[float, ...]]:
    return [config.powers, *[(1.0,)] * len(config.depths)]


def _features(edges: EdgeFeatures, scores: Doubles) -> Floats:
    return np.column_stack([scores, edges.features]).astype(np.float32)


def _sums(relations: Ints, values: Doubles, count: int) -> Doubles:
    return np.column_stack([np.bincount(relations, own, count) for own in values.T])


def _normalised(weights: Doubles) -> Doubles:
    return np.asarray(weights / weights.sum(-1, keepdims=True))
