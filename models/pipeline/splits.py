"""Holding facts out the way that a graph's own facts go missing, and dividing them into folds."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgstore.adjacency import Bools, Ints, both_ways
from kgstore.graph import Graph
from kgstore.models.pipeline.config import SplitConfig

FITTING_FOLDS = 4  # a saved model has trees for each, so this is part of its format
AUDIT_FOLD = FITTING_FOLDS  # nothing that is audited learns from these facts, or stops by them


@dataclass(frozen=True)
class Split:
    """The facts that one validation run hides from the signals."""

    hidden: Ints
    given: bool = False  # they are the user's validation facts, which the graph never had

    @property
    def stopping(self) -> Ints:
        """Those that may say when training stops."""
        return self.hidden.compress(folds(self.hidden) != AUDIT_FOLD, 0)

    def visible(self, graph: Graph) -> Graph:
        return graph if self.given else graph.without(self.hidden)


def plan_splits(
    graph: Graph, valid: Ints, effort: float, seed: int, config: SplitConfig
) -> tuple[float, list[Split]]:
    """The share that each split hides, and the splits. `valid` is the last, if it is enough."""
    facts, given = len(graph.triples), len(valid) >= config.min_valid
    share = min(len(valid) / facts, config.max_share) if given else config.share
    rounds = round_count(facts, share, effort, config)
    drawn = [Split(hold_out(graph, share, seed, n, config)) for n in range(rounds - given)]
    return share, drawn + [Split(valid, given=True)] * given


def round_count(facts: int, share: float, effort: float, config: SplitConfig) -> int:
    most = config.tiny_rounds if facts < config.tiny_facts else config.max_rounds
    return min(ceil(config.hidden_wanted * effort / (share * facts)), most)


class KFolds(NamedTuple):
    folds: Ints  # of each fact
    twinned: Bools  # by relation: its facts usually come with a twin
    lone: Bools  # by fact: it is of such a relation, and has none


def k_folds(graph: Graph, count: int, twin_share: float, seed: int) -> KFolds:
    """Twins share a fold, as one would vouch for the other. An entity's few facts do not."""
    random, relations, pairs = np.random.default_rng(seed), graph.triples[:, 1], graph.pairs
    twinned = (_twin_shares(graph) >= twin_share) | graph.is_undirected[:-1]
    together = np.where(twinned[relations], pairs, len(pairs) + np.arange(len(pairs)))
    _, first, units, sizes = np.unique(together, True, True, True)
    heads, _, tails = graph.triples[first].T
    rarer = np.where(graph.degrees[heads] <= graph.degrees[tails], heads, tails)
    keys = (
        random.permutation(len(pairs))[pairs[first]],
        random.permutation(graph.entity_count)[rarer],
    )
    twinned &= ~graph.is_undirected[:-1]
    turns = np.argsort(np.lexsort(keys))
    return KFolds(turns[units] % count, twinned, twinned[relations] & (sizes[units] == 1))


def folds(triples: Ints) -> Ints:
    """A fixed fold for each pair of entities, whichever way round and whatever joins them."""
    low, high = np.sort(triples[:, ::2], axis=1).T.astype(np.uint64)
    mixed = (low * np.uint64(0x9E3779B97F4A7C15) + high) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0x94D049BB133111EB)
    fold: Ints = (mixed >> np.uint64(33)).astype(np.int64) % (FITTING_FOLDS + 1)
    return fold


def fitting_folds(triples: Ints) -> Ints:
    """The same for a head that has no audit, or for choosing the trees that score an edge."""
    return folds(triples) % FITTING_FOLDS


def hold_out(graph: Graph, share: float, seed: int, round_: int, config: SplitConfig) -> Ints:
    """About `share` of the facts. Later rounds take other facts, until all have had a turn.

    Some relations nearly always come with a twin: the reverse fact, or one of an inverse relation.
    Whatever recorded them writes both, so both go missing, and they are held out together. Held out
    singly, they would teach that every lone fact lacks its twin, and nothing about finding a pair.
    """
    random = np.random.default_rng(seed)
    count, relations = len(graph.triples), graph.triples[:, 1]
    places = (random.permutation(count) + 0.5) / count
    pairs, twinned = graph.pairs, _twin_shares(graph)
    sizes = np.maximum(np.bincount(relations, minlength=graph.relation_count), 1)
    # A fact that is held out singly leaves its twin alone, as often as the graph does itself.
    singly = np.minimum(np.maximum(1 - twinned, config.min_lone / sizes), share / 2)
    singly = np.where(twinned >= config.twin_share, singly, share)
    singly = np.where(graph.is_undirected[:-1], 0, singly)[relations]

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
