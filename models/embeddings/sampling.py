"""Samplers, which turn a graph into plain tensor batches."""

from math import ceil
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints, both_ways
from kgstore.graph import Graph
from kgstore.models.graphs import dgl_graph

Batch = dict[str, Tensor]


class Sampler(Protocol):
    """A batch depends only on the seed and its index, so runs can resume and be shared out."""

    batches_per_epoch: int

    def batch(self, index: int) -> Batch: ...


class SharedNegatives:
    """Draws distinct items for a whole batch to share, in proportion to their weights."""

    def __init__(self, weights: np.ndarray, count: int) -> None:
        self.count = min(count, len(weights))
        # Items so heavy that they are always drawn leave the other draws to the rest.
        descending = np.sort(weights)[::-1]
        draws_left = self.count - np.arange(self.count)
        scale = (draws_left / np.cumsum(descending[::-1])[::-1][: self.count]).max()
        chances = np.minimum(weights * scale, 1.0)
        self.correction = -np.log(chances).astype(np.float32)
        self.order = np.random.default_rng(0).permutation(len(weights))
        self.cumulative = np.cumsum(chances[self.order])

    def sample(self, random: np.random.Generator, blocks: int) -> tuple[Ints, Floats]:
        """Distinct items for each block and then a spare one, with their log-q corrections."""
        marks = random.random((blocks, 1)) + np.arange(self.count + 1)
        drawn = self.order.take(np.searchsorted(self.cumulative, marks), mode="clip")
        return drawn, self.correction[drawn]

    def draw(self, random: np.random.Generator, answers: Ints) -> tuple[Tensor, Tensor, Tensor]:
        """The items, their log-q corrections and each answer's column, for `sampled_softmax`.

        A spare last column, whose correction is -inf, stands for answers that were not drawn.
        """
        items = np.sort(self.sample(random, 1)[0][0, :-1])
        columns = np.minimum(np.searchsorted(items, answers), self.count - 1)
        columns[items[columns] != answers] = self.count
        correction = np.append(self.correction[items], np.float32(-np.inf))
        return torch.tensor(np.append(items, 0)), torch.tensor(correction), torch.tensor(columns)


class EdgeSampler:
    """Shuffled facts and their inverses, with negative entities that the batch shares."""

    def __init__(self, graph: Graph, batch_size: int, negatives: int, seed: int) -> None:
        sources, steps, targets = both_ways(graph.triples).T
        self.edges = dgl_graph(sources, targets, graph.entity_count)
        self.steps = torch.tensor(steps)
        self.seed = seed
        self.batch_size = min(batch_size, len(steps))
        self.batches_per_epoch = ceil(len(steps) / self.batch_size)
        self.negatives = SharedNegatives(np.sqrt(graph.degrees + 1), negatives - 1)
        self._epoch, self._order = -1, torch.empty(0)

    def random(self, index: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1, index])

    def edge_ids(self, index: int) -> Tensor:
        """The rows of `both_ways(graph.triples)` in one batch. The last batch wraps round."""
        epoch, place = divmod(index, self.batches_per_epoch)
        if epoch != self._epoch:
            order = np.random.default_rng([self.seed, 0, epoch]).permutation(len(self.steps))
            padded = np.resize(order, (self.batches_per_epoch, self.batch_size))
            self._epoch, self._order = epoch, torch.from_numpy(padded)
        return self._order[place]

    def batch(self, index: int) -> Batch:
        ids = self.edge_ids(index)
        heads, tails = self.edges.find_edges(ids)
        negatives, correction, columns = self.negatives.draw(self.random(index), tails.numpy())
        return {
            "heads": heads,
            "steps": self.steps[ids],
            "tails": tails,
            "negatives": negatives,
            "correction": correction,
            "columns": columns,
        }
