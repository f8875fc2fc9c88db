"""Content sets, and the composition rules A ∧ B ⇒ C that they imply.

Mining never lists all two-step walks, nearly all of which cross a hub and end nowhere useful. It
counts each rule's support from the triangles around the facts of C, and then measures a body's
content set only until it is too large for the Jaccard threshold. Both cuts are exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Adjacency, Ints, answers, both_ways, inverse_paths
from kgstore.engine.compiled import edge_range, inlined, kernel, lower_bound, search
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.records import Rule
from kgstore.threads import in_parallel

MIN_SUPPORT, MIN_JACCARD = 50, 0.4  # as in Takahashi, Tian and Inui (2018)
FACTS_PER_JOB = 20_000
BODIES_PER_JOB = 16
NO_LIMIT = 2.0**62


class _Neighbours(NamedTuple):
    """Edges in both directions, sorted by (source, target), for intersecting neighbourhoods."""

    starts: Ints  # (E + 1,)
    targets: Ints  # (2F,)
    steps: Ints  # (2F,)


def content_set(graph: Graph, path: Sequence[int]) -> Ints:
    """The distinct (head, tail) pairs that a path of steps joins, sorted: (N, 2)."""
    heads = tails = np.arange(graph.entity_count)
    for step in path:
        rows, tails = answers(graph.adjacency, tails, np.full(len(tails), step))
        keys = np.unique(heads[rows] * graph.entity_count + tails)
        heads, tails = np.divmod(keys, graph.entity_count)
    return np.column_stack([heads, tails])


def support_for(graph: Graph) -> int:
    """The support to mine with unasked. The paper's would find nothing in a small graph."""
    return int(np.clip(np.sqrt(len(graph.triples)) / 10, 2, MIN_SUPPORT))


def mine_rules(
    graph: Graph, *, min_support: int = MIN_SUPPORT, min_jaccard: float = MIN_JACCARD
) -> list[Rule]:
    """Every rule that reaches both thresholds, once, with a forward head. Best Jaccard first."""
    if min_support < 1 or not 0 <= min_jaccard <= 1:
        raise KgstoreError("Rules need a --min-support of 1 or more and a --min-jaccard in 0..1.")
    if not len(graph.triples):
        return []
    sizes = np.bincount(graph.triples[:, 1], minlength=graph.relation_count)
    # The union holds all of C(head), so support ≥ Jaccard × |C(head)|.
    needed = np.maximum(min(min_support, len(graph.triples) + 1), min_jaccard * sizes).astype(int)
    heads, bodies, support = _supported_rules(graph, sizes, needed)

    distinct, body_of = np.unique(bodies, return_inverse=True)
    largest_union = np.minimum(support / max(min_jaccard, 1 / NO_LIMIT) + 1, NO_LIMIT)
    limits = np.zeros(len(distinct), np.int64)
    np.maximum.at(limits, body_of, largest_union.astype(np.int64) + support - sizes[heads])
    body_sizes = content_sizes(
        graph, np.column_stack(np.divmod(distinct, graph.step_count)), limits
    )

    jaccard = support / (body_sizes[body_of] + sizes[heads] - support)
    order = np.lexsort((bodies, heads, -support, -jaccard))
    return [
        Rule(
            body=tuple(map(graph.step, divmod(int(bodies[i]), graph.step_count))),
            head=graph.relations[heads[i]],
            support=int(support[i]),
            jaccard=float(jaccard[i]),
            confidence=float(support[i] / body_sizes[body_of[i]]),
        )
        for i in order[jaccard[order] >= min_jaccard]
    ]


