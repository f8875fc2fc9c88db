"""Following a path from one entity.

A rule's body is followed along walks that visit no entity twice. Otherwise it could use the very
fact that its rule is meant to predict.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Adjacency, Floats, Ints
from kgstore.engine.compiled import (
    borrowing,
    edge_range,
    find_slot,
    has_edge,
    inlined,
    search,
)

Body = NDArray[np.int32]  # three steps, padded with -1

# Edges that one body may cross from one entity. A hub that would pass the limit is left out.
SHORT_WALK_EDGES = 30_000
LONG_WALK_EDGES = 6_000


class WalkBuffers(NamedTuple):
    """One thread's working memory. Row 0 is for the ends of walks, and row 1 for their middles."""

    reached: NDArray[np.int32]  # (2, E) a list of entities
    tally: Floats  # (2, E, 2) each entity's walk probability and number of walks
    via: NDArray[np.int32]  # (E,) the entity before a middle, if there is only one
    found: NDArray[np.int64]  # (1,) how many ends the last call left

    @staticmethod
    def create(entity_count: int) -> "WalkBuffers":
        return WalkBuffers(
            np.empty((2, entity_count), np.int32),
            np.zeros((2, entity_count, 2), np.float32),
            np.empty(entity_count, np.int32),
            np.zeros(1, np.int64),
        )


def enumerate_walks(
    graph: Adjacency,
    walk: tuple[int, ...],
    path: Sequence[int],
    choose: Callable[[int, NDArray[np.int32]], NDArray[np.int32]],
) -> Iterator[tuple[int, ...]]:
    """Extend `walk` to the end of a path of any length, depth first.

    `choose` picks, for a place in the walk, among the entities that could fill it.
    """
    if len(walk) > len(path):
        yield walk
        return
    first, last = edge_range(graph, walk[-1], path[len(walk) - 1])
    for entity in choose(len(walk), graph.targets[first:last]).tolist():
        yield from enumerate_walks(graph, (*walk, entity), path, choose)


@borrowing
def follow(graph: Adjacency, start: int, body: Body, buffers: WalkBuffers) -> tuple[int, int, bool]:
    """Fill row 0 of `buffers`. Give the number of ends, the cost, and whether none is left out."""
    reached, tally, via, found = buffers
    for i in range(found[0]):
        tally[0, reached[0, i], 0] = tally[0, reached[0, i], 1] = 0
    long = body[2] >= 0
    level, limit = (1, LONG_WALK_EDGES) if long else (0, SHORT_WALK_EDGES)
    first, last = edge_range(graph, start, body[0])
    count, cost, whole = 0, 1, True
    for edge in range(first, last):
        near = graph.targets[edge]
        if near == start:
            continue
        low, high = edge_range(graph, near, body[1]) if body[1] >= 0 else (edge, edge + 1)
        cost += 4  # a lookup costs about as much as four edges
        if cost + high - low > limit:
            whole = False
            if cost > limit:
                break
            continue
        cost += high - low
        chance = 1 / ((last - first) * max(high - low, 1))
        for onward in range(low, high):
            far = np.uint32(graph.targets[np.uint64(onward)])
            if far == start or (far == near and body[1] >= 0):
                continue
            new = tally[level, far, 1] == 0  # a branch on this would often be mispredicted
            reached[level, count], via[far] = far, near if new else -1
            count += new
            tally[level, far, 0] += chance
            tally[level, far, 1] += 1
    if long:
        middles, count, limit = count, 0, cost + limit
        for i in range(middles):
            middle = reached[1, i]
            mass, walks = tally[1, middle, 0], tally[1, middle, 1]
            tally[1, middle, 0] = tally[1, middle, 1] = 0
            low, high = edge_range(graph, middle, body[2])
            if cost + high - low > limit:
                whole = False
                continue
            cost += 4 + high - low
            share, before = mass / max(high - low, 1), via[middle]
            for onward in range(low, high):
                end = np.uint32(graph.targets[np.uint64(onward)])
                if end == start or end == middle or end == before:  # noqa: SIM109
                    continue
                reached[0, count] = end
                count += tally[0, end, 1] == 0
                tally[0, end, 0] += share
                tally[0, end, 1] += walks
    found[0] = count
    return count, cost, whole


def witnessing_walks(
    graph: Adjacency, pairs: Ints, bodies: Body, wanted: int
) -> Iterator[tuple[int, int, tuple[int, ...], tuple[int, ...]]]:
    """The first `wanted` bodies that join each pair: its row, their place and steps, and a walk."""
    found = np.full((len(pairs), wanted, 3), -1)
    _witness_all(graph, np.ascontiguousarray(pairs), bodies, found)
    rows, ranks = np.nonzero(found[..., 0] >= 0)
    places = found[rows, ranks, 0]
    walks = np.column_stack([rows, pairs[rows], found[rows, ranks]]).tolist()
    for (row, start, end, place, near, far), body in zip(
        walks, bodies[places].tolist(), strict=True
    ):
        length = 1 + (body[1] >= 0) + (body[2] >= 0)
        yield row, place, tuple(body[:length]), (start, *(near, far)[: length - 1], end)


@borrowing
def _witness_all(graph: Adjacency, pairs: Ints, bodies: Body, found: Ints) -> None:
    for row in range(len(pairs)):
        _witnesses(graph, pairs[row, 0], pairs[row, 1], bodies, found[row])


@borrowing
def _witnesses(graph: Adjacency, start: int, end: int, bodies: Body, found: Ints) -> None:
    """Fill rows for the first bodies that have a walk: its place, and who is between."""
    count = 0
    for rule in range(len(bodies) if start != end else 0):
        one, two, three = bodies[rule, 0], bodies[rule, 1], bodies[rule, 2]
        near = far = -1
        if two < 0:
            near = end if has_edge(graph, start, one, end) else -1
        elif three < 0:
            near = _between(graph, start, one, end, two ^ 1, -1)[0]
        elif find_slot(graph, end, three ^ 1) >= 0:
            first, last = edge_range(graph, start, one)
            cost = 0
            for middle in graph.targets[first:last]:
                if middle != start and middle != end and cost <= LONG_WALK_EDGES:
                    far, spent = _between(graph, middle, two, end, three ^ 1, start)
                    cost += spent
                    if far >= 0:
                        near = middle
                        break
        if near >= 0:
            found[count, 0], found[count, 1], found[count, 2] = rule, near, far
            if (count := count + 1) == len(found):
                break


@inlined
def _between(
    graph: Adjacency, one: int, step: int, other: int, other_step: int, barred: int
) -> tuple[int, int]:
    """A third entity that both reach by their steps, or -1, and how many were tried."""
    low, high = edge_range(graph, one, step)
    if low == high:
        return -1, 0
    first, last = edge_range(graph, other, other_step)
    if high - low > last - first:
        low, high, first, last = first, last, low, high
    for entity in graph.targets[low:high]:
        if (
            entity != one
            and entity != other
            and entity != barred
            and search(graph.targets, first, last, entity) >= 0
        ):
            return entity, high - low
    return -1, high - low
