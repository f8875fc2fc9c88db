"""What the trainer, the evaluator and the predictor ask of a model."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar, cast

import torch
from torch import Tensor, nn

from kgstore.graph import Graph
from kgstore.models.embeddings.optimizers import Optimizer, RowAdagrad
from kgstore.models.embeddings.sampling import Batch, EdgeSampler, Sampler


@dataclass(frozen=True)
class ScorerSettings:
    """Each model subclasses this. Every field must survive a trip through JSON."""

    dimension: int = 128
    batch_size: int = 1024
    negatives: int = 1024
    learning_rate: float = 0.1
    epochs: float = 20.0

    def scaled_to(self, graph: Graph) -> Self:
        """These defaults, adjusted to a graph's size."""
        return self

    def alternatives(self) -> list[dict[str, Any]]:
        """Changes that suit some graphs better, to be tried on validation facts."""
        return []


Settings = TypeVar("Settings", bound=ScorerSettings)


class Scorer(nn.Module, ABC, Generic[Settings]):
    """Scores (head, step, tail), higher being better. A step is a relation or its inverse."""

    def __init__(self, entity_count: int, relation_count: int, settings: Settings) -> None:
        super().__init__()
        self.relation_count = relation_count
        self.settings = settings

    @abstractmethod
    def score_pairs(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        """(B,), (B,), (B,) -> (B,)."""

    @abstractmethod
    def score_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """Score every entity as the tail: (B,), (B,) -> (B, E). Callers sort queries by step."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """The loss of one batch. Anything random belongs in the sampler."""

    def backward(self, batch: Batch) -> None:
        """Give the parameters the gradient of `loss`. A model may know a faster way."""
        self.loss(batch).backward()

    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """The final order of all tails, for a model that re-ranks a shortlist of `score_all`."""
        return self.score_all(heads, steps)

    def judge(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        """`score_pairs`, plus whatever evidence `rank_all` adds. Used to classify triples."""
        return self.score_pairs(heads, steps, tails)

    def observe(self, graph: Graph) -> None:
        """Take note of the facts, for a model that reads them when it scores. Never saved."""

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return EdgeSampler(graph, self.settings.batch_size, self.settings.negatives, seed)

    def optimizer(self) -> Optimizer:
        return RowAdagrad([(self.parameters(), self.settings.learning_rate)])

    def rate_factor(self, progress: float) -> float:
        """The share of the learning rate to use when training is `progress` done."""
        return min(1.0, 2 * (1 - progress))

    def constrain(self, batch: Batch) -> None:
        """Restore any limits on the rows that an update has just touched."""

    def warm_start(self) -> "Scorer[Any] | None":
        """A simpler model to train first, whose parameters of the same name start this one."""
        return None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class EmbeddingModel(Scorer[Settings]):
    """A scorer with a vector for each entity. No other parameter has a row for each."""

    entities: nn.Parameter

    @abstractmethod
    def score_rows(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        """Score every tail for each head, all given as vectors: (B, d), (B,), (N, d) -> (B, N)."""

    def score_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        return self.score_rows(self.entities[heads], steps, self.entities)

    def with_new_relations(self, count: int) -> Self:
        """A model of `count` untrained relations, which shares these entities and freezes them."""
        other = type(self)(len(self.entities), count, self.settings).to(self.device)
        other.entities = nn.Parameter(self.entities.data, requires_grad=False)
        return other

    def with_entities(self, rows: Tensor) -> Self:
        """The same relations over another table of entities, which a gradient may flow back to."""
        other, table = copy(self), rows if rows.requires_grad else nn.Parameter(rows, False)
        other._parameters = self._parameters | {"entities": cast(nn.Parameter, table)}
        return other

    def entity_rows(self, *ids: Tensor) -> tuple[Tensor, ...]:
        """Look up several lists of entities at once, with one sparse gradient for them all."""
        rows = nn.functional.embedding(torch.cat(ids), self.entities, sparse=True)
        return rows.split_with_sizes([len(part) for part in ids])
