"""Holding facts out the way that a graph's own facts go missing, and dividing them into folds."""

import numpy as np
from scipy import sparse

from kgstore.adjacency import Bools, Ints, both_ways
from kgstore.graph import Graph

SHARE = 0.1
TWIN_SHARE = 0.98
MIN_LONE = 20  # facts held out singly from a relation that is otherwise held out in pairs

FITTING_FOLDS = 4
AUDIT_FOLD = FITTING_FOLDS  # these facts fit nothing and stop nothing


def folds(triples: Ints) -> Ints:
    """A fixed fold for each pair of entities, whichever way round and whatever joins them."""
    low, high = np.sort(triples[:, ::2], axis=1).T.astype(np.uint64)
    mixed = (low * np.uint64(0x9E3779B97F4A7C15) + high) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0x94D049BB133111EB)
    fold: Ints = (mixed >> np.uint64(33)).astype(np.int64) % (FITTING_FOLDS + 1)
    return fold


def hold_out(graph: Graph, share: float, seed: int, round_: int) -> Ints:
    """About `share` of the facts. Later rounds take other facts, until all have had a turn.

    Some relations nearly always come with a twin: the reverse fact, or one of an inverse relation.
    Whatever recorded them writes both, so both go missing, and they are held out together. Held out
    singly, they would teach that every lone fact lacks its twin, and nothing about finding a pair.
    """
    random = np.random.default_rng(seed)
    count, relations = len(graph.triples), graph.triples[:, 1]
    places = (random.permutation(count) + 0.5) / count
    pairs = np.unique(
        np.sort(graph.triples[:, ::2], axis=1) @ [graph.entity_count, 1], return_inverse=True
    )[1]
    twinned = _twin_shares(graph)
    sizes = np.maximum(np.bincount(relations, minlength=graph.relation_count), 1)
    # A fact that is held out singly leaves its twin alone, as often as the graph does itself.
    singly = np.minimum(np.maximum(1 - twinned, MIN_LONE / sizes), share / 2)
    singly = np.where(twinned >= TWIN_SHARE, singly, share)[relations]

    def due(turns: np.ndarray, width: np.ndarray) -> Bools:
        chosen: Bools = (turns - round_ * share) % 1 < width
        return chosen

    return graph.triples[due(places, singly) | due(random.random(count)[pairs], share - singly)]


def _twin_shares(graph: Graph) -> np.ndarray:
    """For each relation, the best overlap of its pairs with those of any other step."""
    sources, steps, targets = both_ways(graph.triples[graph.triples[:, 0] != graph.triples[:, 2]]).T
    pairs = np.unique(sources * graph.entity_count + targets, return_inverse=True)[1]
    links = sparse.csr_array(
        (np.ones(len(steps)), (pairs, steps)), shape=(len(steps) + 1, graph.step_count)
    )
    shared, sizes = (links.T @ links).tocoo(), np.bincount(steps, minlength=graph.step_count)
    overlap = shared.data / np.maximum(sizes[shared.row], sizes[shared.col])
    best = np.zeros(graph.step_count)
    np.maximum.at(best, shared.row, overlap * (shared.row != shared.col))
    return best[::2]
