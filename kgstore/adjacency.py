"""A graph's edges, in both directions, laid out for compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Bools = NDArray[np.bool_]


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
