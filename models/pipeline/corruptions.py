"""Edges like a graph's facts, but with one thing changed, from which heads learn what is wrong."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Ints, as_edges, as_triples, both_ways, inverse_edges
from kgstore.graph import Graph

REDRAWS = 8  # after which a fact that only turns into other facts goes without


def rewired(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """With the end of another fact of the same relation, so that its kind gives nothing away."""
    return _with_other_answers(_from_either_end(facts, random), known, random)


def wrong_tail(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """Rewired at the tail. For a birthplace, that leaves a person with one answer, a wrong one."""
    return _with_other_answers(as_edges(facts), known, random)


def wrong_head(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """Rewired at the head. For a birthplace, that gives someone a second."""
    return _with_other_answers(inverse_edges(as_edges(facts)), known, random)


def stray(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """With any entity at all, which is often of the wrong kind."""
    edges = _from_either_end(facts, random)
    edges[:, 2] = random.integers(known.entity_count, size=len(edges))
    return _unknown(as_triples(edges), known)


def turned(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """The wrong way round."""
    return _unknown(facts[:, ::-1], known)


def swapped(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """With the relation of another fact."""
    others = known.triples[random.integers(len(known.triples), size=len(facts)), 1]
    return _unknown(np.insert(facts[:, ::2], 1, others, axis=1), known)


class Corruption(NamedTuple):
    spoil: Callable[[Ints, Graph, np.random.Generator], Ints]
    in_place: bool  # of the fact that it is made from, which is then missing
    undoes: bool = False  # an error of its own kind, and so gives a true fact


CORRUPTIONS = {
    "tail": Corruption(wrong_tail, in_place=True),
    "head": Corruption(wrong_head, in_place=True),
    "added": Corruption(rewired, in_place=False),
    "stray": Corruption(stray, in_place=True),
    "reversed": Corruption(turned, in_place=True, undoes=True),
    "swapped": Corruption(swapped, in_place=True),
}


def _with_other_answers(edges: Ints, known: Graph, random: np.random.Generator) -> Ints:
    every = both_ways(known.triples)
    every = every[np.argsort(every[:, 1], kind="stable")]
    first, last = (np.searchsorted(every[:, 1], edges[:, 1] + end) for end in (0, 1))
    waiting = np.arange(len(edges))
    for _ in range(REDRAWS):
        edges[waiting, 2] = every[random.integers(first[waiting], last[waiting]), 2]
        loops = edges[waiting, 0] == edges[waiting, 2]
        waiting = waiting[loops | known.contains(as_triples(edges[waiting]))]
    return as_triples(np.delete(edges, waiting, 0))


def _unknown(triples: Ints, known: Graph) -> Ints:
    return triples.compress(~known.contains(triples), 0)


def _from_either_end(facts: Ints, random: np.random.Generator) -> Ints:
    backwards = random.integers(2, size=len(facts))
    edges: Ints = both_ways(facts)[np.arange(len(facts)) + len(facts) * backwards]
    return edges
