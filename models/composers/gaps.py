"""For a pair that a path does not join: the one missing fact that would most likely join it."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from kgstore.adjacency import Ints
from kgstore.engine.compiled import edge_range
from kgstore.graph import Graph
from kgstore.models.composers.propagation import mirrored
from kgstore.models.predictor.batches import as_triples
from kgstore.models.predictor.predictor import Predictor
from kgstore.models.predictor.reasons import Reason, walk_ids, walk_text
from kgstore.records import Evidence

WALKS = 4  # tried on each side of a gap
NO_GAP = Reason("No path joins them, nor would one more fact: the evidence is only the embedding")


def best_gaps(
    predictor: Predictor, graph: Graph, path: tuple[int, ...], pairs: Ints
) -> list[tuple[float, Reason]]:
    """Each pair's best gap: the predictor's confidence in the fact that fills it, and the walk."""
    gaps = [
        (row, place, before + after[::-1])
        for row, (head, tail) in enumerate(pairs.tolist())
        for place, step in enumerate(path)
        if step // 2 < predictor.graph.relation_count
        for before, after in product(
            islice(_walks(graph, [head], path[:place]), WALKS),
            islice(_walks(graph, [tail], mirrored(path[place + 1 :])), WALKS),
        )
    ]
    edges = np.array([(walk[k], path[k], walk[k + 1]) for _, k, walk in gaps], np.int64)
    facts, back = np.unique(as_triples(edges.reshape(-1, 3)), axis=0, return_inverse=True)
    judged = predictor.judge(facts)[back]
    best = {gaps[i][0]: i for i in np.lexsort([judged.scores, judged.confidences]).tolist()}
    return [
        (judged.confidences[best[row]], _reason(graph, path, *gaps[best[row]][1:]))
        if row in best
        else (0.0, NO_GAP)
        for row in range(len(pairs))
    ]


def _walks(graph: Graph, walk: list[int], steps: tuple[int, ...]) -> Iterator[list[int]]:
    if not steps:
        yield walk
        return
    first, last = edge_range(graph.adjacency, walk[-1], steps[0])
    for entity in graph.adjacency.targets[first : min(last, first + WALKS)].tolist():
        yield from _walks(graph, [*walk, entity], steps[1:])


def _reason(graph: Graph, path: tuple[int, ...], place: int, walk: list[int]) -> Reason:
    """The evidence is the walk on either side of the gap, since only that is in the graph."""
    sides = [(path[:place], walk[: place + 1]), (path[place + 1 :], walk[place + 1 :])]
    sides = [side for side in sides if side[0]]
    missing = walk_text(graph, path[place : place + 1], walk[place : place + 2])
    present = " and ".join(walk_text(graph, *side) for side in sides)
    return Reason(
        f"No path joins them. With {present}, one would if this fact were added: {missing}",
        tuple(Evidence("partial", *walk_ids(graph, *side)) for side in sides),
    )
