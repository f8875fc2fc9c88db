"""What the signals that read properties have in common.

Each describes pairs and retrieves answers. A logistic fit to held-out facts, against corruptions of
them, decides whether it is kept at all, and gives its first guess at an answer's chance.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from kgstore.adjacency import Floats, Ints, answer_counts, answers, as_edges, as_triples, both_ways
from kgstore.engine.sparse_rows import Matrix, best_products, matrix, pair_products
from kgstore.logistic import Labels, Prior, fit_logistic
from kgstore.models.archive import Archive
from kgstore.models.signals.base import (
    Budget,
    Column,
    Context,
    FeatureTable,
    Finding,
    Prepared,
    Search,
    Signal,
    SignalConfig,
    Walk,
    best_conclusions,
)
from kgstore.models.signals.fields import Fields
from kgstore.progress import stage

Fitted = dict[str, list[Any]]  # its weights and the properties that matter. Empty if it is not kept
Kept = TypeVar("Kept")
Lists = list[tuple[Matrix, Matrix]]  # the product of each pair scores some heads' answers

_QUERIES_AT_ONCE = 4096
_CACHED_ROWS = 20_000_000


@dataclass(frozen=True)
class DescribedConfig(SignalConfig):
    shortlist: int = 24
    share: float = 0.25
    concluded: int = 8  # answers to each query that may enter the whole graph's list
    examples: int = 3000  # held-out facts that decide whether it helps
    corruptions: int = 4  # of each end of each
    margin: float = 3  # the log likelihood that it must gain, beyond the Bayesian criterion's price
    deviation: float = 3  # of the prior on the weight of a standardised column
    most_odds: float = 1e4  # beside a corruption. No sample shows more
    convincing_odds: float = 3  # for an edge, below which it gives no reason
    mattering: float = 0.05  # a property's share of the reasons for held-out facts, to be named
    unseen_votes: float = 0.05  # so that a few faint likenesses prove little
    shown_voters: int = 2


Config = TypeVar("Config", bound=DescribedConfig)


class Described(Signal[Config]):
    """One that is not kept has no columns, and costs nothing."""

    own_columns: ClassVar[tuple[Column, ...]]

    def __init__(self, context: Context[Config], learned: Archive, fitted: Fitted) -> None:
        super().__init__(context)
        self.learned, self._fitted = learned, fitted
        self._cache: dict[object, Any] = {}
        # The last is what it makes of the others, which a head with few examples can read alone.
        odds = Column(f"{self.name}_log_odds", increasing=True)
        self.columns = (*self.own_columns, odds) if fitted else ()
        self.properties = tuple(fitted.get("properties", ()))

    @classmethod
    def learn(cls, context: Context[Config], budget: Budget) -> Archive | None:
        """What it learns from the facts, or None if the graph has nothing for it."""
        raise NotImplementedError

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        """(N, len(own_columns)) for edges of one step."""
        raise NotImplementedError

    def retrieve(self, heads: Ints, step: int) -> Lists:
        raise NotImplementedError

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        """For an edge that the signal favours."""
        raise NotImplementedError

    def objection(self, edge: Ints, features: Floats) -> Finding | None:
        """For an edge that it holds to be unlikely."""
        return None

    @classmethod
    def fit(cls, context: Context[Config], budget: Budget) -> Self:
        graph, nothing = context.schema.graph, Archive({}, {})
        wanted = budget.job.training.properties and (graph.properties or graph.names)
        if not wanted or budget.valid is None or not len(budget.valid):
            return cls(context, nothing, {})
        with stage("weighing properties", budget.job.seconds):
            learned = cls.learn(context, budget)
            fitted = {} if learned is None else cls(context, learned, {})._weigh(budget.valid)
        return cls(context, learned if learned and fitted else nothing, fitted)

    def refit(self, context: Context[Config], budget: Budget) -> Self:
        if not self.columns:
            return type(self)(context, self.learned, {})
        with stage("weighing properties", budget.job.seconds):
            return type(self)(context, self.learn(context, budget) or Archive({}, {}), self._fitted)

    def save(self) -> Archive:
        return Archive.of_parts({"learned": self.learned}, fitted=self._fitted)

    @classmethod
    def load(cls, context: Context[Config], saved: Archive) -> Self:
        return cls(context, saved.parts()["learned"], saved.document["fitted"])

    @cached_property
    def fields(self) -> Fields:
        return Fields.of(self.graph)

    def prepare(self, queries: Ints, *, exact: bool) -> Prepared:
        return _Pairs(self, queries) if self.columns else Prepared(self)

    def conclusions(self, search: Search) -> Ints:
        if not self.columns:
            return super().conclusions(search)

        def answer(queries: Ints) -> tuple[Ints, Ints, Floats]:
            rows, tails = self.propose(queries, self.config.concluded)
            edges = np.column_stack([queries[rows], tails])
            return rows, tails, self.chances(edges, self.pairs(edges))

        order = np.argsort(search.queries[:, 1], kind="stable")
        chunks = np.array_split(order, len(order) // _QUERIES_AT_ONCE + 1)
        return best_conclusions(self.graph, search, chunks, answer)

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        if not self.columns:
            return super().evidence(edges)
        features = self.pairs(edges)
        found, chances = [list[Finding]() for _ in edges], self.chances(edges, features).tolist()
        for row in np.flatnonzero(self.odds(features) >= self.config.convincing_odds):
            if own := self.finding(edges[row], features[row]):
                found[row].append(own._replace(strength=own.strength or chances[row]))
        return found

    def objections(self, edges: Ints) -> list[list[Finding]]:
        found = super().objections(edges)
        if self.columns:
            features = self.pairs(edges)
            for row in np.flatnonzero(self.odds(features) <= 1 / self.config.convincing_odds):
                found[row] += filter(None, [self.objection(edges[row], features[row])])
        return found

    def pairs(self, edges: Ints) -> Floats:
        found = np.zeros((len(edges), len(self.own_columns)), np.float32)
        for step, rows in _by_step(edges):
            found[rows] = self.describe(edges[rows], step)
        return found

    def propose(self, queries: Ints, k: int) -> tuple[Ints, Ints]:
        """Up to `k` new answers of the right kind, shared among its lists."""
        count, keys = self.graph.entity_count, [np.empty(0, np.int64)]
        for step, own in _by_step(queries):
            heads, places = queries[own, 0], np.arange(len(own))
            rows, tails = answers(self.graph.adjacency, heads, queries[own, 1])
            known = matrix(np.append(rows, places), np.append(tails, heads), (len(own), count))
            lists, allowed = (
                self.retrieve(heads, step)[:k],
                ~self.context.schema.wrong_answers(step),
            )
            for left, right in lists:
                best = best_products(left, right, k // len(lists), allowed, known).tocoo()
                keys.append(own[best.row] * count + best.col)
        return np.divmod(np.unique(np.concatenate(keys)), count)

    def odds(self, features: Floats) -> Floats:
        """How much likelier these features are for a fact than for a corruption of one."""
        log_odds = _terms(features) @ np.array(self._fitted["weights"], np.float32)
        most = np.log(self.config.most_odds)
        odds: Floats = np.exp(np.clip(log_odds, -most, most))
        return odds

    def chances(self, edges: Ints, features: Floats) -> Floats:
        """Corruptions are drawn as often as their ends occur, so the odds multiply that chance."""
        steps, schema = edges[:, 1], self.context.schema
        uses = answer_counts(self.graph.adjacency, edges[:, 2], steps ^ 1)
        facts = schema.steps.mean_answers[steps] * schema.domain_sizes[steps]
        usual = (uses + 1) / (facts + schema.domain_sizes[steps ^ 1] + 1)
        return np.asarray(np.clip((self.odds(features) - 1) * usual, 0, 1), np.float32)

    def answers_of(self, step: int) -> Matrix:
        """Entities by their answers."""
        return self.cached(("answers", step), lambda: self._answers_of(step))

    def neighbours(self, most: int) -> Matrix:
        """Entities by up to `most` of those that a fact joins them to, evenly chosen."""
        graph, count = self.graph.adjacency, self.graph.entity_count
        starts = graph.slot_edges[graph.entity_slots]
        sizes = np.minimum(degrees := np.diff(starts), most)
        rows = np.arange(count).repeat(sizes)
        places = (
            (np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]) * degrees[rows] // sizes[rows]
        )
        return matrix(rows, graph.targets[starts[rows] + places], (count, count))

    def votes(self, nearest: Matrix, edges: Ints, step: int) -> list[Floats]:
        """For each end: of those `nearest` to it that have its step, the share with this fact."""

        def share(heads: Ints, step: int, tails: Ints) -> Floats:
            asked = self.answers_of(step)
            voters = self.cached(("voters", step), lambda: nearest @ (np.diff(asked.indptr) > 0))
            votes: Floats = pair_products(nearest, self.answers_of(step ^ 1), heads, tails)[0]
            return np.asarray(votes / (voters[heads] + self.config.unseen_votes))

        return [share(edges[:, 0], step, edges[:, 2]), share(edges[:, 2], step ^ 1, edges[:, 0])]

    def voters(self, nearest: Matrix, head: int, step: int, tail: int) -> tuple[Walk, ...]:
        """The same fact, of those that are nearest to the head."""
        found = nearest[[head]].multiply(self.answers_of(step ^ 1)[[tail]]).tocoo()
        best = found.col[np.argsort(-found.data, kind="stable")[: self.config.shown_voters]]
        return tuple(Walk((step,), (voter, tail)) for voter in best.tolist())

    def cached(self, key: object, build: Callable[[], Kept]) -> Kept:
        """For what rests on these facts. Two threads may both build it."""
        cache = self._cache
        if len(cache) * self.graph.entity_count > _CACHED_ROWS:  # most have a row for each entity
            cache = self._cache = {}
        if key not in cache:
            cache[key] = build()
        return cache[key]  # type: ignore[no-any-return]

    def _answers_of(self, step: int) -> Matrix:
        domain = self.context.schema.domain(step)
        rows, tails = answers(self.graph.adjacency, domain, np.full_like(domain, step))
        return matrix(domain[rows], tails, 2 * (self.graph.entity_count,))

    def _weigh(self, valid: Ints) -> Fitted:
        """Its weights and the properties that matter, or nothing if it does not clearly help."""
        config, random = self.config, np.random.default_rng(0)
        facts = random.permutation(valid)[: config.examples]
        true = both_ways(facts)
        false = np.tile(true, (config.corruptions, 1))
        # Another held-out fact's end, or a node that lost a fact would give itself away.
        for _, rows in _by_step(false):
            false[rows, 2] = random.permutation(false[rows, 2])
        known = self.graph.with_triples(np.concatenate([self.graph.triples, valid]))
        false = false[~known.contains(as_triples(false))]
        if not len(false):
            return {}
        terms = _terms(self.pairs(np.concatenate([true, false]))).astype(np.float64)
        right = np.arange(len(terms)) < len(true)
        labels, scale = Labels(right, weights=0.5), np.append(terms[:, :-1].std(0) + 1e-3, 1)
        weights = (
            fit_logistic(terms / scale, labels, len(scale) * [Prior(0, config.deviation)]) / scale
        )
        blind = np.log(len(true) / len(false))
        gain = labels.loss(np.full(len(terms), blind)) - labels.loss(terms @ weights)
        if gain < config.margin + len(self.own_columns) * np.log(len(facts)) / 2:
            return {}
        weights[-1] -= blind
        kept = type(self)(self.context, self.learned, {"weights": weights.tolist()})
        reasons = [own for found in kept.evidence(as_edges(facts[:300])) for own in found]
        counts = Counter(name for own in reasons for name in dict.fromkeys(own.properties))
        names = [name for name, n in counts.most_common() if n >= config.mattering * len(reasons)]
        return {"weights": weights.tolist(), "properties": names}


class _Pairs(Prepared):
    def __init__(self, signal: Described[Config], queries: Ints) -> None:
        self._own, self._queries = signal, queries
        self._latest: tuple[Ints, Floats] | None = None

    def top_k(self, k: int, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        return self._own.propose(self._queries, k)

    def chances(self, table: FeatureTable) -> Floats:
        return self._own.chances(table.edges, self._pairs(table))

    def features(self, table: FeatureTable) -> Floats:
        pairs = self._pairs(table)
        return np.column_stack([pairs, np.log(self._own.odds(pairs))])

    def _pairs(self, table: FeatureTable) -> Floats:
        if self._latest is None or self._latest[0] is not table.edges:
            self._latest = table.edges, self._own.pairs(table.edges)
        return self._latest[1]


def _by_step(rows: Ints) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(rows[:, 1], kind="stable")
    steps, starts = np.unique(rows[order, 1], return_index=True)
    return zip(steps.tolist(), np.split(order, starts[1:]), strict=False)


def _terms(features: Floats) -> Floats:
    """Most columns are mostly near 0, where a little says much."""
    return np.column_stack(
        [np.sign(features) * np.sqrt(np.abs(features)), np.ones(len(features), np.float32)]
    )
