"""The embedding's scores, beside those of a query's other answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints, answers, inverse_edges
from kgstore.engine.compiled import edge_range
from kgstore.models.archive import Archive
from kgstore.models.embeddings.base import EmbeddingModel
from kgstore.models.embeddings.scoring import score_edges, score_queries, thread_chunks, top_k
from kgstore.models.gnn.nbfnet import NBFNET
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
from kgstore.models.signals.trained import TrainedModel
from kgstore.models.training.options import Training
from kgstore.models.training.tuning import tuned
from kgstore.progress import stage

FLOOR = -1e4  # stands for a score of -inf, which a known answer has


@dataclass(frozen=True)
class EmbeddingConfig(SignalConfig):
    shortlist: int = 128
    share: float = 0.5
    ranked: int = 100  # these hold nearly all of a softmax's weight, so later ranks count alike
    concluded: int = 32  # answers to each query that may enter the whole graph's list
    exact_entities: int = 50_000  # in a larger graph, a given edge is compared with only a sample
    sampled_entities: int = 8192  # the size of that sample
    similar: int = 2  # entities with the same fact that are shown as evidence
    compared: int = 2000  # entities with that fact, among which the similar are sought


class Embedding(Signal[EmbeddingConfig]):
    name, defaults, fallback = "embedding", EmbeddingConfig(), True
    columns = (
        Column("score", increasing=True),
        Column("log_chance", increasing=True),
        Column("embedding_rank", rank=True),
        Column("score_gap", increasing=True),
        Column("best_score"),
        Column("spread"),
    )
    scorer: EmbeddingModel[Any]

    def __init__(self, context: Context[EmbeddingConfig], trained: TrainedModel) -> None:
        super().__init__(context)
        assert isinstance(trained.scorer, EmbeddingModel)
        self.trained, self.scorer, self.history = trained, trained.scorer, trained.history

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.model != NBFNET

    @classmethod
    def fit(cls, context: Context[EmbeddingConfig], budget: Budget) -> Self:
        job, graph, settings = budget.job, context.schema.graph, budget.job.training.settings
        if budget.tuning and budget.valid is not None:
            with stage("tuning", job.seconds):
                settings = tuned(graph, budget.valid, job)
        return cls(context, TrainedModel.fit(job.training.embedding, settings, graph, budget))

    def refit(self, context: Context[EmbeddingConfig], budget: Budget) -> Self:
        return type(self)(context, self.trained.refit(context.schema.graph, budget))

    def save(self) -> Archive:
        return self.trained.save()

    @classmethod
    def load(cls, context: Context[EmbeddingConfig], saved: Archive) -> Self:
        return cls(context, TrainedModel.load(saved, context.schema.graph, context.device))

    def prepare(self, queries: Ints, *, exact: bool) -> "_Scores":
        return _Scores(self, queries, sampled=self.width(exact=exact) < self.graph.entity_count)

    def width(self, *, exact: bool) -> int:
        small = self.graph.entity_count <= self.config.exact_entities
        return self.graph.entity_count if exact or small else self.config.sampled_entities

    def conclusions(self, search: Search) -> Ints:
        def answer(queries: Ints) -> tuple[Ints, Ints, Floats]:
            scores = self.prepare(queries, exact=True)
            shares = np.exp(scores.best - scores.log_total[:, None])[:, : self.config.concluded]
            rows, ranks = np.nonzero(shares > 0)
            return rows, scores.best_tails[rows, ranks], shares[rows, ranks]

        chunks = thread_chunks(search.queries, self.graph.entity_count, self.scorer.device)
        return best_conclusions(self.graph, search, chunks, answer)

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        both = zip(edges.tolist(), inverse_edges(edges).tolist(), strict=True)
        return [[Finding("similar", self._similar_facts(*ends))] for ends in both]

    @cached_property
    def directions(self) -> Floats:
        """The entities' embeddings at unit length."""
        return torch.nn.functional.normalize(self.scorer.entities.detach()).cpu().numpy()

    @cached_property
    def sampled_rows(self) -> Tensor:
        """The vectors of some entities, the same for every query, and weighted by degree."""
        weights = np.cumsum(np.sqrt(self.graph.degrees))
        marks = np.linspace(0, weights[-1], self.config.sampled_entities)
        return self.scorer.entities.detach()[np.unique(np.searchsorted(weights, marks))]

    def _similar_facts(self, *ends: list[int]) -> tuple[Walk, ...]:
        """Facts like this edge, with one end replaced by the entity that is most like it."""
        graph, count, found = self.graph.adjacency, self.config.similar, []
        for entity, step, other in ends:
            first, last = edge_range(graph, other, step ^ 1)
            heads = graph.targets[first : last : (last - first) // self.config.compared + 1]
            heads = heads[heads != entity]
            similarity = self.directions[heads] @ self.directions[entity]
            for place in np.argsort(-similarity, kind="stable")[:count]:
                pair = (int(heads[place]), other)
                found.append((similarity[place], pair[::-1] if step % 2 else pair))
        return tuple(Walk((ends[0][1],), pair) for _, pair in sorted(found, reverse=True)[:count])


class _Scores(Prepared):
    """Scores of every unknown answer, or else of a sample of entities."""

    def __init__(self, signal: Embedding, queries: Ints, *, sampled: bool) -> None:
        self._scorer, self._sampled, config = signal.scorer, sampled, signal.config
        if sampled:
            heads, steps = torch.tensor(queries, device=signal.scorer.device).T
            with torch.no_grad():
                rows = signal.scorer.entities[heads]
                self._scores = signal.scorer.score_rows(rows, steps, signal.sampled_rows)
        else:
            self._scores = score_queries(signal.scorer, queries)
            self._known = answers(signal.graph.adjacency, *queries.T)
            self._known_scores = self._scores[self._known]
            self._scores[self._known] = -torch.inf
        self._top, self.best_tails = top_k(self._scores, max(config.ranked, config.shortlist))
        self.best = self._top[:, : config.ranked]
        self._highest = np.maximum(self.best[:, 0], FLOOR)
        weights = np.exp(self.best - self._highest[:, None]).sum(1)
        self.log_total: Floats = self._highest + np.log(np.maximum(weights, 1))
        self._latest: tuple[Ints, Floats] | None = None

    def top_k(self, k: int, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        rows, ranks = np.nonzero(self._top[:, :k] > -np.inf)
        return rows, self.best_tails[rows, ranks]

    def chances(self, table: FeatureTable) -> Floats:
        chances: Floats = np.exp(np.minimum(self._own(table) - self.log_total[table.rows], 0))
        return chances

    def features(self, table: FeatureTable) -> np.ndarray:
        own, highest = self._own(table), self._highest[table.rows]
        total = np.maximum(self.log_total[table.rows], own)
        ranks = (self.best[table.rows] > own[:, None]).sum(1)
        return np.column_stack([own, own - total, ranks, own - highest, highest, total - highest])

    def all_scores(self) -> Tensor:
        scores = self._scores.clone()
        scores[self._known] = self._known_scores
        return scores

    def _own(self, table: FeatureTable) -> Floats:
        if self._latest is None or self._latest[0] is not table.edges:
            if self._sampled:
                own = score_edges(self._scorer, table.edges)
            else:
                own = self._scores[table.rows, table.edges[:, 2]].cpu().numpy()
            self._latest = table.edges, np.maximum(own, FLOOR)
        return self._latest[1]
