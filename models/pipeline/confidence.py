"""Is this edge missing from the graph? A calibrated answer, comparable between queries."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import numpy as np

from kgstore.adjacency import Bools, Doubles, Floats, Ints, both_ways
from kgstore.logistic import chance
from kgstore.models.pipeline.boosting import apply_folds, lgb
from kgstore.models.pipeline.completeness import Completeness
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.splits import fitting_folds
from kgstore.models.signals.base import PRIOR, Column, FeatureTable, Role

ROLES: tuple[Role, ...] = get_args(Role)
# Of the linear part. Each `far_` term is of the end from which the edge is the less likely.
TERMS = (
    *("constant", "start", "against", "precision"),
    *("likelihood", "far_likelihood", "support", "far_support"),
)
SUMMARIES = ("likelihood", "far_likelihood", "precision")  # the first of an edge's features


class EdgeFeatures(NamedTuple):
    """Edges as both of their queries see them."""

    triples: Ints
    features: Floats  # `SUMMARIES`, and then each end's columns
    terms: Doubles  # one for each of `TERMS`
    linked: Bools  # a fact already joins the two ends

    @property
    def groups(self) -> Ints:
        return 2 * self.triples[:, 1] + self.linked

    @staticmethod
    def joined(parts: Iterable["EdgeFeatures"]) -> "EdgeFeatures":
        return EdgeFeatures._make(map(np.concatenate, zip(*parts, strict=True)))

    def summary(self, name: str) -> Floats:
        return self.features[:, SUMMARIES.index(name)]

    def where(self, chosen: Bools | Ints) -> "EdgeFeatures":
        return EdgeFeatures._make(values[chosen] for values in self)


@dataclass(frozen=True)
class Confidence:
    """A linear model, trees for each fold that correct it, and a shift for each group of edges.

    An edge is scored by the trees that never saw its fold. The graph's truly missing edges were
    among their unlabelled examples, and trees that had seen one could have learned to refuse it.
    """

    config: PipelineConfig
    columns: Sequence[Column]  # that the trees read
    roles: Sequence[Column]  # that the linear part reads
    weights: Mapping[str, float] = field(default_factory=dict)  # by term
    trees: tuple[lgb.Booster, ...] = ()
    slope: float = 1.0
    shifts: Doubles | None = None  # by `EdgeFeatures.groups`
    completeness: Completeness | None = None
    curve: Doubles | None = None  # (2, K) scores and their confidences, if they are not log odds

    @classmethod
    def of(cls, signals: Signals, names: Sequence[str] | None = None) -> "Confidence":
        """One that has learned nothing, whose trees will read these columns, or all they may."""
        usable = {column.name: column for column in signals.columns if not column.ranker_only}
        roles = [column for column in usable.values() if column.role]
        return cls(signals.config, [usable[name] for name in names or usable], roles)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in (*self.columns, *self.roles)))

    @property
    def directions(self) -> list[int]:
        """For each feature: 1 if it can only speak for an edge, -1 if against, and else 0."""
        by_end = [-1 if own.role == "against" else int(own.increasing) for own in self.columns]
        return [1] * len(SUMMARIES) + 2 * by_end

    def gains(self, signals: Signals) -> dict[str, float]:
        """For each signal that the trees may read, how far its columns lowered their loss."""
        gains = np.zeros(len(self.directions))
        gains += sum(trees.feature_importance("gain") for trees in self.trees)
        by_column = dict(
            zip(self.columns, gains[len(SUMMARIES) :].reshape(2, -1).sum(0), strict=True)
        )
        return {
            name: float(sum(by_column.get(column, 0) for column in signal.columns))
            for name, signal in signals.members.items()
            if by_column.keys() & signal.columns
        }

    def describe(self, signals: Signals, triples: Ints) -> EdgeFeatures:
        ends = signals.describe(both_ways(triples), self.names, self.describe_end)
        return self.join_ends(triples, *np.split(ends, 2))

    def describe_end(self, table: FeatureTable) -> Floats:
        """The log chance that the query lacks this answer, each of `ROLES`, and the columns."""
        roles = dict.fromkeys(ROLES, np.zeros(len(table.rows), np.float32))
        for column in self.roles:
            if column.role:
                roles[column.role] = np.maximum(roles[column.role], table.columns[column.name])
        missing = roles["missing"] + self.config.confidence.least_missing
        columns = table.matrix([column.name for column in self.columns])
        likelihood = table.columns[PRIOR.name] + np.log(missing)
        return np.column_stack([likelihood, *roles.values(), columns])

    def join_ends(self, triples: Ints, forward: Floats, backward: Floats) -> EdgeFeatures:
        swap, config = forward[:, :1] < backward[:, :1], self.config.confidence
        ends = np.where(swap, backward, forward), np.where(swap, forward, backward)
        likelihoods, columns = (
            [end[:, 0] for end in ends],
            [end[:, 1 + len(ROLES) :] for end in ends],
        )
        near, far = (dict(zip(ROLES, end[:, 1:].T, strict=False)) for end in ends)
        precision = np.maximum(near["precision"], far["precision"])
        terms = [
            *(np.ones(len(triples)), self._start(precision, likelihoods[0])),
            *(np.maximum(near["against"], far["against"]), precision),
            *(np.minimum(likelihood, 0) / config.likelihood_unit for likelihood in likelihoods),
            *(near["support"], far["support"]),
        ]
        features = np.column_stack([*likelihoods, precision, *columns])
        return EdgeFeatures(triples, features, np.column_stack(terms), near["links"] > 0)

    def best_ranks(self, edges: EdgeFeatures) -> Floats:
        """Each one's highest place among the answers to either of its queries, by any signal."""
        ranks = np.tile([column.rank for column in self.columns], 2)
        best: Floats = edges.features[:, len(SUMMARIES) :][:, ranks].min(1)
        return best

    def linear(self, edges: EdgeFeatures) -> Doubles:
        scores: Doubles = edges.terms @ np.array([self.weights.get(term, 0) for term in TERMS])
        return scores

    def score(self, edges: EdgeFeatures) -> Doubles:
        """The log odds that each is true, with no upper limit."""
        own_folds = fitting_folds(edges.triples)
        scores = self.linear(edges) + apply_folds(self.trees, edges.features, own_folds)
        return self.slope * scores + (0 if self.shifts is None else self.shifts[edges.groups])

    def calibrated(self, scores: Doubles) -> Doubles:
        if self.curve is not None:
            return np.interp(scores, *self.curve)
        return self.config.confidence.ceiling * chance(scores)

    def hidden_share(self, edges: EdgeFeatures) -> Doubles:
        """The chance that each candidate of a validation run is one of its held-out facts."""
        if self.completeness is None:
            return self.calibrated(self.score(edges))
        unlabelled = self.completeness.unlabelled[edges.groups]
        return (1 - unlabelled) * chance(self.score(edges) - np.log(unlabelled))

    def _start(self, precision: Floats, likelihood: Floats) -> Doubles:
        """Log odds before any learning."""
        config, rule = self.config.confidence, precision.astype(np.float64)
        by_rule = config.start_weight * rule / (config.start_ceiling - rule)
        by_prior = config.start_weight * np.exp(np.minimum(likelihood, 0))
        log_odds = np.log(by_rule + by_prior + config.start_floor)
        return log_odds / config.start_flattening + config.start_shift
