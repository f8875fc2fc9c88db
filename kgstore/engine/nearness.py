"""What two entities' diffusions say of an edge between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Adjacency, Floats, Ints
from kgstore.engine.compiled import borrowing, edge_range, inlined, kernel, search

NEARNESS = ("mass", "reverse_mass", "overlap", "votes", "reverse_votes")


class Reach(NamedTuple):
    """For each entity, those that its diffusion reaches, in order, and the mass at each."""

    counts: NDArray[np.int32]  # (E,)
    entities: NDArray[np.int32]  # (E, most)
    masses: Floats  # (E, most)


@kernel
def describe_nearness(graph: Adjacency, reach: Reach, degrees: Ints, edges: Ints) -> Floats:
    """One column for each of `NEARNESS`."""
    found = np.zeros((len(edges), 5), np.float32)
    for i in range(len(edges)):
        head, step, tail = edges[i]
        found[i, 0], found[i, 1] = _mass(reach, head, tail), _mass(reach, tail, head)
        found[i, 2] = _overlap(reach, degrees, head, tail)
        found[i, 3] = _votes(graph, reach, head, step, tail)
        found[i, 4] = _votes(graph, reach, tail, step ^ 1, head)
    return found


@inlined
def _mass(reach: Reach, source: int, entity: int) -> float:
    place = search(reach.entities[source], 0, reach.counts[source], entity)
    return float(reach.masses[source, place]) if place >= 0 else 0.0


@borrowing
def _overlap(reach: Reach, degrees: Ints, one: int, other: int) -> float:
    """Where the two diffusions meet, which stands for a single one that is twice as long."""
    total, here, there = 0.0, 0, 0
    while here < reach.counts[one] and there < reach.counts[other]:
        near, far = reach.entities[one, here], reach.entities[other, there]
        if near == far:
            total += reach.masses[one, here] * reach.masses[other, there] / max(degrees[near], 1)
        here, there = here + (near <= far), there + (far <= near)
    return total


@borrowing
def _votes(graph: Adjacency, reach: Reach, head: int, step: int, tail: int) -> float:
    """The head's mass at other entities that have this same fact."""
    (first, last), total = edge_range(graph, tail, step ^ 1), 0.0
    if last - first <= reach.counts[head]:
        for voter in graph.targets[first:last]:
            total += _mass(reach, head, voter) * (voter != head)
        return total
    for place in range(reach.counts[head]):
        voter = reach.entities[head, place]
        if voter != head and search(graph.targets, first, last, voter) >= 0:
            total += reach.masses[head, place]
    return total
