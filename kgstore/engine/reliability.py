"""Reliable paths: those whose walk probability passes η, and what they say of each relation."""

from typing import NamedTuple

import numpy as np

from kgstore.adjacency import (
    NO_STEP,
    Adjacency,
    Doubles,
    Ints,
    both_ways,
    inverse_edges,
    inverse_paths,
)
from kgstore.engine.compiled import kernel, search
from kgstore.engine.paths import ROUNDING, SEARCH_COST, PathFinder
from kgstore.graph import Graph
from kgstore.threads import in_parallel

MIN_WEIGHT = 0.01  # a lighter path changes no score enough to repay its projection
UNSEEN_PAIRS = 1  # added below the line in P(r | p), so that one pair of one is no certainty
SLOTS_PER_JOB = 16_384
FACTS_AT_ONCE = 131_072


class PathRows(NamedTuple):
    """One row for each reliable path of an edge, or of that edge's inverse."""

    rows: Ints  # (W,) positions among the edges that were asked about
    edges: Ints  # (W, 3) head, step, tail, in the direction that the path runs
    paths: Ints  # (W, 2)
    probability: Doubles  # P(t | h, p)
    weight: Doubles  # P(t | h, p) · P(r | p) / Z, as in eq. 7

    def where(self, chosen: np.ndarray) -> "PathRows":
        return PathRows(*(column[chosen] for column in self))


