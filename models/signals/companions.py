"""Answers that come in set combinations, as an airport's country and continent do."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from kgstore.adjacency import Bools, Ints, answers
from kgstore.graph import Graph


class Companions:
    """Which of one step's answers have been seen together."""

    def __init__(self, graph: Graph, domain: Ints, step: int) -> None:
        rows, targets = answers(graph.adjacency, domain, np.full_like(domain, step))
        shape = graph.entity_count, graph.entity_count
        self._given = sparse.csr_array((np.ones(len(rows)), (domain[rows], targets)), shape)
        together = (self._given.T @ self._given).tocoo()
        self._pairs = set(zip(together.row.tolist(), together.col.tolist(), strict=True))
        counts = together.data[together.row != together.col]
        self.recurring = float(counts[counts > 1].sum() / max(counts.sum(), 1))

    def agree(self, entities: Ints, proposed: Ints) -> Bools:
        """Has each answer, given best first, been seen with those that its entity then has?

        An answer that nobody has yet agrees with any.
        """
        starts, targets = self._given.indptr, self._given.indices
        added, found = defaultdict[int, list[int]](list), np.ones(len(entities), np.bool_)
        for at, (entity, answer) in enumerate(
            zip(entities.tolist(), proposed.tolist(), strict=True)
        ):
            if (answer, answer) in self._pairs:
                others = [*targets[starts[entity] : starts[entity + 1]].tolist(), *added[entity]]
                found[at] = all((answer, other) in self._pairs for other in others)
                added[entity] += [answer] * bool(found[at])
        return found
