"""Edges like a graph's facts, but with one thing changed, from which heads learn what is wrong."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Doubles, Ints, as_triples, both_ways
from kgstore.cardinality import single_shares
from kgstore.graph import Graph

REDRAWS = 8  # after which a fact that only turns into other facts goes without


def rewired(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """With the end of another fact of the same relation, so that its kind gives nothing away."""
    return _with_other_answers(_from_either_end(facts, random), known, random)


def displaced(facts: Ints, known: Graph, random: np.random.Generator) -> Ints:
    """Rewired, mostly at the end that is a lone answer: a person's birthplace, not the person.

    The other way gives someone a second birthplace, which is the blatant error of an added fact.
    """
    shares = single_shares(known)
    shares[shares < 0.5] = 0  # an end that usually has company is no lone answer
    backwards = (1 + shares[1::2] - shares[::2]) / 2
    edges = _from_either_end(facts, random, backwards[facts[:, 1]])
    return _with_other_answers(edges, known, random)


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


CORRUPTIONS = {
    "displaced": Corruption(displaced, in_place=True),
    "added": Corruption(rewired, in_place=False),
    "stray": Corruption(stray, in_place=True),
    "reversed": Corruption(turned, in_place=True),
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


def _from_either_end(
    facts: Ints, random: np.random.Generator, chances: Doubles | None = None
) -> Ints:
    """`chances` are those of asking each fact from its tail. By default they are even."""
    count = len(facts)
    backwards = (
        random.integers(2, size=count) if chances is None else random.random(count) < chances
    )
    edges: Ints = both_ways(facts)[np.arange(len(facts)) + len(facts) * backwards]
    return edges
