"""What a relation's facts say of its shape: the entities at its ends, and how many to how many."""

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Doubles, Ints
from kgstore.graph import Graph

CATEGORIES = ("1-to-1", "1-to-N", "N-to-1", "N-to-N")
MANY = 1.5  # answers to a query, on average, from which an end is "N" (Bordes et al. 2013)


class Ranges:
    """The entities that each step has been seen to reach. Its domain is its inverse's range."""

    def __init__(self, graph: Graph) -> None:
        edges = graph.adjacency
        steps = edges.slot_step ^ 1
        shuffled = np.random.default_rng(0).permutation(len(steps))
        order = shuffled[np.argsort(steps[shuffled], kind="stable")]
        self.entities = edges.slot_source[order].astype(np.int64)  # by step, then in no order
        self.sizes = np.bincount(steps, minlength=graph.step_count)
        self.starts = self.sizes.cumsum() - self.sizes

    def draw(self, random: np.random.Generator, steps: Ints) -> Ints:
        """One entity from the range of each step."""
        drawn: Ints = self.entities[self.starts[steps] + random.integers(self.sizes[steps])]
        return drawn


def domain_sizes(graph: Graph) -> Ints:
    """For each step, the number of entities that have any target."""
    return np.bincount(graph.adjacency.slot_step, minlength=graph.step_count)


def single_shares(graph: Graph) -> Doubles:
    """For each step, the share of the entities that have it that have exactly one answer."""
    single = np.diff(graph.adjacency.slot_edges) == 1
    counts = np.bincount(graph.adjacency.slot_step, single, graph.step_count)
    return counts / np.maximum(domain_sizes(graph), 1)


def answers_per_query(graph: Graph) -> NDArray[np.float64]:
    """For each step, the mean number of targets of the entities that have any."""
    facts = np.bincount(graph.triples[:, 1], minlength=graph.relation_count).repeat(2)
    return np.maximum(facts, 1) / np.maximum(domain_sizes(graph), 1)


def categories(graph: Graph) -> Ints:
    """Each relation's place in `CATEGORIES`."""
    many_tails, many_heads = (answers_per_query(graph) >= MANY).reshape(-1, 2).T
    places: Ints = 2 * many_heads + many_tails
    return places
