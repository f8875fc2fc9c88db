"""Finding the paths of up to three steps that tend to join the two ends of a relation's facts."""

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Adjacency, Ints
from kgstore.engine.compiled import kernel
from kgstore.engine.walks import Body

# At most this many of an entity's edges are tried, evenly spaced.
NEAR_EDGES, FAR_EDGES, END_EDGES = 64, 192, 8192
TABLE_SIZE = 1 << 17  # bodies tallied for one relation


def likely_bodies(
    graph: Adjacency, edge_slots: Ints, back_slots: Ints, facts: Ints, budget: int, count: int
) -> Body:
    """Of each length, the `count` bodies most likely to walk between the ends of these facts.

    The facts are (head, relation, tail) rows of one relation, in random order.
    """
    sizes = np.diff(graph.slot_edges)
    keys, seen, mass = _tally_bodies(graph, edge_slots, back_slots, sizes, facts, budget)
    keys, seen, mass = keys[seen >= 2], seen[seen >= 2], mass[seen >= 2]
    bodies = (np.column_stack([keys >> 40, keys >> 20, keys]) & 0xFFFFF).astype(np.int32) - 1
    bodies = bodies[np.lexsort([keys, -mass * (1 - 1 / seen)])]
    bodies = bodies[(bodies != [2 * facts[0, 1], -1, -1]).any(1)]
    lengths = (bodies >= 0).sum(1)
    return np.concatenate([bodies[lengths == length][:count] for length in (1, 2, 3)])


@kernel
def _tally_bodies(
    graph: Adjacency, edge_slots: Ints, back_slots: Ints, sizes: Ints, facts: Ints, budget: int
) -> tuple[Ints, Ints, NDArray[np.float64]]:
    """A hash table of bodies: how many facts each joined, and its walk probability both ways."""
    keys, seen = np.zeros(TABLE_SIZE, np.int64), np.zeros(TABLE_SIZE, np.int64)
    mass, last_fact = np.zeros(TABLE_SIZE), np.full(TABLE_SIZE, -1)
    starts = graph.slot_edges[graph.entity_slots]
    # The edges from the walk's end, chained by the entity that they lead to.
    latest, chain = np.full(len(starts), -1), np.empty((END_EDGES, 2), np.int64)
    walk = np.empty(3, np.int64)
    used = cost = 0
    for fact in range(len(facts)):
        start, end = facts[fact, 0], facts[fact, 2]
        turned = starts[start + 1] - starts[start] > starts[end + 1] - starts[end]
        if turned:
            start, end = end, start
        stride = (starts[end + 1] - starts[end]) // END_EDGES + 1
        end_edges = range(starts[end] + fact % stride, starts[end + 1], stride)
        for link, edge in enumerate(end_edges):
            chain[link, 0], chain[link, 1] = edge, latest[graph.targets[edge]]
            latest[graph.targets[edge]] = link
        near_stride = (starts[start + 1] - starts[start]) // NEAR_EDGES + 1
        # An edge number before an entity's first stands for "no step here".
        for i in range(-1, (starts[start + 1] - starts[start]) // near_stride):
            walk[0] = starts[start] + fact % near_stride + i * near_stride
            near = graph.targets[walk[0]] if i >= 0 else start
            if near == end or (near == start and i >= 0):
                continue
            far_stride = (starts[near + 1] - starts[near]) // FAR_EDGES + 1
            far_count = (starts[near + 1] - starts[near]) // far_stride if i >= 0 else 0
            cost += 1 + far_count
            for j in range(-1, far_count):
                walk[1] = starts[near] + fact % far_stride + j * far_stride
                far = graph.targets[walk[1]] if j >= 0 else near
                link = latest[far]
                if link < 0 or (j >= 0 and (far == start or far == near or far == end)):  # noqa: SIM109
                    continue
                length = 1 + (i >= 0) + (j >= 0)
                weight = stride * (near_stride if i >= 0 else 1) * (far_stride if j >= 0 else 1)
                while link >= 0:
                    key, out, back = 0, 1.0, 1.0
                    for place in range(length):
                        final = place == length - 1
                        edge = chain[link, 0] if final else walk[place]
                        ahead, behind = edge_slots[edge], back_slots[edge]
                        if final:
                            ahead, behind = behind, ahead
                        out, back = out * sizes[ahead], back * sizes[behind]
                        step = graph.slot_step[behind if turned else ahead]
                        key |= (step + 1) << (40 - 20 * (length - 1 - place if turned else place))
                    cell = (key * 0x2545F4914F6CDD1D >> 40) & (TABLE_SIZE - 1)
                    while keys[cell] != key and keys[cell] != 0:
                        cell = (cell + 1) & (TABLE_SIZE - 1)
                    if keys[cell] == key or used < TABLE_SIZE // 2:
                        used += keys[cell] == 0
                        keys[cell] = key
                        seen[cell] += last_fact[cell] != fact
                        last_fact[cell] = fact
                        mass[cell] += min(weight / out, 1.0) + min(weight / back, 1.0)
                    link, cost = chain[link, 1], cost + 10
        for edge in end_edges:
            latest[graph.targets[edge]] = -1
        cost += 2 * len(end_edges)
        if cost > budget:
            break
    return keys, seen, mass
