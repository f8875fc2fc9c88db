"""Personalised PageRank by DGL, at a cost that hardly depends on the graph's size.

Each source starts with a mass of 1. In each step, every entity that holds some shares it among its
neighbours, whatever the relation. One whose messages would be tiny sends none, as in the push
method of Andersen, Chung and Lang (2006), so a step sends at most 1 / `least_message`.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse

from kgstore.adjacency import Ints
from kgstore.engine.sparse_rows import Matrix, matrix, strongest
from kgstore.graph import Graph
from kgstore.models.graphs import DglGraph, dgl

SOURCES_AT_ONCE = 1024


@dataclass(frozen=True)
class DiffusionSettings:
    steps: int = 10
    damping: float = 0.8  # the share of its mass that survives each step
    least_message: float = 2e-4
    reached: int = 128  # the entities with the most mass, which are kept for each source


class Links:
    """Which entities a fact joins, either way round."""

    def __init__(self, graph: Graph) -> None:
        pairs = graph.triples[graph.triples[:, 0] != graph.triples[:, 2], ::2]
        self.count = graph.entity_count
        joined = matrix(pairs.ravel(), pairs[:, ::-1].ravel(), (self.count, self.count))
        self.degrees: Ints = np.diff(joined.indptr).astype(np.int64)
        joined.data[:] = 1
        self._graph = _weighted(joined, "entity")

    def diffuse(self, sources: Ints, settings: DiffusionSettings) -> Matrix:
        """Sources by entities: the mass that each held, summed over the steps and the start."""
        parts = np.array_split(sources, len(sources) // SOURCES_AT_ONCE + 1)
        return sparse.vstack([self._diffuse(part, settings) for part in parts], "csr")

    def _diffuse(self, sources: Ints, settings: DiffusionSettings) -> Matrix:
        total = held = matrix(np.arange(len(sources)), sources, (len(sources), self.count))
        for _ in range(settings.steps):
            messages = held.copy()
            messages.data *= settings.damping / np.maximum(self.degrees[held.indices], 1)
            messages.data[messages.data < settings.least_message] = 0
            messages.eliminate_zeros()
            if not messages.nnz:
                break
            passed = dgl.adj_product_graph(_weighted(messages, "source"), self._graph, "mass")
            starts, targets, order = passed.adj_tensors("csr")
            mass = passed.edata["mass"][order] if len(order) else passed.edata["mass"]
            held = sparse.csr_array((mass.numpy(), targets.numpy(), starts.numpy()), held.shape)
            held.sort_indices()  # or ties and rounding would depend on the other sources
            total = total + held
        return strongest(total, settings.reached)


_LINKS = WeakKeyDictionary[Graph, Links]()


def links_of(graph: Graph) -> Links:
    """Built once, for everything that diffuses over this graph."""
    return _LINKS.get(graph) or _LINKS.setdefault(graph, Links(graph))


def _weighted(rows: Matrix, kind: str) -> DglGraph:
    """A graph from nodes of this kind to entities, with an edge for each entry."""
    layout = (torch.from_numpy(part.astype(np.int64)) for part in (rows.indptr, rows.indices))
    edges = {(kind, "to", "entity"): ("csr", (*layout, torch.empty(0, dtype=torch.int64)))}
    graph = dgl.heterograph(edges, {kind: rows.shape[0], "entity": rows.shape[1]})
    graph.edata["mass"] = torch.from_numpy(rows.data)
    return graph
