"""RelWalk (Bollegala et al. 2019), as Chen, Hakami and Bollegala (2019) use it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.devices import product_dtype
from kgstore.models.embeddings.base import EmbeddingModel, ScorerSettings
from kgstore.models.embeddings.blocks import BlockSampler
from kgstore.models.embeddings.losses import cross_entropy
from kgstore.models.embeddings.optimizers import Optimizer, RowAdagrad
from kgstore.models.embeddings.sampling import Batch, Sampler


@dataclass(frozen=True)
class RelWalkSettings(ScorerSettings):
    dimension: int = 50
    batch_size: int = 2048
    negatives: int = 128
    learning_rate: float = 0.45  # over √d, so that a step moves a vector as far at any size
    map_rate: float = 2.0  # the matrices learn at learning_rate × map_rate / d
    orthogonality: float = 1.0  # weight of ‖RᵀR − I‖², for each fact
    l2_weight: float = 0.05  # of the squared norms of a fact's entities

    def __post_init__(self) -> None:
        for name in ("map_rate", "orthogonality", "l2_weight"):
            if not 0 <= (value := getattr(self, name)) < np.inf:
                raise KgstoreError(f"The setting {name} must be 0 or more, not {value!r}.")

    def scaled_to(self, graph: Graph) -> Self:
        return replace(self, epochs=float(np.clip(3e6 / len(graph.triples), 3, 100)))


class RelWalk(EmbeddingModel[RelWalkSettings]):
    """Scores ‖R₁ᵀh + R₂ᵀt‖² (eq. 4). An inverse relation has its own R₁ and R₂."""

    def __init__(self, entity_count: int, relation_count: int, settings: RelWalkSettings) -> None:
        super().__init__(entity_count, relation_count, settings)
        self.entities = nn.Parameter(1e-2 * torch.randn(entity_count, settings.dimension))
        identity = torch.eye(settings.dimension).flatten()
        self.relations = nn.Parameter(identity.repeat(2 * relation_count, 2))

    @property
    def maps(self) -> Tensor:
        """R₁ and R₂ of each step, as a view: (steps, 2, d, d)."""
        return self.relations.view(-1, 2, self.settings.dimension, self.settings.dimension)

    def score_pairs(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        scores = self.entities.new_empty(len(heads))
        for rows, (head_map, tail_map) in self._by_step(steps):
            joint = self.entities[heads[rows]] @ head_map + self.entities[tails[rows]] @ tail_map
            scores[rows] = _squared(joint)
        return scores

    def score_rows(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        scores = tails.new_empty(len(heads), len(tails))
        for rows, (head_map, tail_map) in self._by_step(steps):
            left, right = heads[rows] @ head_map, tails @ tail_map
            scores[rows] = torch.addmm(_squared(right), 2 * left, right.T) + _squared(left)[:, None]
        return scores

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return BlockSampler(graph, self.settings.batch_size, self.settings.negatives, seed)

    def optimizer(self) -> Optimizer:
        rate, size = self.settings.learning_rate, self.settings.dimension
        map_rate = rate * self.settings.map_rate / size
        return RowAdagrad([([self.entities], rate / size**0.5), ([self.relations], map_rate)])

    def loss(self, batch: Batch) -> Tensor:
        """Softmax over the tail, in which ‖R₁ᵀh‖² cancels, with the two penalties."""
        weights, dtype, settings = batch["weights"], product_dtype(self.device), self.settings
        ids = [batch[name] for name in ("anchors", "answers", "negatives")]
        found = self.entity_rows(*(x.flatten() for x in ids))
        heads, tails, negatives = (x.to(dtype).unflatten(0, (len(weights), -1)) for x in found)
        rows = nn.functional.embedding(batch["steps"], self.relations, sparse=True)
        maps = rows.to(dtype).view(-1, *self.maps.shape[1:])
        head_maps, tail_maps = maps.unbind(1)
        left, right, wrong = 2 * heads @ head_maps, tails @ tail_maps, negatives @ tail_maps

        own = ((left + right) * right).sum(2, dtype=torch.float32)
        bias = _squared(wrong) + batch["correction"].to(dtype)
        loss = cross_entropy(torch.baddbmm(bias[:, None], left, wrong.mT), own, batch)

        sizes = (weights * (_squared(heads) + _squared(tails))).sum()
        identity = torch.eye(settings.dimension, dtype=dtype, device=self.device)
        skew = weights.sum(1) @ _squared((maps.mT @ maps - identity).flatten(1)).float()
        return loss + settings.l2_weight * sizes + settings.orthogonality * skew

    def _by_step(self, steps: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The positions of each step, and its matrices, which are too large to copy for each."""
        distinct, counts = steps.unique(return_counts=True)
        groups = steps.argsort().split_with_sizes(counts.tolist())
        return zip(groups, (self.maps[step] for step in distinct.tolist()), strict=True)


def _squared(rows: Tensor) -> Tensor:
    return (rows * rows).sum(-1)
