"""The path network's view of a query's answers, on its own or beside the embedding's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from torch import Tensor

from kgstore.adjacency import Floats, Ints, as_triples, places_in_groups
from kgstore.models.archive import Archive
from kgstore.models.embeddings.scoring import thread_chunks
from kgstore.models.gnn.nbfnet import NBFNET, Logits, NBFNet
from kgstore.models.gnn.strongest_paths import strongest_paths
from kgstore.models.gnn.subgraphs import SubgraphSettings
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
    new_answers,
)
from kgstore.models.signals.embedding import Embedding
from kgstore.models.signals.trained import TrainedModel
from kgstore.models.training.trainer import Schedule
from kgstore.progress import stage

_COLUMNS = (
    Column("network_log_chance", increasing=True, start=True),
    Column("network_gap", increasing=True),
    Column("network_rank", rank=True),
    Column("network_outside"),
)


@dataclass(frozen=True)
class PathNetworkConfig(SignalConfig):
    shortlist: int = 32
    share: float = 0.5
    concluded: int = 8  # answers to each query that may enter the whole graph's list
    least_shown: float = 0.05  # the chance of an answer, below which its path is no reason
    least_kept: float = 0.75  # of the facts, if it is to be trained only once
    # Where nobody asked for it by name, it trains for about as long as the embedding does.
    epochs: float = 0.5
    most_queries: int = 100_000
    pilot_queries: int = 16_000  # with fewer, it has hardly begun to learn


class PathNetwork(Signal[PathNetworkConfig]):
    """Beside an embedding it serves only the ranker, as the whole graph has too many queries."""

    name, defaults, optional = NBFNET, PathNetworkConfig(), True
    needs = (Embedding,)

    def __init__(
        self,
        context: Context[PathNetworkConfig],
        trained: TrainedModel | None,
        *,
        once: bool = False,
    ) -> None:
        super().__init__(context)
        self.trained, self.alone, self._once = trained, not context.has(Embedding), once
        self.columns = ()
        if trained:
            self.scorer, self.history = trained.scorer, trained.history
            self.scorer.observe(self.graph)
            self.columns = tuple(replace(own, ranker_only=not self.alone) for own in _COLUMNS)

    @classmethod
    def fit(cls, context: Context[PathNetworkConfig], budget: Budget) -> Self:
        graph, training = context.schema.graph, budget.job.training
        if training.model == NBFNET:
            changes = training.settings
        elif NBFNET in training.ensemble:
            changes = {}
        elif epochs := _earned_epochs(context, budget):
            changes = {"epochs": epochs}
        else:
            return cls(context, None)
        # It learns nothing of any one entity, so if it never sees what later rounds hide, one
        # training serves them all.
        spared = graph if budget.later is None else graph.without(budget.later)
        once = len(spared.triples) >= context.config.least_kept * len(graph.triples)
        trained = TrainedModel.fit(NBFNET, changes, spared if once else graph, _own(budget))
        return cls(context, trained, once=once and budget.later is not None)

    def refit(self, context: Context[PathNetworkConfig], budget: Budget) -> Self:
        trained = self.trained
        if trained and not (self._once and budget.valid is not None):
            trained = trained.refit(context.schema.graph, _own(budget))
        return type(self)(context, trained, once=self._once)

    def save(self) -> Archive:
        return self.trained.save() if self.trained else super().save()

    @classmethod
    def load(cls, context: Context[PathNetworkConfig], saved: Archive) -> Self:
        if not saved.document:
            return cls(context, None)
        return cls(context, TrainedModel.load(saved, context.schema.graph, context.device))

    @property
    def network(self) -> NBFNet:
        assert isinstance(self.scorer, NBFNet)
        return self.scorer

    def prepare(self, queries: Ints, *, exact: bool) -> Prepared:
        return _Answers(self, queries) if self.trained else Prepared(self)

    def width(self, *, exact: bool) -> int:
        return self.graph.entity_count * (self.alone and exact)

    def conclusions(self, search: Search) -> Ints:
        if not self.alone:
            return super().conclusions(search)
        chunks = thread_chunks(search.queries, 0, self.context.device)
        count = self.config.concluded
        return best_conclusions(self.graph, search, chunks, lambda q: _Answers(self, q).best(count))

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        found = super().evidence(edges)
        if not self.trained or not len(edges):
            return found
        queries, rows = np.unique(edges[:, :2], axis=0, return_inverse=True)
        chances = np.exp(_Answers(self, queries).log_chances(rows, edges[:, 2]))
        new = ~self.graph.contains(as_triples(edges))  # a fact would be its own best path
        shown = np.flatnonzero(new & (chances >= self.config.least_shown))
        for row, path in zip(shown, strongest_paths(self.network, edges[shown]), strict=True):
            if path:
                walks, strength = (Walk(*path),), float(chances[row])
                found[row] = [Finding("network", walks, body=path[0], strength=strength)]
        return found


def _own(budget: Budget) -> Budget:
    training = budget.job.training
    asked = NBFNET in (training.model, *training.ensemble)
    seconds = budget.seconds if asked else budget.seconds and budget.seconds / 2
    return replace(budget, name=f"{budget.name}-{NBFNET}", seconds=seconds)


def _earned_epochs(context: Context[PathNetworkConfig], budget: Budget) -> float:
    """For the default model. 0 unless there is a GPU, or a short pilot beats the embedding."""
    config, graph, job = context.config, context.schema.graph, budget.job
    to_beat, edges = context.need(Embedding).history.best_mrr, 2 * len(graph.triples)
    if not budget.ranking or not budget.tuning or to_beat is None:
        return 0
    epochs, pilot = min(config.epochs, config.most_queries / edges), config.pilot_queries / edges
    if context.device.type == "cuda":
        return max(epochs, min(pilot, 1))
    subgraph = SubgraphSettings()
    too_dense = len(graph.triples) / graph.entity_count > subgraph.facts / subgraph.reached
    if too_dense or epochs < pilot:
        return 0
    schedule = Schedule(pilot, checks=1, checkpoint=job.checkpoint(f"pilot-{NBFNET}"))
    with stage("tuning", job.seconds):
        found = job.trainer(NBFNET, graph, {}).fit(graph, budget.valid, schedule).best_mrr
    return epochs if found and found > to_beat else 0


class _Answers(Prepared):
    """The network runs only when it is first asked."""

    def __init__(self, signal: PathNetwork, queries: Ints) -> None:
        self._network, self._queries, self._alone = signal.network, queries, signal.alone
        self._graph, self._ranked = signal.graph, signal.config.shortlist

    def best(self, k: int) -> tuple[Ints, Ints, Floats]:
        """Each query's `k` likeliest new answers, and their chances."""
        rows, tails, logits = self._new
        best = places_in_groups(rows) < k
        return rows[best], tails[best], np.exp(logits - self._log_total[rows])[best]

    def top_k(self, k: int, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        return self.best(k)[:2]

    def log_chances(self, rows: Ints, tails: Ints) -> Floats:
        logs: Floats = np.minimum(self._logits.of(rows, tails) - self._log_total[rows], 0)
        return logs

    def chances(self, table: FeatureTable) -> Floats | float:
        return np.exp(self.log_chances(table.rows, table.edges[:, 2])) if self._alone else 0.0

    def features(self, table: FeatureTable) -> np.ndarray:
        rows, tails, _ = self.best(self._ranked)
        best = np.full((len(self._queries), self._ranked), -np.inf, np.float32)
        best[rows, places_in_groups(rows)] = self.log_chances(rows, tails)
        own, outside = self.log_chances(table.rows, table.edges[:, 2]), self._logits.outside
        outside = outside - self._log_total
        gaps, ranks = (
            own - np.maximum(best[:, 0], outside)[table.rows],
            best[table.rows] > own[:, None],
        )
        return np.column_stack([own, gaps, ranks.sum(1), outside[table.rows]])

    def all_scores(self) -> Tensor | None:
        return self._logits.of_all() if self._alone else None

    @cached_property
    def _logits(self) -> Logits:
        return self._network.answer(self._queries)

    @cached_property
    def _new(self) -> tuple[Ints, Ints, Floats]:
        """The nodes that are not known answers, by query and then the likeliest first."""
        logits = self._logits
        edges = np.column_stack([self._queries[logits.rows], logits.entities])
        order = new_answers(self._graph, logits.rows, edges, logits.inside)
        return logits.rows[order], logits.entities[order], logits.inside[order]

    @cached_property
    def _log_total(self) -> Floats:
        totals = self._logits.outside.copy()
        np.logaddexp.at(totals, self._new[0], self._new[2])
        return totals
