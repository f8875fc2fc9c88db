"""RelWalk (Bollegala et al. 2019), as Chen, Hakami and Bollegala (2019) use it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from kgstore.graph import Graph
from kgstore.models.devices import product_dtype
from kgstore.models.optimizers import RowAdagrad
from kgstore.models.sampling import Batch, EdgeSampler, Sampler
from kgstore.models.scorers.base import Scorer, ScorerSettings

BLOCK = 64  # edges of one step that share its matrices


@dataclass(frozen=True)
class RelWalkSettings(ScorerSettings):
    dimension: int = 50
    batch_size: int = 2048
    negatives: int = 256
    learning_rate: float = 0.1
    map_rate: float = 0.5  # the matrices learn at learning_rate × map_rate
    orthogonality: float = 0.01  # weight of ‖RᵀR − I‖², for each fact
    l2_weight: float = 0.01  # of the squared norms of a fact's entities

    def scaled_to(self, graph: Graph) -> Self:
        return replace(self, epochs=float(np.clip(3e6 / len(graph.triples), 3, 100)))


class RelWalk(Scorer[RelWalkSettings]):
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

    def score_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        scores = self.entities.new_empty(len(heads), len(self.entities))
        for rows, (head_map, tail_map) in self._by_step(steps):
            left, right = self.entities[heads[rows]] @ head_map, self.entities @ tail_map
            scores[rows] = torch.addmm(_squared(right), 2 * left, right.T) + _squared(left)[:, None]
        return scores

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return BlockSampler(graph, self.settings.batch_size, self.settings.negatives, seed)

    def optimizer(self) -> torch.optim.Optimizer:
        rate = self.settings.learning_rate
        maps = {"params": [self.relations], "lr": rate * self.settings.map_rate}
        return RowAdagrad([{"params": [self.entities]}, maps], rate)

    def loss(self, batch: Batch) -> Tensor:
        """Softmax over the tail, in which ‖R₁ᵀh‖² cancels, with the two penalties."""
        weights, dtype = batch["weights"], product_dtype(self.device)  # (G, BLOCK)
        heads, tails, negatives = self.entity_rows(
            batch["heads"], batch["tails"], batch["negatives"]
        )
        rows = nn.functional.embedding(batch["steps"][::BLOCK], self.relations, sparse=True)
        maps = rows.to(dtype).view(-1, *self.maps.shape[1:])
        head_maps, tail_maps = maps.unbind(1)
        left = 2 * heads.to(dtype).unflatten(0, weights.shape) @ head_maps
        right = tails.to(dtype).unflatten(0, weights.shape) @ tail_maps
        wrong = negatives.to(dtype) @ tail_maps  # (G, N, d)

        own = ((left + right) * right).sum(2, dtype=torch.float32).flatten()
        bias = _squared(wrong) + batch["correction"].to(dtype)
        logits = torch.baddbmm(bias[:, None], left, wrong.mT).flatten(0, 1).float()
        logits[torch.arange(len(own), device=self.device), batch["columns"]] = own
        losses = nn.functional.cross_entropy(logits, batch["columns"], reduction="none")
        losses = losses + self.settings.l2_weight * (_squared(heads) + _squared(tails))

        identity = torch.eye(self.settings.dimension, dtype=dtype, device=self.device)
        skew = _squared((maps.mT @ maps - identity).flatten(1)).float()
        return weights.flatten() @ losses + self.settings.orthogonality * weights.sum(1) @ skew

    def _by_step(self, steps: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The positions of each step, and its matrices, which are too large to copy for each."""
        distinct, counts = steps.unique(return_counts=True)
        groups = steps.argsort().split_with_sizes(counts.tolist())
        return zip(groups, (self.maps[step] for step in distinct.tolist()), strict=True)


class BlockSampler(EdgeSampler):
    """Batches of shuffled blocks, each of one step. A short block is padded at weight 0."""

    def __init__(self, graph: Graph, batch_size: int, negatives: int, seed: int) -> None:
        super().__init__(graph, batch_size, negatives, seed)
        counts = np.bincount(self.steps.numpy())
        starts = np.cumsum(counts) - counts
        first = [np.arange(a, a + n, BLOCK) for a, n in zip(starts, counts, strict=True)]
        stops = np.repeat(starts + counts, [*map(len, first)])[:, None]
        places = np.concatenate(first)[:, None] + np.arange(BLOCK)
        self.weights = torch.tensor(places < stops, dtype=torch.float32)
        self.places = np.minimum(places, stops - 1)  # (blocks, BLOCK), in the edges sorted by step
        self.blocks_per_batch = min(ceil(batch_size / BLOCK), len(places))
        self.batches_per_epoch = ceil(len(places) / self.blocks_per_batch)

    def edge_ids(self, index: int) -> Tensor:
        blocks = self._blocks(index)
        return self._order[blocks].flatten()

    def batch(self, index: int) -> Batch:
        return super().batch(index) | {"weights": self.weights[self._blocks(index)]}

    def _blocks(self, index: int) -> Tensor:
        epoch, place = divmod(index, self.batches_per_epoch)
        if epoch != self._epoch:
            random = np.random.default_rng([self.seed, 0, epoch])
            by_step = np.argsort(self.steps.numpy() + random.random(len(self.steps)))
            shape = self.batches_per_epoch, self.blocks_per_batch
            self._batches = torch.tensor(np.resize(random.permutation(len(self.places)), shape))
            self._epoch, self._order = epoch, torch.tensor(by_step[self.places])
        return self._batches[place]


def _squared(rows: Tensor) -> Tensor:
    return rows.square().sum(-1)
