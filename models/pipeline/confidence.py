"""Is this edge missing from the graph? A calibrated answer, comparable between queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Bools, Doubles, Floats, Ints, both_ways
from kgstore.models.pipeline.boosting import apply_trees, boost, lgb
from kgstore.models.pipeline.calibration import beats_chance, calibration_curve, clearly_worse
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.splits import FITTING_FOLDS
from kgstore.models.signals.base import PRIOR, Column, FeatureTable, Role


class EdgeFeatures(NamedTuple):
    """Edges as both of their queries see them."""

    features: Floats  # each end's likelihood, `precision`, and each end's columns; likelier first
    precision: Floats  # of the best rule
    unlinked: Bools  # no fact joins the two ends yet

    @property
    def likelihood(self) -> Floats:
        return self.features[:, 0]


@dataclass(frozen=True)
class Confidence:
    """Trees for each fold, and a curve from their scores to the share that were hidden facts.

    An edge is scored by the trees that never saw its fold. The graph's truly missing edges were
    among their negatives, and trees that had seen one could have learned to refuse it.

    At the curve's top the trees' order is noise, so there the best rule's precision orders edges,
    with a bonus for one that joins two unlinked entities.
    """

    config: PipelineConfig
    columns: Sequence[Column]
    trees: tuple[lgb.Booster, ...] = ()
    knots: Doubles = field(default_factory=lambda: np.zeros((2, 1)))  # scores, and each's share
    bonus_from: float = np.inf  # the trees' score from which an unlinked pair gets the bonus
    bonus: float = 0.0

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def describe(self, signals: Signals, triples: Ints) -> EdgeFeatures:
        ends = signals.describe(both_ways(triples), self.names, self.describe_end)
        return self.join_ends(*np.split(ends, 2))

    def describe_end(self, table: FeatureTable) -> Floats:
        """The log chance that the query lacks this answer, and then the columns."""
        columns = table.matrix(self.names)
        missing = self._role("missing", columns) + self.config.confidence.least_missing
        return np.column_stack([table.columns[PRIOR.name] + np.log(missing), columns])

    def join_ends(self, forward: Floats, backward: Floats) -> EdgeFeatures:
        swap = forward[:, :1] < backward[:, :1]
        ends = np.where(swap, backward, forward), np.where(swap, forward, backward)
        likelihoods, columns = [end[:, 0] for end in ends], [end[:, 1:] for end in ends]
        precision = np.maximum(*(self._role("precision", own) for own in columns))
        features = np.column_stack([*likelihoods, precision, *columns])
        return EdgeFeatures(features, precision, self._role("links", columns[0]) == 0)

    def score(self, edges: EdgeFeatures, folds: Ints) -> Doubles:
        scores = self._by_trees(edges, folds)
        bonus = self.bonus * ((scores >= self.bonus_from) & edges.unlinked)
        order: Doubles = self.config.confidence.tie_break * (edges.precision + bonus)
        return scores + order * (scores >= self.saturation)

    @property
    def saturation(self) -> float:
        """The score from which confidence rises no further."""
        scores, shares = self.knots
        return float(
            scores[np.argmax(shares >= min(shares[-1], self.config.confidence.sure_share))]
        )

    def hidden_share(self, scores: Doubles) -> Doubles:
        return np.interp(scores, *self.knots)

    def calibrated(self, scores: Doubles) -> Doubles:
        """The chance of being true, if the graph lacks as many facts as were hidden.

        Then a validation run's edges hold one truly missing fact for each hidden one. The real
        list has no hidden facts, so of 1 - share edges that remain, `share` are right.
        """
        share = self.hidden_share(scores)
        return np.minimum(share / (1 - share), self.config.confidence.ceiling)

    def fit(
        self,
        edges: EdgeFeatures,
        right: Bools,
        folds: Ints,
        chance: float,
        seed: int,
        deadline: float,
    ) -> "Confidence":
        """Fit on candidates of the fitting folds. `chance` is how often a blind guess is right."""
        fitted, config = self, self.config
        if right.sum() >= config.confidence.min_examples and len(np.unique(folds)) == FITTING_FOLDS:
            unseen = (folds == fold for fold in range(FITTING_FOLDS))
            trees = tuple(self._fit_trees(edges, right, rows, seed, deadline) for rows in unseen)
            fitted = replace(self, trees=trees)
        scores = fitted._by_trees(edges, folds)
        order = np.argsort(-scores, kind="stable")
        if not beats_chance(right[order], chance, config.calibration):
            return fitted
        knots = calibration_curve(scores[order], right[order], config.calibration)
        return replace(fitted, knots=knots)._with_bonus(scores, right, edges.unlinked)

    def _with_bonus(self, scores: Doubles, right: Bools, unlinked: Bools) -> "Confidence":
        config, top = self.config.confidence, scores >= self.saturation
        apart, linked = right[top & unlinked], right[top & ~unlinked]
        if len(apart) < config.min_unlinked or (
            apart.mean() < config.sure_share
            and clearly_worse(apart, right[top], self.config.calibration)
        ):
            return self
        if linked.sum() > config.complete_share * len(linked):
            # The graph has few such gaps of its own, and they are as likely exceptions to rules.
            return replace(self, bonus_from=self.saturation, bonus=1.0)
        # Only the better half, since mistakes gather at the level's lower end.
        return replace(self, bonus_from=float(np.median(scores[top])), bonus=config.unlinked_bonus)

    def _role(self, role: Role, columns: Floats) -> Floats:
        own = [column.role == role for column in self.columns]
        best: Floats = columns[:, own].max(1, initial=0)
        return best

    def _start(self, edges: EdgeFeatures) -> Doubles:
        """Log odds before any learning."""
        config, precision = self.config.confidence, edges.precision.astype(np.float64)
        by_rule = config.start_weight * precision / (config.start_ceiling - precision)
        by_prior = config.start_weight * np.exp(np.minimum(edges.likelihood, 0))
        log_odds = np.log(by_rule + by_prior + config.start_floor)
        return log_odds / config.start_flattening + config.start_shift

    def _by_trees(self, edges: EdgeFeatures, folds: Ints) -> Doubles:
        scores = self._start(edges)
        for fold, trees in enumerate(self.trees):
            own = folds % FITTING_FOLDS == fold
            scores[own] += apply_trees(trees, edges.features[own])
        return scores

    def _fit_trees(
        self, edges: EdgeFeatures, right: Bools, unseen: Bools, seed: int, deadline: float
    ) -> lgb.Booster:
        config, start, examples = self.config.confidence, self._start(edges), int(right.sum())
        hard = min(config.hard_per_example * right.mean(), 1)
        easy = ~right & (start < np.quantile(start, 1 - hard))
        kept = ~easy | (np.random.default_rng(seed).random(len(right)) < config.easy_share)
        weights = np.where(easy, 1 / config.easy_share, 1)
        train, check = (
            lgb.Dataset(edges.features[own], right[own], weight=weights[own], init_score=start[own])
            for own in (kept & ~unseen, kept & unseen)
        )
        by_end = [int(column.increasing) for column in self.columns]
        increasing = [1] * (edges.features.shape[1] - 2 * len(by_end)) + 2 * by_end
        settings = {"objective": "binary", "monotone_constraints": increasing, "seed": seed}
        settings["min_data_in_leaf"] = int(config.trees.leaf_size.of(examples))
        return boost(config.trees, examples, settings, (train, check), deadline)
