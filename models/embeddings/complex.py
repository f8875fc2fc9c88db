"""ComplEx (Trouillon et al. 2016), with inverse relations, N3 and relation prediction."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from kgstore.graph import Graph
from kgstore.models.devices import inner_products
from kgstore.models.embeddings.base import EmbeddingModel, ScorerSettings
from kgstore.models.embeddings.complex_gradient import ENTITY_ROWS, gradients
from kgstore.models.embeddings.losses import sampled_softmax
from kgstore.models.embeddings.sampling import Batch, EdgeSampler, Sampler, SharedNegatives


@dataclass(frozen=True)
class ComplExSettings(ScorerSettings):
    learning_rate: float = 0.3
    n3_weight: float = 0.05
    relation_weight: float = 0.25  # of the loss for predicting a fact's relation from its ends

    def scaled_to(self, graph: Graph) -> Self:
        edges = 2 * len(graph.triples)
        batch_size = int(np.clip(edges // 8, 32, self.batch_size))
        return replace(self, batch_size=batch_size, epochs=float(np.clip(9e6 / edges, 3, 20)))

    def alternatives(self) -> list[dict[str, Any]]:
        return [{"n3_weight": 0.01}, {"n3_weight": 0.12}]


class ComplEx(EmbeddingModel[ComplExSettings]):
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

    def score_rows(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        return inner_products(multiply(heads, self.relations[steps]), tails)

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return _WithNegativeSteps(graph, self.settings.batch_size, self.settings.negatives, seed)

    def loss(self, batch: Batch) -> Tensor:
        heads, tails, negatives = self.entity_rows(*(batch[name] for name in ENTITY_ROWS))
        relations = nn.functional.embedding(batch["steps"], self.relations)
        other_relations = nn.functional.embedding(batch["negative_steps"], self.relations)
        queries = multiply(heads, relations)
        scores = (queries * tails).sum(1)
        tail_loss = sampled_softmax(
            queries, scores, negatives, batch["correction"], batch["columns"]
        )
        relation_loss = sampled_softmax(
            multiply(heads, tails, conjugate_left=True),
            scores,
            other_relations,
            batch["step_correction"],
            batch["step_columns"],
        )
        parts = torch.cat([heads, relations, tails]).unflatten(1, (-1, 2))
        n3 = parts.square().sum(2).pow(1.5).sum()
        settings = self.settings
        total: Tensor = tail_loss + settings.relation_weight * relation_loss
        return total.add(n3, alpha=settings.n3_weight)

    def backward(self, batch: Batch) -> None:
        if self.device.type != "cpu":
            return super().backward(batch)
        weights = self.settings.relation_weight, self.settings.n3_weight
        to_entities, self.relations.grad = gradients(
            self.entities.data, self.relations.data, batch, *weights
        )
        if self.entities.requires_grad:
            self.entities.grad = to_entities
        return None


def multiply(left: Tensor, right: Tensor, *, conjugate_left: bool = False) -> Tensor:
    """The elementwise complex product of rows."""
    a, b = (torch.view_as_complex(rows.unflatten(-1, (-1, 2))) for rows in (left, right))
    return torch.view_as_real((a.conj() if conjugate_left else a) * b).flatten(-2)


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