class ReliablePaths:
    """What a graph's paths say of its relations.

    P(r | p) is the share of all the pairs that p joins reliably which r joins too.
    """

    def __init__(self, graph: Graph, threshold: float) -> None:
        self.threshold = threshold
        self._finder = PathFinder(graph)
        self._step_count = graph.step_count
        facts = both_ways(graph.triples)[: len(graph.triples)]
        parts = [
            self._reliable(facts[start : start + FACTS_AT_ONCE], start)
            for start in range(0, max(len(facts), 1), FACTS_AT_ONCE)
        ]
        found = PathRows(*map(np.concatenate, zip(*parts, strict=True)))
        self.count = len(found.rows)
        keys, support = np.unique(self._keys(found.paths, found.edges[:, 1]), return_counts=True)
        paths, which = np.unique(keys // self._step_count, return_inverse=True)
        pairs = _count_pairs(graph, paths, threshold)[which]
        # A last entry, past every key, is where a search for an unknown one may land.
        self._known = np.append(keys, np.iinfo(np.int64).max)
        self._support, self._pairs = np.append(support, 0), np.append(pairs, 0)
        self.of_facts = self._weighted(found)

    def evidence(self, edges: Ints) -> PathRows:
        """The paths that speak for each (head, step, tail), found alike for true and false."""
        return self._weighted(self._reliable(edges, 0))

    def counts(self, paths: Ints, steps: Ints) -> tuple[Ints, Ints]:
        """The pairs that both a path and a step join, and those that the path joins; or 0 and 0."""
        keys = self._keys(paths, steps)
        places = np.searchsorted(self._known, keys)
        places[self._known[places] != keys] = -1
        return self._support[places], self._pairs[places]

    def precision(self, paths: Ints, steps: Ints) -> Doubles:
        """P(r | p)."""
        support, pairs = self.counts(paths, steps)
        return support / (pairs + UNSEEN_PAIRS)

    def _reliable(self, edges: Ints, offset: int) -> PathRows:
        walks = self._finder.walks(edges, self.threshold)
        sides = []
        for inverse, chances in enumerate((walks.forward, walks.backward)):
            kept = np.flatnonzero(chances > self.threshold * (1 + ROUNDING))
            rows, paths, probability = walks.pairs[kept], walks.paths[kept], chances[kept]
            share = probability / np.bincount(rows, probability)[rows]
            ends = edges[rows]
            if inverse:
                ends, paths = inverse_edges(ends), inverse_paths(paths)
            sides.append((offset + rows, ends, paths, probability, share))
        return PathRows(*map(np.concatenate, zip(*sides, strict=True)))

    def _weighted(self, found: PathRows) -> PathRows:
        weight = found.weight * self.precision(found.paths, found.edges[:, 1])
        return found._replace(weight=weight).where(np.flatnonzero(weight >= MIN_WEIGHT))

    def _keys(self, paths: Ints, steps: Ints) -> Ints:
        return path_keys(paths, self._step_count) * self._step_count + steps


def path_keys(paths: Ints, step_count: int) -> Ints:
    """One number for each path, which sorts as the paths do."""
    return paths[:, 0] * (step_count + 1) + paths[:, 1] - NO_STEP


def _count_pairs(graph: Graph, keys: Ints, threshold: float) -> Ints:
    """How many pairs of different entities each path joins reliably. `keys` are sorted."""
    edges, limit = graph.adjacency, threshold * (1 + ROUNDING)
    firsts, seconds = np.divmod(keys, graph.step_count + 1)
    by_first = np.searchsorted(firsts, np.arange(graph.step_count + 1))
    seconds = (seconds + NO_STEP).astype(np.int32)

    def work(start: int) -> Ints:
        stop = min(start + SLOTS_PER_JOB, len(edges.slot_step))
        return _sweep(edges, by_first, seconds, start, stop, limit)

    parts = in_parallel(work, range(0, len(edges.slot_step), SLOTS_PER_JOB))
    return sum(parts, np.zeros(len(keys), np.int64))


@kernel
def _sweep(
    graph: Adjacency, by_first: Ints, seconds: np.ndarray, start: int, stop: int, threshold: float
) -> Ints:
    slots, starts, targets = graph.entity_slots, graph.slot_edges, graph.targets
    counts = np.zeros(len(seconds), np.int64)
    # The slots that one second step leads through form a chain, from last[step] through `earlier`.
    last, earlier = np.full(len(by_first), -1), np.empty(len(graph.slot_step), np.int64)
    steps = np.empty(len(by_first), np.int64)
    chances, reached = np.zeros(len(slots)), np.empty(len(slots), np.int64)
    for slot in range(start, stop):
        head, first = graph.slot_source[slot], graph.slot_step[slot]
        low, high, width = by_first[first], by_first[first + 1], starts[slot + 1] - starts[slot]
        if low == high:
            continue
        if seconds[low] == NO_STEP and 1 / width > threshold:
            counts[low] += width - (search(targets, starts[slot], starts[slot + 1], head) >= 0)
        step_count = 0
        for middle in targets[starts[slot] : starts[slot + 1]]:
            for onward in range(slots[middle], slots[middle + 1]):
                second = graph.slot_step[onward]
                if last[second] < 0:
                    steps[step_count] = second
                    step_count += 1
                earlier[onward], last[second] = last[second], onward
        for second in steps[:step_count]:
            path, count = search(seconds, low, high, second), 0
            # Slots of 1/η targets or more cannot lift an entity past η between them. So the small
            # slots go first and name the candidates, and a hub's slot is only searched for those.
            for large in range(2 if path >= 0 else 0):
                onward = last[second]
                while onward >= 0:
                    begin, end = starts[onward], starts[onward + 1]
                    chance = 1 / (end - begin)
                    onward = earlier[onward]
                    if (chance <= threshold) != large:
                        continue
                    if large and end - begin > SEARCH_COST * count:
                        for k in range(count):
                            if search(targets, begin, end, reached[k]) >= 0:
                                chances[reached[k]] += chance
                        continue
                    for edge in range(begin, end):
                        tail = targets[edge]
                        if chances[tail] == 0:
                            if large:
                                continue
                            reached[count] = tail
                            count += 1
                        chances[tail] += chance
            for k in range(count):
                counts[path] += reached[k] != head and chances[reached[k]] > threshold * width
                chances[reached[k]] = 0
            last[second] = -1
    return counts
