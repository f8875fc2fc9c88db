"""For a pair that a path does not join: the one missing fact that would most likely join it."""

from itertools import islice, product

import numpy as np

from kgstore.adjacency import Ints, as_triples, inverse_path
from kgstore.engine.walks import enumerate_walks
from kgstore.graph import Graph
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.signals.base import Finding, Walk

WALKS = 4  # tried on each side of a gap


def best_gaps(
    predictor: Predictor, graph: Graph, path: tuple[int, ...], pairs: Ints
) -> list[tuple[float, Finding]]:
    """Each pair's best gap: the predictor's confidence in the fact that fills it, and the walk."""

    def walks(start: int, steps: tuple[int, ...]) -> list[tuple[int, ...]]:
        found = enumerate_walks(graph.adjacency, (start,), steps, lambda _, ends: ends[:WALKS])
        return list(islice(found, WALKS))

    sides = [(path[:place], inverse_path(path[place + 1 :])) for place in range(len(path))]
    gaps = [
        (row, place, before + after[::-1])
        for row, (head, tail) in enumerate(pairs.tolist())
        for place, (from_head, from_tail) in enumerate(sides)
        if path[place] // 2 < predictor.graph.relation_count
        for before, after in product(walks(head, from_head), walks(tail, from_tail))
    ]
    edges = np.array([(walk[k], path[k], walk[k + 1]) for _, k, walk in gaps], np.int64)
    facts, back = np.unique(as_triples(edges.reshape(-1, 3)), axis=0, return_inverse=True)
    scored, best = predictor.score(facts)[back], [(0.0, Finding("no gap"))] * len(pairs)
    for i in np.lexsort([scored.scores, scored.confidences]).tolist():  # the last one wins
        row, k, walk = gaps[i]
        # The evidence is the walk on either side of the gap, since only that is in the graph.
        parts = Walk(path[:k], walk[: k + 1]), Walk(path[k + 1 :], walk[k + 1 :])
        present, lacking = tuple(p for p in parts if p.steps), Walk((path[k],), walk[k : k + 2])
        best[row] = scored.confidences[i], Finding("partial", present, lacking)
    return best
