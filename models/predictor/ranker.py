"""Given that a query has a missing answer, which is it? Boosted trees re-rank a shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Bools, Floats, Ints, both_ways
from kgstore.graph import Graph
from kgstore.models.predictor.batches import as_triples, each_chunk, score_edges, turned
from kgstore.models.predictor.boosting import apply_trees, boost, lgb
from kgstore.models.predictor.features import FEATURES, Quota, Sources, Table
from kgstore.models.scorers.base import Scorer

SHORTLIST = Quota(embedding=128, rules=48, composed=8)
NEGATIVES = 40  # about this many of each shortlist are learned from
MIN_QUERIES = 40


@dataclass(frozen=True)
class Examples:
    """Shortlists that hold a held-out answer, thinned out."""

    features: Floats
    right: Bools
    start: Floats  # the prior, less the log of each row's chance of being kept
    sizes: Ints  # rows of each query
    checking: Bools  # for each query: does it decide when to stop, and fit nothing?

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Examples(*map(np.concatenate, columns))


def with_partners(table: Table, partners: Sequence[Scorer[Any]]) -> Floats:
    """The features, then each other embedding's scores both ways, less the query's first."""
    columns = [table.features]
    for partner in partners:
        forward = score_edges(partner, table.edges)
        both = forward + score_edges(partner, turned(table.edges))
        leaders = np.lexsort((-table.column("prior"), table.rows))
        first = leaders[np.searchsorted(table.rows, table.rows)]
        columns.append(np.column_stack([forward - forward[first], both - both[first]]))
    return np.hstack(columns) if partners else table.features


def gather_examples(
    sources: Sources,
    partners: Sequence[Scorer[Any]],
    held: Ints,
    known: Graph,
    limit: int,
    seed: int,
) -> Examples:
    """Ask up to `limit` queries that `held` answers. Other facts of `known` are not negatives."""
    edges = np.random.default_rng(seed).permutation(both_ways(held))[:limit]
    queries, wanted = np.unique(edges[:, :2], axis=0), known.with_triples(held)

    def gather(chunk: Ints) -> Examples:
        table = sources.retrieve(queries[chunk], SHORTLIST)
        triples = as_triples(table.edges)
        right = wanted.contains(triples)
        wrong = ~right & ~known.contains(triples)
        weights = np.exp(table.column("prior") / 2) * wrong
        shares = weights / (np.bincount(table.rows, weights)[table.rows] + 1e-30)
        chance = np.where(right, 1, np.minimum(NEGATIVES * shares + 0.04, 1) * wrong)
        draws = np.random.default_rng([seed, chunk[0]]).random(len(chance))
        kept = (draws < chance) & (np.bincount(table.rows, right)[table.rows] > 0)
        table = sources.enrich(table[kept])
        start = table.column("prior") - np.log(chance[kept]).astype(np.float32)
        rows, sizes = np.unique(table.rows, return_counts=True)
        checking = (queries[chunk[rows]] @ np.array([31, 7])) % 8 == 0
        return Examples(with_partners(table, partners), right[kept], start, sizes, checking)

    return Examples.joined(each_chunk(gather, sources.chunks(queries)))


@dataclass(frozen=True)
class Ranker:
    trees: lgb.Booster | None  # None: there was too little to learn from, and the prior ranks

    def score(self, table: Table, partners: Sequence[Scorer[Any]]) -> NDArray[np.float64]:
        prior = table.column("prior").astype(np.float64)
        if self.trees is None:
            return prior
        return prior + apply_trees(self.trees, with_partners(table, partners))


def fit_ranker(examples: Examples, seed: int, deadline: float) -> tuple[Ranker, bool]:
    """The ranker, and whether it uses the partners' scores, which it does only if they help."""
    if len(examples.sizes) < MIN_QUERIES or len(np.unique(examples.checking)) < 2:
        return Ranker(None), False
    widths = sorted({len(FEATURES), examples.features.shape[1]})
    fitted = [_fit_trees(examples, width, seed, deadline) for width in widths]
    best = min(fitted, key=lambda trees: trees.best_score["valid_0"].get("loss", np.inf))
    return Ranker(best), best is not fitted[0]


def _fit_trees(examples: Examples, width: int, seed: int, deadline: float) -> lgb.Booster:
    def dataset(chosen: Bools) -> tuple[lgb.Dataset, _Softmax]:
        rows = np.repeat(chosen, examples.sizes)
        data = lgb.Dataset(examples.features[rows, :width], init_score=examples.start[rows])
        return data, _Softmax(examples.right[rows], examples.sizes[chosen])

    (train, objective), (check, measure) = dataset(~examples.checking), dataset(examples.checking)
    queries = len(examples.sizes)
    settings = {
        "objective": objective.gradient,
        "metric": "None",
        "learning_rate": 0.08,
        "num_leaves": int(np.clip(np.sqrt(queries) / 2.5, 4, 64)),
        "min_sum_hessian_in_leaf": float(np.clip(queries / 1000, 2, 20)),
        "lambda_l2": 20.0,
        "feature_fraction": 0.4,
        "seed": seed,
    }
    return boost(settings, train, check.set_reference(train), 400, deadline, [measure.loss])


class _Softmax:
    """Cross-entropy within each shortlist. Unlike LambdaRank, it allows for sampled negatives."""

    def __init__(self, right: Bools, sizes: Ints) -> None:
        self.right, self.sizes, self.starts = right, sizes, np.cumsum(sizes) - sizes
        self.answers = np.repeat(np.add.reduceat(right.astype(np.float32), self.starts), sizes)

    def gradient(self, scores: np.ndarray, _: lgb.Dataset) -> tuple[Floats, Floats]:
        chances = self._chances(scores)
        expected = self.answers * chances
        return expected - self.right, expected * (1 - chances)

    def loss(self, scores: np.ndarray, _: lgb.Dataset) -> tuple[str, float, bool]:
        return "loss", float(-np.log(self._chances(scores)[self.right] + 1e-30).mean()), False

    def _chances(self, scores: np.ndarray) -> Floats:
        weights = np.exp(np.clip(scores.astype(np.float32), -60, 60))
        chances: Floats = weights / np.repeat(np.add.reduceat(weights, self.starts), self.sizes)
        return chances
