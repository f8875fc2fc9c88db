"""The paths of one or two steps between entities, with their walk probabilities.

P(t | h, p) is the chance that a walker who leaves h, and takes each step of p along an edge chosen
uniformly, ends at t (Lin et al. 2017, eqs. 1 and 2).
"""

from typing import NamedTuple

import numpy as np

from kgstore.adjacency import NO_STEP, Adjacency, Doubles, Ints
from kgstore.engine.compiled import kernel, search
from kgstore.graph import Graph
from kgstore.threads import in_parallel

ROUNDING = 1e-9  # keeps a sum that equals a threshold from passing it
SEARCH_COST = 8  # one binary search takes about as long as reading this many edges
PAIRS_PER_JOB = 16_384


class Walks(NamedTuple):
    """One row for each path of each pair, in the order of the pairs."""

    pairs: Ints  # (W,) positions among the pairs that were asked about
    paths: Ints  # (W, 2) steps
    forward: Doubles  # (W,) P(t | h, p)
    backward: Doubles  # (W,) P(h | t, p turned round)


class PathFinder:
    """Finds paths by meeting in the middle, so a hub at either end or between them costs little."""

    def __init__(self, graph: Graph) -> None:
        self.adjacency = graph.adjacency
        # For each edge, the chance that a walker at its target takes it back.
        self._returns = 1 / np.diff(self.adjacency.slot_edges)[graph.edge_slots[1]]

    def walks(self, edges: Ints, threshold: float = 0.0) -> Walks:
        """The paths of each (head, step, tail) that pass `threshold` in either direction.

        No walk uses that edge itself, and a self-loop has no paths. With NO_STEP as the step,
        every walk counts. Rows that share a head should be together.
        """
        edges = np.ascontiguousarray(edges)

        def work(start: int) -> tuple[Ints, Doubles]:
            part = edges[start : start + PAIRS_PER_JOB]
            return _walk(self.adjacency, self._returns, part, start, threshold * (1 + ROUNDING))

        parts = in_parallel(work, range(0, max(len(edges), 1), PAIRS_PER_JOB))
        numbers, chances = (np.concatenate(column) for column in zip(*parts, strict=True))
        return Walks(numbers[:, 0], numbers[:, 1:], chances[:, 0], chances[:, 1])


def paths_between(graph: Graph, head: int, tail: int) -> dict[tuple[int, ...], float]:
    """Every path from `head` to `tail`, as step numbers, with its walk probability."""
    walks = PathFinder(graph).walks(np.array([[head, NO_STEP, tail]]))
    return dict(zip(map(steps_of, walks.paths), walks.forward.tolist(), strict=True))


def steps_of(path: Ints) -> tuple[int, ...]:
    return tuple(step for step in path.tolist() if step != NO_STEP)


@kernel
def _walk(
    graph: Adjacency, returns: Doubles, edges: Ints, offset: int, threshold: float
) -> tuple[Ints, Doubles]:
    slots, starts, targets = graph.entity_slots, graph.slot_edges, graph.targets
    # The head's edges to one neighbour form a chain, from last_link[neighbour] through `earlier`.
    last_link = np.full(len(slots) - 1, -1, np.int32)
    earlier, link_slot = np.empty(0, np.int32), np.empty(0, np.int32)
    forward, backward, touched = np.empty(0), np.empty(0), np.empty(0, np.int32)
    found = [(0, np.int64(0), 0, 0.0, 0.0) for _ in range(0)]
    head, first_slot, first_edge, degree = -1, 0, 0, 0
    for pair in range(len(edges)):
        own, tail = edges[pair, 1], edges[pair, 2]
        if edges[pair, 0] != head:
            for link in range(degree):
                last_link[targets[first_edge + link]] = -1
            head = edges[pair, 0]
            first_slot, first_edge = slots[head], starts[slots[head]]
            degree = starts[slots[head + 1]] - first_edge
            if degree > len(earlier):
                earlier, link_slot = np.empty(degree, np.int32), np.empty(degree, np.int32)
                forward, backward = np.zeros(degree), np.zeros(degree)
                touched = np.empty(degree, np.int32)
            for slot in range(first_slot, slots[head + 1]):
                for edge in range(starts[slot], starts[slot + 1]):
                    link = edge - first_edge
                    earlier[link], link_slot[link] = last_link[targets[edge]], slot - first_slot
                    last_link[targets[edge]] = link
        if head == tail and own != NO_STEP:
            continue

        link = last_link[tail]
        while link >= 0:
            slot = first_slot + link_slot[link]
            there, back = 1 / (starts[slot + 1] - starts[slot]), returns[first_edge + link]
            if graph.slot_step[slot] != own and max(there, back) > threshold:
                found.append((pair, np.int64(graph.slot_step[slot]), NO_STEP, there, back))
            link = earlier[link]

        for last_slot in range(slots[tail], slots[tail + 1]):
            second, start = graph.slot_step[last_slot] ^ 1, starts[last_slot]
            size, count = starts[last_slot + 1] - start, 0
            hub = size > SEARCH_COST * degree
            for k in range(degree if hub else size):
                edge = start + k
                if hub:
                    middle = targets[first_edge + k]
                    edge = search(targets, start, start + size, middle)
                    if edge < 0 or last_link[middle] != k:
                        continue
                middle = targets[edge]
                link = last_link[middle]
                if link < 0 or (middle == head and second == own):
                    continue
                while link >= 0:
                    place = link_slot[link]
                    if middle != tail or graph.slot_step[first_slot + place] != own:
                        if forward[place] == 0:
                            touched[count] = place
                            count += 1
                        forward[place] += returns[edge]
                        backward[place] += returns[first_edge + link]
                    link = earlier[link]
            for k in range(count):
                place = touched[k]
                slot = first_slot + place
                width = starts[slot + 1] - starts[slot]
                if forward[place] > threshold * width or backward[place] > threshold * size:
                    there, back = forward[place] / width, backward[place] / size
                    found.append((pair, np.int64(graph.slot_step[slot]), second, there, back))
                forward[place] = backward[place] = 0

    numbers, chances = np.empty((len(found), 3), np.int64), np.empty((len(found), 2))
    for row, (pair, first, second, there, back) in enumerate(found):
        numbers[row, 0], numbers[row, 1], numbers[row, 2] = offset + pair, first, second
        chances[row, 0], chances[row, 1] = there, back
    return numbers, chances
