"""Message passing along a path, which reads its content set without listing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Ints
from kgstore.engine.walks import enumerate_walks
from kgstore.graph import Graph
from kgstore.models.graphs import DglGraph, dgl

CHUNK_CELLS = 2**22  # values held at once, when many entities each need a row or column


@dataclass(frozen=True)
class Hop:
    """The edges of one step, sorted by source, as positions in the layers on either side."""

    starts: Ints  # (sources + 1,)
    targets: Ints  # (edges,)
    chances: Tensor  # (sources, 1): 1 / the source's answers in the whole graph
    block: DglGraph

    def forward(self, values: Tensor) -> Tensor:
        """Share each source's value among its targets: (sources, B) -> (targets, B)."""
        spread: Tensor = dgl.ops.copy_u_sum(self.block, values * self.chances)
        return spread

    def backward(self, values: Tensor) -> Tensor:
        """Sum the values of each source's targets: (targets, B) -> (sources, B)."""
        summed: Tensor = dgl.ops.copy_u_sum(self._reversed, values)
        return summed

    @cached_property
    def _reversed(self) -> DglGraph:
        return self.block.reverse()


class PathGraph:
    """The entities and edges that lie on some whole walk of a path, in layers.

    `layers[0]` holds the content set's heads and `layers[-1]` its tails, each sorted.
    """

    def __init__(self, graph: Graph, path: Sequence[int]) -> None:
        self.entity_count, self.edges, self.path = graph.entity_count, graph.adjacency, path
        edges = [_edges(graph, step) for step in path]
        degrees = [np.bincount(rows[:, 0], minlength=graph.entity_count) for rows in edges]
        for k in range(1, len(path)):
            edges[k] = edges[k][np.isin(edges[k][:, 0], edges[k - 1][:, 1], kind="table")]
        for k in range(len(path) - 1, 0, -1):
            edges[k - 1] = edges[k - 1][np.isin(edges[k - 1][:, 1], edges[k][:, 0], kind="table")]
        self.layers = [np.unique(rows[:, 0]) for rows in edges] + [np.unique(edges[-1][:, 1])]
        self.heads, self.tails = self.layers[0], self.layers[-1]
        self.hops = list(map(_hop, edges, self.layers, self.layers[1:], degrees))
        self.chunk_size = max(CHUNK_CELLS // max(1, *map(len, self.layers)), 1)

    def walk_probability(self, heads: Ints) -> Tensor:
        """The chance that a random walk from each head ends at each of `self.tails`: (B, tails).

        It is above 0 for exactly the pairs of the content set.
        """
        values = _one_hot(self.heads, heads)
        for hop in self.hops:
            values = hop.forward(values)
        return values.T

    def joins(self, heads: Ints, tails: Ints) -> Bools:
        """Which of these pairs are in the content set."""
        found = np.isin(heads, self.heads) & np.isin(tails, self.tails)
        rows = np.flatnonzero(found)
        starts, places = np.unique(heads[rows], return_inverse=True)
        columns = np.searchsorted(self.tails, tails[rows])
        for first in range(0, len(starts), self.chunk_size):
            chances = self.walk_probability(starts[first : first + self.chunk_size]).numpy()
            own = (places >= first) & (places < first + self.chunk_size)
            found[rows[own]] = chances[places[own] - first, columns[own]] > 0
        return found

    def sample(self, count: int, random: np.random.Generator) -> Ints:
        """The (head, tail) ends of `count` walks, each walk as likely as any other."""
        if not len(self.heads):
            return np.empty((0, 2), np.int64)
        onward = [torch.ones(len(self.tails), 1, dtype=torch.float64)]
        for hop in reversed(self.hops):
            onward.insert(0, hop.backward(onward[0]))
        walks = [counts[:, 0].numpy() for counts in onward]
        first = here = random.choice(len(self.heads), count, p=walks[0] / walks[0].sum())
        for hop, before, after in zip(self.hops, walks, walks[1:], strict=False):
            # Each source's edges share out one unit of this running total.
            total = np.cumsum(after[hop.targets] / np.repeat(before, np.diff(hop.starts)))
            edge = np.searchsorted(total, here + random.random(count))
            here = hop.targets[edge.clip(hop.starts[here], hop.starts[here + 1] - 1)]
        return np.column_stack([self.heads[first], self.tails[here]])

    def witnesses(self, heads: Ints, tails: Ints, limit: int) -> Iterator[list[tuple[int, ...]]]:
        """For each pair, the entities of up to `limit` walks that join it, likely ones first."""
        for start in range(0, len(heads), self.chunk_size):
            chunk = slice(start, start + self.chunk_size)
            reach = [_one_hot(self.tails, tails[chunk])]
            for hop in reversed(self.hops):
                reach.insert(0, hop.backward(reach[0]) * hop.chances)
            columns = zip(*(values.numpy().T for values in reach), strict=True)
            for head, column in zip(heads[chunk].tolist(), columns, strict=True):
                choose = partial(self._towards, column)
                yield list(islice(enumerate_walks(self.edges, (head,), self.path, choose), limit))

    def _towards(self, reach: Sequence[np.ndarray], layer: int, entities: np.ndarray) -> np.ndarray:
        """Those that can get to the tail, the likeliest first. `reach` has each layer's chances."""
        entities = entities[np.isin(entities, self.layers[layer])]
        chances = reach[layer][np.searchsorted(self.layers[layer], entities)]
        return entities.take(np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)])


def whole_hop(graph: Graph, step: int) -> Hop:
    """One step between layers that each hold every entity."""
    edges, everyone = _edges(graph, step), np.arange(graph.entity_count)
    degrees = np.bincount(edges[:, 0], minlength=graph.entity_count)
    return _hop(edges, everyone, everyone, np.maximum(degrees, 1).astype(np.float32))


def _edges(graph: Graph, step: int) -> Ints:
    pairs: Ints = graph.triples[graph.triples[:, 1] == step // 2][:, ::2]
    return pairs[np.argsort(pairs[:, 1], kind="stable"), ::-1] if step % 2 else pairs


def _hop(edges: Ints, before: Ints, after: Ints, degrees: np.ndarray) -> Hop:
    sources, targets = np.searchsorted(before, edges[:, 0]), np.searchsorted(after, edges[:, 1])
    block = dgl.heterograph(
        {("before", "step", "after"): (torch.tensor(sources), torch.tensor(targets))},
        {"before": len(before), "after": len(after)},
    )
    starts = np.searchsorted(sources, np.arange(len(before) + 1))
    return Hop(starts, targets, torch.tensor(1 / degrees[before, None]), block)


def _one_hot(layer: Ints, entities: Ints) -> Tensor:
    """A column for each entity. Double precision, so that a long walk's chance stays above 0."""
    values = np.zeros((len(layer), len(entities)))
    inside = np.flatnonzero(np.isin(entities, layer))
    values[np.searchsorted(layer, entities[inside]), inside] = 1
    return torch.from_numpy(values)
