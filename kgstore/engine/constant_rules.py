"""Rules with constants, such as "born in Boston ⇒ citizen of the US".

Both sides are slots of the adjacency: the slot (Boston, ^born_in) lists everyone born in Boston.
So these rules belong to one adjacency, and are mined again, quickly, whenever it changes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Adjacency, Floats, Ints
from kgstore.engine.compiled import borrowing, find_slot, kernel, search
from kgstore.engine.path_rules import UNSEEN_PAIRS
from kgstore.graph import Graph
from kgstore.threads import in_parallel

MAX_RULES = 3_000_000
MIN_PRECISION = 0.03
SAMPLED_MEMBERS, SAMPLED_EDGES = 4096, 512


class ConstantRules(NamedTuple):
    """Members of the slot `body[i]` tend to be members of the slot `head[i]`."""

    slot_rules: Ints  # (S + 1,) by head slot, the most precise first
    head: NDArray[np.int32]
    body: NDArray[np.int32]
    precision: Floats
    body_rules: Ints  # (S + 1,) the same for body slots, as places in the next two
    by_body: NDArray[np.int32]  # rule numbers, by body slot and then by the head's step
    by_body_step: NDArray[np.int32]


def mine_constant_rules(graph: Graph) -> ConstantRules:
    adjacency, back_slots = graph.adjacency, graph.edge_slots[1]
    sizes = np.diff(adjacency.slot_edges)
    quota = np.where(sizes >= 2, np.minimum(12 * np.sqrt(sizes) + sizes, 2000), 0).astype(np.int64)
    largest = np.argsort(-sizes, kind="stable")
    quota[largest[np.cumsum(quota[largest]) > MAX_RULES]] = 0
    jobs = np.array_split(np.flatnonzero(quota), 16)
    found = in_parallel(lambda heads: _mine(adjacency, back_slots, sizes, heads, quota), jobs)
    head, body, precision = (np.concatenate(column) for column in zip(*found, strict=True))
    steps = adjacency.slot_step[head]
    by_body = np.argsort(body.astype(np.int64) * graph.step_count + steps).astype(np.int32)

    def offsets(slots: NDArray[np.int32]) -> Ints:
        return np.append(0, np.cumsum(np.bincount(slots, minlength=len(sizes))))

    return ConstantRules(
        offsets(head), head, body, precision, offsets(body), by_body, steps[by_body]
    )


def best_constant_rules(graph: Adjacency, rules: ConstantRules, edges: Ints) -> Ints:
    """For each (entity, step, constant) that a rule implies: its row, body, support and pairs."""
    best = np.full(len(edges), -1)
    _find_best(graph, rules, np.ascontiguousarray(edges), best)
    rows = np.flatnonzero(best >= 0)
    used, back = np.unique(best[rows], return_inverse=True)
    bodies = rules.body[used]
    supports = _common_members(graph, rules.head[used], bodies)
    sizes = graph.slot_edges[bodies + 1] - graph.slot_edges[bodies]
    return np.column_stack([rows, bodies[back], supports[back], sizes[back]])


@borrowing
def _find_best(graph: Adjacency, rules: ConstantRules, edges: Ints, best: Ints) -> None:
    for row in range(len(edges)):
        head = find_slot(graph, edges[row, 2], edges[row, 1] ^ 1)
        for rule in range(rules.slot_rules[head], rules.slot_rules[head + 1] if head >= 0 else 0):
            first, last = graph.slot_edges[rules.body[rule]], graph.slot_edges[rules.body[rule] + 1]
            if search(graph.targets, first, last, edges[row, 0]) >= 0:
                best[row] = rule
                break


@kernel
def _common_members(graph: Adjacency, some: NDArray[np.int32], others: NDArray[np.int32]) -> Ints:
    counts, starts = np.zeros(len(some), np.int64), graph.slot_edges
    for i in range(len(some)):
        small, large = some[i], others[i]
        if starts[small + 1] - starts[small] > starts[large + 1] - starts[large]:
            small, large = large, small
        for member in graph.targets[starts[small] : starts[small + 1]]:
            counts[i] += search(graph.targets, starts[large], starts[large + 1], member) >= 0
    return counts


def _mine(
    graph: Adjacency, back_slots: Ints, sizes: Ints, heads: Ints, quota: Ints
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    """The best rules of these head slots."""
    head, body, precision = _shared_members(graph, back_slots, sizes, heads, quota)
    order = np.argsort(head - precision.astype(np.float64), kind="stable")
    return head[order], body[order], precision[order]


@kernel
def _shared_members(
    graph: Adjacency, back_slots: Ints, sizes: Ints, heads: Ints, quota: Ints
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    capacity = 0
    for head in heads:
        capacity += quota[head]
    rules, precisions = np.empty((2, capacity), np.int32), np.empty(capacity, np.float32)
    shared, bodies = np.zeros(len(sizes), np.int32), np.empty(len(sizes), np.int32)
    ratios, levels = np.empty(len(sizes), np.float32), np.zeros(256, np.int64)
    kept = 0
    for head in heads:
        stride, count = sizes[head] // SAMPLED_MEMBERS + 1, 0
        for member in graph.targets[graph.slot_edges[head] : graph.slot_edges[head + 1] : stride]:
            first = graph.slot_edges[graph.entity_slots[member]]
            last = graph.slot_edges[graph.entity_slots[member + 1]]
            for edge in range(first, last, (last - first) // SAMPLED_EDGES + 1):
                if shared[back_slots[edge]] == 0:
                    bodies[count] = back_slots[edge]
                    count += 1
                shared[back_slots[edge]] += 1
        # A histogram of precisions finds the cut-off for the quota without a sort.
        levels[:] = 0
        for i in range(count):
            size, both = sizes[bodies[i]], shared[bodies[i]]
            useful = both >= 2 and bodies[i] != head
            ratios[i] = min(both * stride, size) / (size + UNSEEN_PAIRS * stride) if useful else 0
            levels[int(255 * ratios[i])] += 1
            shared[bodies[i]] = 0
        level, spare = 255, quota[head]
        while level > 0 and levels[level] <= spare:
            level, spare = level - 1, spare - levels[level]
        for i in range(count):
            own = int(255 * ratios[i])
            if ratios[i] >= MIN_PRECISION and (own > level or (own == level and spare > 0)):
                spare -= own == level
                rules[0, kept], rules[1, kept], precisions[kept] = head, bodies[i], ratios[i]
                kept += 1
    return rules[0, :kept], rules[1, :kept], precisions[:kept]
