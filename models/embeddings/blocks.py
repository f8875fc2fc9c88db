"""Batches made of blocks: edges that share a step or a path, and so share one matrix."""

from math import ceil

import numpy as np
import torch

from kgstore.adjacency import Bools, Floats, Ints, both_ways, find_slots
from kgstore.cardinality import Ranges
from kgstore.graph import Graph
from kgstore.models.embeddings.sampling import Batch, SharedNegatives

MAX_BLOCK = 128

Arrays = dict[str, np.ndarray]


def blocks_of(keys: Ints, size: int) -> tuple[Ints, Bools]:
    """Deal positions into blocks that share a key, and say which places are not padding.

    (N,) -> (G, size), (G, size). Padding repeats the last position of its block.
    """
    order = np.argsort(keys, kind="stable")
    edges = np.append(np.flatnonzero(np.diff(keys[order], prepend=-1)), len(keys))
    counts = -(-np.diff(edges) // size)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    places = (np.repeat(edges[:-1], counts) + size * within)[:, None] + np.arange(size)
    stops = np.repeat(edges[1:], counts)[:, None]
    return order[np.minimum(places, stops - 1)], places < stops


class BlockSampler:
    """An epoch holds each fact and each inverse once. A batch of G blocks, b edges each, has:

    steps (G,); anchors and answers (G, b), the heads and the tails; weights (G, b), 0 for padding;
    and what `laid_out` gives.
    """

    def __init__(self, graph: Graph, batch_size: int, negatives: int, seed: int) -> None:
        self.graph, self.seed = graph, seed
        self.edges = both_ways(graph.triples)
        counts = np.bincount(self.edges[:, 1])
        # Half of a block is padding for each step, which this holds to a quarter of the edges.
        unpadded = len(self.edges) // (2 * int(np.count_nonzero(counts)))
        self.size = int(np.clip(min(unpadded, batch_size // 8), 1, MAX_BLOCK))
        blocks = int(np.ceil(counts / self.size).sum())
        self.count = min(round(batch_size / self.size), blocks)
        self.batches_per_epoch = ceil(blocks / self.count)
        self.ranges, half = Ranges(graph), max(negatives // 2, 1)
        self._inside = min(half, self.ranges.sizes.max())
        self._anywhere = SharedNegatives(np.sqrt(graph.degrees + 1), max(half - 1, 1))
        self.outside_weights = np.ones(graph.step_count)  # of entities outside a step's range
        self._epoch = -1

    def batch(self, index: int) -> Batch:
        arrays = self.arrays(*self._blocks(index), np.random.default_rng([self.seed, 1, index]))
        return {name: torch.from_numpy(np.ascontiguousarray(x)) for name, x in arrays.items()}

    def arrays(self, edges: Ints, weights: Floats, random: np.random.Generator) -> Arrays:
        heads, steps, tails = np.moveaxis(edges, 2, 0)
        ends = {"steps": steps[:, 0], "anchors": heads, "answers": tails, "weights": weights}
        return ends | self.negatives(random, tails, steps[:, 0])

    def negatives(self, random: np.random.Generator, answers: Ints, steps: Ints) -> Arrays:
        """Half from the range of each block's step, and half from outside it.

        Drawn from all entities alike, the few of the right kind would take the whole gradient of
        a block, and Adagrad would then hardly move them again.
        """
        sizes, columns = self.ranges.sizes[steps, None], np.arange(self._inside)
        places = self.ranges.starts[steps, None] + (random.integers(sizes) + columns) % sizes
        distinct = np.minimum(sizes, self._inside)
        inside = np.where(columns < distinct, np.log(sizes / distinct), -np.inf)

        others, outside = self._anywhere.sample(random, len(steps))
        back = np.repeat(steps ^ 1, others.shape[1])
        outside = outside + np.log(self.outside_weights[steps, None])
        outside.ravel()[find_slots(self.graph.adjacency, others.ravel(), back) >= 0] = -np.inf
        drawn = np.hstack([self.ranges.entities[places], others])
        return laid_out(drawn, np.hstack([inside, outside]), answers)

    def _blocks(self, index: int) -> tuple[Ints, Floats]:
        epoch, place = divmod(index, self.batches_per_epoch)
        if epoch != self._epoch:
            random = np.random.default_rng([self.seed, 0, epoch])
            order = random.permutation(len(self.edges))
            places, real = blocks_of(self.edges[order, 1], self.size)
            dealt = np.resize(random.permutation(len(places)), self.batches_per_epoch * self.count)
            self._ids, self._real = order[places[dealt]], real[dealt]
            self._real[len(places) :] = False
            self._epoch = epoch
        rows = slice(place * self.count, (place + 1) * self.count)
        return self.edges[self._ids[rows]], self._real[rows].astype(np.float32)


def laid_out(negatives: Ints, correction: np.ndarray, answers: Ints) -> Arrays:
    """negatives and their log-q correction (G, N), and the column of each answer (G, b).

    The last column counts for nothing, and stands for the answers that were not drawn.
    """
    correction = correction.astype(np.float32)
    correction[:, -1] = -np.inf
    matches = answers.astype(np.int32)[..., None] == negatives.astype(np.int32)[:, None]
    matches[..., -1] = True
    return {"negatives": negatives, "correction": correction, "columns": matches.argmax(-1)}
