"""How a path's content set compares with the graph's relations, and paths that match none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgstore.adjacency import Ints, answers, inverse_paths
from kgstore.graph import Graph
from kgstore.models.composers.propagation import PathGraph

EXACT_MESSAGES = 2**27  # heads × edges; past this, a sample of the heads stands for them all
MIN_SAMPLE = 64
MATCH_SHARE = 0.4  # a relation that holds this share of a path's pairs already says what it says
TRIES_PER_SUGGESTION = 10


@dataclass(frozen=True)
class Overlap:
    size: int  # of the path's content set
    exact: bool  # False if the figures come from a sample of its heads
    shared: NDArray[np.float64]  # (steps,) pairs that the step joins too
    jaccard: NDArray[np.float64]  # (steps,)
    ends: NDArray[np.float64]  # (steps,) the Jaccard of their heads, plus that of their tails

    def nearest(self, count: int) -> Ints:
        """Steps by Jaccard, and then, since a new relation may share no pair, by their ends."""
        return np.lexsort((-self.ends, -self.jaccard))[:count]


@dataclass(frozen=True)
class Discovery:
    path: tuple[int, int]
    heads: int
    overlap: Overlap


def measure_overlap(graph: Graph, along: PathGraph) -> Overlap:
    """Compare a path that joins something with every step of the graph."""
    edges = graph.adjacency
    affordable = max(EXACT_MESSAGES // sum(len(hop.targets) for hop in along.hops), MIN_SAMPLE)
    heads = np.sort(np.random.default_rng(0).permutation(along.heads)[:affordable])
    size, shared = 0, np.zeros(graph.step_count)
    for chunk in np.split(heads, range(along.chunk_size, len(heads), along.chunk_size)):
        joined = along.walk_probability(chunk).numpy() > 0
        slots = np.flatnonzero(np.isin(edges.slot_source, chunk, kind="table"))
        rows, tails = answers(edges, *np.array([edges.slot_source[slots], edges.slot_step[slots]]))
        inside = np.isin(tails, along.tails, kind="table")
        slots, columns = slots[rows[inside]], np.searchsorted(along.tails, tails[inside])
        found = joined[np.searchsorted(chunk, edges.slot_source[slots]), columns]
        shared += np.bincount(edges.slot_step[slots[found]], minlength=graph.step_count)
        size += int(np.count_nonzero(joined))

    scale = len(along.heads) / len(heads)
    facts = np.bincount(graph.triples[:, 1], minlength=graph.relation_count).repeat(2)
    size, shared = round(size * scale), np.minimum(shared * scale, facts)
    inverses = np.arange(graph.step_count) ^ 1
    ends = _like_heads(graph, along.heads) + _like_heads(graph, along.tails)[inverses]
    return Overlap(size, scale == 1, shared, shared / (size + facts - shared), ends)


def discover(graph: Graph, top: int, min_support: int) -> list[Discovery]:
    """Two-step paths that no relation matches, by heads² / pairs.

    That favours a path that gives many entities a few answers each, over one through a hub that
    joins everything to everything.
    """
    found: list[Discovery] = []
    for first, second in _promising(graph, min_support)[: TRIES_PER_SUGGESTION * top].tolist():
        along = PathGraph(graph, (first, second))
        overlap = measure_overlap(graph, along)
        if overlap.size >= min_support and overlap.shared.max() < MATCH_SHARE * overlap.size:
            found.append(Discovery((first, second), len(along.heads), overlap))
        if len(found) == 2 * top:
            break
    return sorted(found, key=lambda path: -(path.heads**2) / path.overlap.size)[:top]


def _promising(graph: Graph, min_support: int) -> Ints:
    """Rows (A, B), by an estimate of heads² / pairs from degrees. A path or its mirror, not both.

    A step there and back is left out, because much of what it joins is an entity to itself.
    """
    edges = graph.adjacency
    shape, counts = (graph.entity_count, graph.step_count), np.diff(edges.slot_edges)
    degree = sparse.csr_array((counts * 1.0, edges.slot_step, edges.entity_slots), shape)
    arrivals = (edges.targets, edges.slot_step.repeat(counts))
    arriving = sparse.csr_array(((1 / counts).repeat(counts), arrivals), shape)
    walks = sparse.csr_array(degree[:, np.arange(graph.step_count) ^ 1].T @ degree).sorted_indices()
    # A random walk starts at each head of A. These are the numbers that get to the end of B.
    heads = sparse.csr_array(arriving.T @ (degree > 0)).sorted_indices()
    first, second = (steps.astype(np.int64) for steps in walks.tocoo().coords)
    order = np.argsort(-(heads.data**2) / walks.data, kind="stable")
    order = order[((walks.data >= min_support) & (first != second ^ 1))[order]]
    paths = np.column_stack([first, second])[order]
    either_way = np.minimum(paths @ [shape[1], 1], inverse_paths(paths) @ [shape[1], 1])
    best: Ints = paths[np.sort(np.unique(either_way, return_index=True)[1])]
    return best


def _like_heads(graph: Graph, entities: Ints) -> NDArray[np.float64]:
    """The Jaccard of these entities with the heads of each step."""
    steps, among = graph.adjacency.slot_step, np.isin(graph.adjacency.slot_source, entities)
    domain_sizes, shared = (
        np.bincount(s, minlength=graph.step_count) for s in (steps, steps[among])
    )
    return shared / (domain_sizes + len(entities) - shared)
