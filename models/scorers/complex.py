"""ComplEx (Trouillon et al. 2016), with inverse relations, N3 and relation prediction."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from kgstore.graph import Graph
from kgstore.models.losses import sampled_softmax
from kgstore.models.sampling import Batch, EdgeSampler, Sampler, SharedNegatives
from kgstore.models.scorers.base import Scorer, ScorerSettings


@dataclass(frozen=True)
class ComplExSettings(ScorerSettings):
    n3_weight: float = 0.05
    relation_weight: float = 0.5  # of the loss for predicting a fact's relation from its ends

    def scaled_to(self, graph: Graph) -> Self:
        edges = 2 * len(graph.triples)
        return replace(self, epochs=float(np.clip(9e6 / edges, 3, 30)))


class ComplEx(Scorer[ComplExSettings]):
    """Re⟨h, r, conj(t)⟩. A row holds the real and imaginary part of each dimension in turn."""

    def __init__(self, entity_count: int, relation_count: int, settings: ComplExSettings) -> None:
        super().__init__(entity_count, relation_count, settings)
        self.entities = nn.Parameter(1e-3 * torch.randn(entity_count, 2 * settings.dimension))
        self.relations = nn.Parameter(
            1e-3 * torch.randn(2 * relation_count, 2 * settings.dimension)
        )

    def score_pairs(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        queries = multiply(self.entities[heads], self.relations[steps])
        return torch.linalg.vecdot(queries, self.entities[tails])  # type: ignore[no-any-return]

    def score_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        return multiply(self.entities[heads], self.relations[steps]) @ self.entities.T

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return _WithNegativeSteps(graph, self.settings.batch_size, self.settings.negatives, seed)

    def loss(self, batch: Batch) -> Tensor:
        heads, tails, negatives = self.entity_rows(
            batch["heads"], batch["tails"], batch["negatives"]
        )
        relations = nn.functional.embedding(batch["steps"], self.relations)
        other_relations = nn.functional.embedding(batch["negative_steps"], self.relations)
        queries, relation_queries, scores, n3 = _Products.apply(heads, relations, tails)  # type: ignore[no-untyped-call]
        tail_loss = sampled_softmax(
            queries, scores, negatives, batch["correction"], batch["columns"]
        )
        relation_loss = sampled_softmax(
            relation_queries,
            scores,
            other_relations,
            batch["step_correction"],
            batch["step_columns"],
        )
        weights = self.settings
        total: Tensor = tail_loss + weights.relation_weight * relation_loss + weights.n3_weight * n3
        return total


def multiply(left: Tensor, right: Tensor, *, conjugate_left: bool = False) -> Tensor:
    """The elementwise complex product of rows."""
    a, b = (torch.view_as_complex(rows.unflatten(-1, (-1, 2))) for rows in (left, right))
    return torch.view_as_real((a.conj() if conjugate_left else a) * b).flatten(-2)


def products(heads: Tensor, relations: Tensor, tails: Tensor) -> tuple[Tensor, ...]:
    """The query for a tail, the query for a relation, each fact's score, and N3."""
    queries = multiply(heads, relations)
    squared_moduli = torch.cat([heads, relations, tails]).unflatten(-1, (-1, 2)).square().sum(-1)
    return (
        queries,
        multiply(heads, tails, conjugate_left=True),
        (queries * tails).sum(1),
        squared_moduli.pow(1.5).sum(),
    )


class _Products:
    apply = staticmethod(products)


class _WithNegativeSteps(EdgeSampler):
    def __init__(self, graph: Graph, batch_size: int, negatives: int, seed: int) -> None:
        super().__init__(graph, batch_size, negatives, seed)
        counts = np.bincount(self.steps.numpy(), minlength=graph.step_count)
        self.negative_steps = SharedNegatives(np.sqrt(counts + 1), 255)

    def batch(self, index: int) -> Batch:
        batch = super().batch(index)
        drawn = self.negative_steps.draw(self.random(index), batch["steps"].numpy())
        batch["negative_steps"], batch["step_correction"], batch["step_columns"] = drawn
        return batch
