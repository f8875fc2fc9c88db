"""What a relation's facts say of its shape: the entities at its ends, and how many to how many."""

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Ints
from kgstore.graph import Graph
from kgstore.models.evaluation import Metrics, Ranks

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


def answers_per_query(graph: Graph) -> NDArray[np.float64]:
    """For each step, the mean number of targets of the entities that have any."""
    facts = np.bincount(graph.triples[:, 1], minlength=graph.relation_count).repeat(2)
    queries = np.bincount(graph.adjacency.slot_step, minlength=graph.step_count)
    return np.maximum(facts, 1) / np.maximum(queries, 1)


def by_category(graph: Graph, triples: Ints, ranks: Ranks) -> dict[str, dict[str, float]]:
    """Filtered Hits@10 for heads and for tails, in each category that `triples` has.

    A triple whose relation is unknown has no category.
    """
    many_tails, many_heads = (answers_per_query(graph) >= MANY).reshape(-1, 2).T
    relations = triples[:, 1]
    categories = np.where(relations >= 0, (2 * many_heads + many_tails)[relations], -1)
    table = {}
    for number, name in enumerate(CATEGORIES):
        if (rows := categories == number).any():
            tails, heads = (Metrics.of(end[rows]).hits[10] for end in ranks.filtered)
            table[name] = {"count": int(rows.sum()), "head_hits@10": heads, "tail_hits@10": tails}
    return table