def content_sizes(graph: Graph, bodies: Ints, limits: Ints) -> Ints:
    """|C(A ∧ B)| for each row (A, B), or some larger number than its limit once it passes that."""
    adjacency = graph.adjacency
    slots = np.argsort(adjacency.slot_step, kind="stable")
    starts = np.searchsorted(adjacency.slot_step[slots], np.arange(graph.step_count + 1))
    # A body's mirror is the same size, so start from whichever end has fewer facts.
    facts = np.bincount(graph.triples[:, 1], minlength=graph.relation_count)[bodies // 2]
    bodies = np.where(facts[:, :1] <= facts[:, 1:], bodies, inverse_paths(bodies))
    sizes = np.zeros(len(bodies), np.int64)

    def measure(start: int) -> None:
        seen = np.zeros(graph.entity_count, np.int64)
        for i in range(start, min(start + BODIES_PER_JOB, len(bodies))):
            first = slots[starts[bodies[i, 0]] : starts[bodies[i, 0] + 1]]
            stamp = i * graph.entity_count + 1
            sizes[i] = _count_pairs(adjacency, first, bodies[i, 1], limits[i], seen, stamp)

    in_parallel(measure, range(0, len(bodies), BODIES_PER_JOB))
    return sizes


def _supported_rules(graph: Graph, sizes: Ints, needed: Ints) -> Ints:
    """Rows of head, body (A × steps + B) and support, for rules with their head's `needed`.

    Facts between two hubs hold most of the triangles. A rule cannot get all the support that it
    needs from fewer than `needed` of them, so they are only checked against bodies found elsewhere.
    """
    sources, steps, targets = both_ways(graph.triples).T
    order = np.argsort(sources * graph.entity_count + targets)
    neighbours = _Neighbours(np.append(0, np.cumsum(graph.degrees)), targets[order], steps[order])
    adjacency, body_count = graph.adjacency, graph.step_count**2
    cost = graph.degrees[graph.triples[:, ::2]].min(1)
    ordered = graph.triples[np.lexsort((cost, graph.triples[:, 1]))]
    facts = np.split(ordered, np.cumsum(sizes)[:-1])
    deferred = needed * 3 // 4
    searched = sizes - deferred

    def search_triangles(job: tuple[int, int]) -> tuple[Ints, Ints]:
        head, start = job
        part = facts[head][start : min(start + FACTS_PER_JOB, searched[head])]
        least = needed[head] - (sizes[head] - len(part))
        bodies, support = _count_support(neighbours, part, graph.step_count, least)
        return head * body_count + bodies, support

    def check_deferred(head: int) -> None:
        rows = slice(*np.searchsorted(heads, [head, head + 1]))
        first, second = np.divmod(bodies[rows], graph.step_count)
        support[rows] += _count_joined(adjacency, facts[head][searched[head] :], first, second)

    jobs = [
        (head, start)
        for head in np.flatnonzero(sizes >= needed).tolist()
        for start in range(0, searched[head], FACTS_PER_JOB)
    ]
    if not jobs:
        return np.empty((3, 0), np.int64)
    keys, counts = map(np.concatenate, zip(*in_parallel(search_triangles, jobs), strict=True))
    rules, rule_of = np.unique(keys, return_inverse=True)
    support = np.bincount(rule_of, counts).astype(np.int64)
    hopeful = support >= (needed - deferred)[rules // body_count]
    (heads, bodies), support = np.divmod(rules[hopeful], body_count), support[hopeful]
    in_parallel(check_deferred, np.unique(heads).tolist())
    return np.stack([heads, bodies, support])[:, support >= needed[heads]]


@kernel
def _count_support(
    graph: _Neighbours, facts: Ints, step_count: int, needed: int
) -> tuple[Ints, Ints]:
    """The bodies that join the ends of at least `needed` of these facts, and of how many."""
    count = len(facts)
    tally = {-1: 0}  # body: support × count + the last fact that it joined
    for fact in range(count):
        near, far = facts[fact, 0], facts[fact, 2]
        mirrored = _degree(graph, near) > _degree(graph, far)
        if mirrored:
            near, far = far, near
        low, stop = graph.starts[far], graph.starts[far + 1]
        for out in range(graph.starts[near], graph.starts[near + 1]):
            back = low = lower_bound(graph.targets, low, stop, graph.targets[out])
            while back < stop and graph.targets[back] == graph.targets[out]:
                from_head, from_tail = (back, out) if mirrored else (out, back)
                body = graph.steps[from_head] * step_count + (graph.steps[from_tail] ^ 1)
                support, last = divmod(tally.get(body, -1), count)
                if support < 0:
                    if count - fact >= needed:
                        tally[body] = count + fact
                elif last != fact:
                    tally[body] = (support + 1) * count + fact
                back += 1
    bodies, supports, kept = np.empty(len(tally), np.int64), np.empty(len(tally), np.int64), 0
    for body, packed in tally.items():
        if body >= 0 and packed // count >= needed:
            bodies[kept], supports[kept] = body, packed // count
            kept += 1
    return bodies[:kept], supports[:kept]


@kernel
def _count_joined(graph: Adjacency, facts: Ints, first: Ints, second: Ints) -> Ints:
    """For each body (first[i], second[i]), how many of these facts' ends it joins."""
    joined = np.zeros(len(first), np.int64)
    for fact in range(len(facts)):
        for i in range(len(first)):
            start, stop = edge_range(graph, facts[fact, 0], first[i])
            low, high = edge_range(graph, facts[fact, 2], second[i] ^ 1)
            if stop - start > high - low:
                start, stop, low, high = low, high, start, stop
            for edge in range(start, stop):
                if search(graph.targets, low, high, graph.targets[edge]) >= 0:
                    joined[i] += 1
                    break
    return joined


@kernel
def _count_pairs(
    graph: Adjacency, slots: Ints, second: int, limit: int, seen: Ints, stamp: int
) -> int:
    """Distinct pairs from these slots on through `second`. Stamps from `stamp` up are unused."""
    size = 0
    for slot in slots:
        middles = graph.targets[graph.slot_edges[slot] : graph.slot_edges[slot + 1]]
        # The longest list of tails is counted whole and only searched, so a hub costs little.
        low = high = 0
        for middle in middles:
            start, stop = edge_range(graph, middle, second)
            if stop - start > high - low:
                low, high = start, stop
        size += high - low
        for middle in middles:
            start, stop = edge_range(graph, middle, second)
            for edge in range(start, start if start == low else stop):
                tail = graph.targets[edge]
                if seen[tail] != stamp:
                    seen[tail] = stamp
                    size += search(graph.targets, low, high, tail) < 0
        if size > limit:
            break
        stamp += 1
    return size


@inlined
def _degree(graph: _Neighbours, entity: int) -> int:
    degree: int = graph.starts[entity + 1] - graph.starts[entity]
    return degree
