"""How close two entities are, whatever the rules say."""

import numpy as np

from kgstore.adjacency import Adjacency, Floats, Ints
from kgstore.engine.compiled import edge_range, vectorised

SAMPLED_EDGES, SAMPLED_ANSWERS = 256, 16

PAIR_FEATURES = (
    "links",  # facts that already join the two
    "common_neighbours",
    "adamic_adar",
    "similarity",
    "nearest_answer",  # the similarity of the tail to the query's known answers
    "mean_answer",
    "nearest_head",  # the similarity of the head to the entities that have this answer
    "mean_head",
)


@vectorised
def describe_pairs(graph: Adjacency, directions: Floats, edges: Ints, features: Floats) -> None:
    """Fill `features` for (head, step, tail) rows, fastest when grouped by head.

    `directions` holds the entities' embeddings at unit length.
    """
    entity_count = len(graph.entity_slots) - 1
    owner, links = np.full(entity_count, -1, np.int32), np.empty(entity_count, np.float32)
    weights = np.empty(entity_count, np.float32)
    for i in range(len(edges)):
        head, step, tail = edges[i, 0], edges[i, 1], edges[i, 2]
        if i == 0 or edges[i - 1, 0] != head:
            first, last = _edges(graph, head)
            for near in graph.targets[first:last]:
                low, high = _edges(graph, near)
                owner[near], links[near], weights[near] = head, 0, 1 / np.log(2 + high - low)
            for near in graph.targets[first:last]:
                links[near] += 1
        out = features[i]
        out[0] = links[tail] if owner[tail] == head else 0
        out[1] = out[2] = 0
        first, last = _edges(graph, tail)
        stride = (last - first) // SAMPLED_EDGES + 1
        for edge in range(first, last, stride):
            if owner[graph.targets[edge]] == head:
                out[1] += stride
                out[2] += stride * weights[graph.targets[edge]]
        out[3] = _dot(directions, head, tail)
        for side in range(2):
            first, last = edge_range(graph, tail if side else head, step ^ side)
            nearest, total, count = -1.0, 0.0, 0
            for edge in range(first, last, (last - first) // SAMPLED_ANSWERS + 1):
                similarity = _dot(directions, head if side else tail, graph.targets[edge])
                nearest, total, count = max(nearest, similarity), total + similarity, count + 1
            out[4 + 2 * side], out[5 + 2 * side] = nearest, total / count if count else -1


@vectorised
def _edges(graph: Adjacency, entity: int) -> tuple[int, int]:
    slots = graph.entity_slots
    return graph.slot_edges[slots[entity]], graph.slot_edges[slots[entity + 1]]


@vectorised
def _dot(rows: Floats, a: int, b: int) -> float:
    total = np.float32(0)
    for j in range(rows.shape[1]):
        total += rows[a, j] * rows[b, j]
    return total  # type: ignore[return-value]
