"""A small subgraph for each query, as in one-shot subgraph reasoning (Zhou et al. 2024).

It holds the entities that the query's diffusion reaches, the step's commonest answers, and the
facts among those. Its size is fixed, so the work on it hardly grows with the graph.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from kgstore.adjacency import Bools, Floats, Ints, answer_counts, as_edges, places_in_groups
from kgstore.engine.sparse_rows import matrix, strongest
from kgstore.graph import Graph
from kgstore.models.gnn.diffusion import DiffusionSettings, links_of
from kgstore.models.graphs import dgl_graph

NODE_FEATURES = ("mass", "degree", "as_answer", "as_head")


@dataclass(frozen=True)
class SubgraphSettings(DiffusionSettings):
    reached: int = 256
    popular: int = 16  # answers of the step, which need not be near
    facts: int = 1024  # at most. Those along which the most mass flows are kept


class Subgraphs(NamedTuple):
    """The subgraphs of several queries, side by side. Nodes are sorted by query, then by entity."""

    rows: Ints  # (N,) each node's query
    entities: Ints  # (N,)
    features: Floats  # (N, len(NODE_FEATURES))
    heads: Ints  # (B,) the node of each query's own entity
    edges: Ints  # (M, 3) source node, step, target node: each fact both ways

    def find(self, rows: Ints, entities: Ints) -> Ints:
        """The node of each entity in its row's subgraph, or -1."""
        return find_keys(node_keys(self.rows, self.entities), node_keys(rows, entities))


class SubgraphSampler:
    def __init__(self, graph: Graph, settings: SubgraphSettings) -> None:
        self.graph, self._settings, self._links = graph, settings, links_of(graph)
        # Each fact leaves its end of lower degree, so that a hub's own edges are never listed.
        edges, degrees = as_edges(graph.triples), self._links.degrees
        turned: Bools = degrees[edges[:, 0]] > degrees[edges[:, 2]]
        edges[turned] = edges[turned, ::-1] ^ [0, 1, 0]
        self._facts = dgl_graph(edges[:, 0], edges[:, 2], graph.entity_count)
        self._facts.create_formats_()  # DGL would do so when first asked, in any thread, unlocked
        self._steps = edges[:, 1]
        slots, shape = graph.adjacency, (graph.step_count, graph.entity_count)
        self._counts = matrix(
            slots.slot_step ^ 1, slots.slot_source, shape, np.diff(slots.slot_edges)
        )
        self._totals, self._popular = self._counts.sum(1), strongest(self._counts, settings.popular)

    def sample(self, queries: Ints) -> Subgraphs:
        heads, steps = queries.T
        distinct, back = np.unique(heads, return_inverse=True)
        masses = self._links.diffuse(distinct, self._settings)[back]
        own = matrix(np.arange(len(heads)), heads, masses.shape)  # its neighbours may hold more
        least, popular = self._settings.least_message, self._popular[steps].sign()
        masses = (masses + least * (popular + own)).tocoo()
        rows, entities = masses.row.astype(np.int64), masses.col.astype(np.int64)
        order = np.argsort(keys := node_keys(rows, entities))
        rows, entities, keys, mass = rows[order], entities[order], keys[order], masses.data[order]
        degrees, slots = self._links.degrees[entities], self.graph.adjacency
        counts = (answer_counts(slots, entities, steps[rows] ^ side) for side in (1, 0))
        features = np.log1p(np.column_stack([mass / least, degrees, *counts]), dtype=np.float32)
        edges = self._induced(rows, entities, keys, mass / np.maximum(degrees, 1))
        own = find_keys(keys, node_keys(np.arange(len(heads)), heads))
        return Subgraphs(rows, entities, features, own, edges)

    def log_shares(self, steps: Ints, entities: Ints | None = None) -> Floats:
        """How often each entity answers its step, by Witten-Bell. With none given, (B, E)."""
        if entities is None:
            counts, steps = self._counts[steps].toarray(), steps[:, None]
        else:
            counts = answer_counts(self.graph.adjacency, entities, steps ^ 1)
        kinds = np.maximum(np.diff(self._counts.indptr), 1)[steps]
        shares = (counts + kinds / self.graph.entity_count) / (self._totals[steps] + kinds)
        logs: Floats = np.log(shares, dtype=np.float32)
        return logs

    def _induced(self, rows: Ints, entities: Ints, keys: Ints, flows: Floats) -> Ints:
        nodes = torch.from_numpy(entities)
        _, ends, facts = (part.numpy() for part in self._facts.out_edges(nodes, "all"))
        sources = np.repeat(np.arange(len(entities)), self._facts.out_degrees(nodes).numpy())
        targets = find_keys(keys, node_keys(rows[sources], ends))
        edges = np.column_stack([sources, self._steps[facts], targets])[targets >= 0]
        if np.bincount(own := rows[edges[:, 0]], minlength=1).max() > self._settings.facts:
            order = np.lexsort([-flows[edges[:, 0]] - flows[edges[:, 2]], own])
            edges = edges[np.sort(order[places_in_groups(own) < self._settings.facts])]
        return np.concatenate([edges, edges[:, ::-1] ^ [0, 1, 0]])


def node_keys(rows: Ints, entities: Ints) -> Ints:
    return rows << 32 | entities


def find_keys(keys: Ints, wanted: Ints) -> Ints:
    """The place of each among the sorted `keys`, or -1."""
    places = np.searchsorted(keys[:-1], wanted)
    return np.where(keys[places] == wanted, places, -1)
