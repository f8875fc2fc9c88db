"""Telling from its facts that a relation probably has no direction."""

import numpy as np
from scipy import sparse

from kgstore.adjacency import Ints
from kgstore.graph import Graph

MIN_FACTS = 20
MIN_TRIANGLES = 10
BOTH_WAYS, ONE_WAY = 0.9, 0.02  # shares of the facts whose reverse is a fact too
# Pairs that are listed in no order close as many cycles as shortcuts. A real direction closes few.
MIN_CYCLES = 0.5
SAMPLED_FACTS = 500


def seeming_undirected(graph: Graph) -> list[str]:
    """The relations that list each pair both ways, or once and in an order that means nothing."""
    triples = graph.triples[graph.triples[:, 0] != graph.triples[:, 2]]
    triples = triples[np.argsort(triples[:, 1], kind="stable")]
    sizes = np.bincount(triples[:, 1], minlength=graph.relation_count)
    reversed_ = np.bincount(triples[:, 1], graph.contains(triples[:, ::-1]), len(sizes))
    found, starts = [], np.cumsum(sizes) - sizes
    for relation in np.argsort(-sizes, kind="stable")[: (sizes >= MIN_FACTS).sum()]:
        pairs = triples[starts[relation] :][: sizes[relation], ::2]
        share = reversed_[relation] / len(pairs)
        if share >= BOTH_WAYS or (share <= ONE_WAY and _is_arbitrary(graph, pairs)):
            found.append(graph.relations[relation])
    return [relation for relation in found if relation not in graph.undirected]


def _is_arbitrary(graph: Graph, pairs: Ints) -> bool:
    entities, ends = np.unique(pairs, return_inverse=True)
    ends = ends.reshape(-1, 2)
    forward = sparse.csr_array((np.ones(len(ends), np.int8), ends.T), shape=2 * entities.shape)
    backward = forward.T.tocsr()
    sample = np.random.default_rng(0).permutation(len(ends))[:SAMPLED_FACTS]
    heads, tails = ends[sample].T
    cycles = forward[tails].multiply(backward[heads]).nnz
    shortcuts = forward[heads].multiply(backward[tails]).nnz
    ids = [[graph.entities[end] for end in pair] for pair in pairs[sample].tolist()]
    in_order = all(h < t for h, t in ids) or all((len(h), h) < (len(t), t) for h, t in ids)
    return bool(shortcuts >= MIN_TRIANGLES and (in_order or cycles >= MIN_CYCLES * shortcuts))
