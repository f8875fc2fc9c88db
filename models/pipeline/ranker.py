"""Given that a query has a missing answer, which is it? Boosted trees re-rank a shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgstore.adjacency import Bools, Doubles, Floats, Ints, as_triples, both_ways
from kgstore.graph import Graph
from kgstore.models.pipeline.boosting import apply_trees, boost, lgb
from kgstore.models.pipeline.config import RankerConfig
from kgstore.models.pipeline.features import QueryBatch, Signals
from kgstore.models.signals.base import PRIOR, FeatureTable
from kgstore.threads import map_chunks

TINY = 1e-30  # keeps a division or a logarithm finite
MAX_LOGIT = 60  # and this an exponential, in single precision
_HASH = np.array([31, 7])  # of a query, so that it checks in every round or in none


@dataclass(frozen=True)
class Examples:
    """Shortlists that hold a hidden answer, thinned out."""

    features: Floats  # every column of the signals
    right: Bools
    log_kept: Floats  # each row's chance of being among these
    sizes: Ints  # rows of each query
    checking: Bools  # for each query: does it decide when to stop, and fit nothing?

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Examples(*map(np.concatenate, columns))


def gather_examples(
    signals: Signals, hidden: Ints, known: Graph, effort: float, seed: int
) -> Examples:
    """Ask queries that `hidden` answers. Other facts of `known` are not negatives."""
    config, names = signals.config.ranker, [column.name for column in signals.columns]
    limit = int(effort * min(config.queries, config.scores / known.entity_count))
    edges = np.random.default_rng(seed).permutation(both_ways(hidden))[:limit]
    queries, wanted = np.unique(edges[:, :2], axis=0), known.with_triples(hidden)

    def gather(chunk: Ints) -> Examples:
        batch = QueryBatch(signals, queries[chunk])
        table = batch.shortlist()
        triples, prior = as_triples(table.edges), table.columns[PRIOR.name]
        right = wanted.contains(triples)
        wrong = ~right & ~known.contains(triples)
        weights = np.exp(prior / config.temperature) * wrong
        shares = weights / (np.bincount(table.rows, weights)[table.rows] + TINY)
        chance = np.minimum(config.negatives * shares + config.least_chance, 1) * wrong + right
        draws = np.random.default_rng([seed, chunk[0]]).random(len(chance))
        kept = (draws < chance) & (np.bincount(table.rows, right)[table.rows] > 0)
        rows, sizes = np.unique(table.rows[kept], return_counts=True)
        return Examples(
            batch.join(table.where(kept), names).matrix(names),
            right[kept],
            np.log(chance[kept]).astype(np.float32),
            sizes,
            queries[chunk[rows]] @ _HASH % config.checking_every == 0,
        )

    return Examples.joined(map_chunks(gather, signals.chunks(queries)))


@dataclass(frozen=True)
class Ranker:
    columns: Sequence[str]
    trees: lgb.Booster | None  # None: there was too little to learn from, and the prior ranks
    starts: Sequence[str] = (PRIOR.name,)  # the trees correct the mean of these columns

    def score(self, table: FeatureTable) -> Doubles:
        start: Doubles = table.matrix(self.starts).mean(1, np.float64)
        return start + (apply_trees(self.trees, table.matrix(self.columns)) if self.trees else 0)


def fit_ranker(signals: Signals, examples: Examples, seed: int, deadline: float) -> Ranker:
    """It reads each optional signal's columns only if they help."""
    config, names = signals.config.ranker, [column.name for column in signals.columns]
    if len(examples.sizes) < config.min_queries or len(np.unique(examples.checking)) < 2:
        return Ranker([PRIOR.name], None)

    def fitted(own: Sequence[str]) -> tuple[float, Ranker]:
        starts = [column.name for column in signals.columns if column.start and column.name in own]
        read, start = (examples.features[:, [*map(names.index, x)]] for x in (own, starts))
        trees = _fit_trees(replace(examples, features=read), start.mean(1), config, seed, deadline)
        return trees.best_score["valid_0"].get("loss", np.inf), Ranker(own, trees, starts)

    optional = [[c.name for c in s.columns] for s in signals.members.values() if s.optional]
    best = fitted([name for name in names if not any(name in own for own in optional)])
    for own in filter(None, optional):
        best = min(best, fitted([*best[1].columns, *own]), key=lambda pair: pair[0])
    return best[1]


def _fit_trees(
    examples: Examples, start: Floats, config: RankerConfig, seed: int, deadline: float
) -> lgb.Booster:
    def dataset(chosen: Bools) -> tuple[lgb.Dataset, _Softmax]:
        rows = np.repeat(chosen, examples.sizes)
        data = lgb.Dataset(examples.features[rows], init_score=(start - examples.log_kept)[rows])
        return data, _Softmax(examples.right[rows], examples.sizes[chosen])

    (train, objective), (check, measure) = dataset(~examples.checking), dataset(examples.checking)
    queries = len(examples.sizes)
    settings = {"objective": objective.gradient, "metric": "None", "seed": seed}
    settings["min_sum_hessian_in_leaf"] = config.trees.leaf_size.of(queries)
    return boost(config.trees, queries, settings, (train, check), deadline, [measure.loss])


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
        return "loss", float(-np.log(self._chances(scores)[self.right] + TINY).mean()), False

    def _chances(self, scores: np.ndarray) -> Floats:
        weights = np.exp(np.clip(scores.astype(np.float32), -MAX_LOGIT, MAX_LOGIT))
        chances: Floats = weights / np.repeat(np.add.reduceat(weights, self.starts), self.sizes)
        return chances
