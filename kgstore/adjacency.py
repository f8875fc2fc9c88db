"""A graph's edges, in both directions, laid out for compiled code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bools = NDArray[np.bool_]

_STEPS: Ints = np.array([1, 2, 1])
NO_STEP = -1  # pads a path that is shorter than its row


class Adjacency(NamedTuple):
    """Edges sorted by (source, step, target). A slot is one (source, step) that has targets.

    Relation r is the step 2r, and its inverse is 2r + 1, so `step ^ 1` turns a step round.
    """

    entity_slots: Ints  # (E + 1,) entity e has slots entity_slots[e] : entity_slots[e + 1]
    slot_source: NDArray[np.int32]  # (S,)
    slot_step: NDArray[np.int32]  # (S,)
    slot_edges: Ints  # (S + 1,) slot s has targets[slot_edges[s] : slot_edges[s + 1]]
    targets: NDArray[np.int32]  # (2F,)


def both_ways(triples: Ints) -> Ints:
    """Facts as (source, step, target): first every fact, then every inverse. (F, 3) -> (2F, 3)."""
    heads, relations, tails = triples.T
    forward = np.column_stack([heads, 2 * relations, tails])
    return np.concatenate([forward, np.column_stack([tails, 2 * relations + 1, heads])])


def as_edges(triples: Ints) -> Ints:
    """Facts as (head, step, tail) rows."""
    return triples * _STEPS


def as_triples(edges: Ints) -> Ints:
    """The facts that (head, step, tail) rows state."""
    forward: Ints = np.where(edges[:, 1:2] & 1, edges[:, ::-1], edges)
    return forward // _STEPS


def inverse_edges(edges: Ints) -> Ints:
    """(head, step, tail) rows as they are asked from the other end."""
    return np.column_stack([edges[:, 2], edges[:, 1] ^ 1, edges[:, 0]])


def inverse_paths(paths: np.ndarray) -> np.ndarray:
    """Each row of steps as it is walked from its other end. Padding stays last."""
    places = (paths != NO_STEP).sum(1, keepdims=True) - 1 - np.arange(paths.shape[1])
    inverse = np.take_along_axis(paths, np.maximum(places, 0), 1) ^ 1
    return np.where(places >= 0, inverse, NO_STEP).astype(paths.dtype)


def inverse_path(path: Sequence[int]) -> tuple[int, ...]:
    return tuple(step ^ 1 for step in reversed(path))


def places_in_groups(groups: Ints) -> Ints:
    """Each one's place among those of its own group, from 0. The groups must be sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def build_adjacency(triples: Ints, entity_count: int) -> Adjacency:
    """Index distinct (head, relation, tail) rows."""
    sources, steps, targets = both_ways(triples).T
    step_count = steps.max(initial=0) + 1
    queries = sources * step_count + steps
    order = np.argsort(queries * entity_count + targets)
    starts = np.flatnonzero(np.diff(queries[order], prepend=-1))
    slot_source = sources[order[starts]]
    return Adjacency(
        entity_slots=np.searchsorted(slot_source, np.arange(entity_count + 1)),
        slot_source=slot_source.astype(np.int32),
        slot_step=steps[order[starts]].astype(np.int32),
        slot_edges=np.append(starts, len(order)),
        targets=targets[order].astype(np.int32),
    )


def find_slots(graph: Adjacency, sources: Ints, steps: Ints) -> Ints:
    """The slot of each (source, step), or -1 where it has no targets."""
    if not len(graph.slot_step):
        return np.full(len(sources), -1)
    low, stop = graph.entity_slots[sources], graph.entity_slots[sources + 1]
    high = stop
    while (open_ := low < high).any():
        middle = (low + high) // 2
        before = graph.slot_step.take(middle, mode="clip") < steps
        low, high = np.where(open_ & before, middle + 1, low), np.where(before, high, middle)
    return np.where((low < stop) & (graph.slot_step.take(low, mode="clip") == steps), low, -1)


def answer_counts(graph: Adjacency, sources: Ints, steps: Ints) -> Ints:
    """How many targets each (source, step) has."""
    slots = find_slots(graph, sources, steps)
    return np.where(slots >= 0, graph.slot_edges[slots + 1] - graph.slot_edges[slots], 0)


def answers(graph: Adjacency, sources: Ints, steps: Ints) -> tuple[Ints, Ints]:
    """Every target of each (source, step), as the query's position and the target."""
    slots = find_slots(graph, sources, steps)
    return _targets(graph, slots, slots + (slots >= 0))


def neighbours(graph: Adjacency, sources: Ints) -> tuple[Ints, Ints]:
    """The same for every step. A target that several steps reach is there for each."""
    return _targets(graph, graph.entity_slots[sources], graph.entity_slots[sources + 1])


def _targets(graph: Adjacency, first_slots: Ints, stop_slots: Ints) -> tuple[Ints, Ints]:
    starts = graph.slot_edges[first_slots]
    counts = graph.slot_edges[stop_slots] - starts
    rows = np.repeat(np.arange(len(counts)), counts)
    first = starts - (np.cumsum(counts) - counts)
    return rows, graph.targets[first[rows] + np.arange(len(rows))].astype(np.int64)
