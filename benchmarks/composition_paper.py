"""Tables 1 and 2 of Chen et al. (2019), under its folds and under folds that share no target."""

from collections.abc import Callable, Iterator
from time import perf_counter, process_time
from typing import Any

import click
import numpy as np
import torch
from harness import Dataset, load, record
from scipy import sparse
from scipy.stats import rankdata
from takahashi import constraints
from torch import Tensor

from kgstore.adjacency import Ints, as_triples, both_ways
from kgstore.cardinality import Ranges
from kgstore.graph import Graph
from kgstore.models.composers.network import train_network
from kgstore.models.composers.operators import OPERATORS, Operator, distances
from kgstore.models.embeddings.relwalk import RelWalk
from kgstore.models.evaluation.classification import REDRAWS, classify
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Trainer

FOLDS = 5


class Tasks:
    """The paper's two measures of a composed embedding, over its 154 rules."""

    def __init__(self, data: Dataset) -> None:
        self.graph = graph = data.graph
        self.rules = np.array([(*rule.body, rule.target) for rule in constraints(graph)])
        self.valid, self.test = (
            x[x.min(1) >= 0] for x in map(graph.encode, (data.valid, data.test))
        )
        self.known = graph.with_triples(np.concatenate([graph.triples, self.valid, self.test]))
        random = np.random.default_rng(0)
        self._labelled = [
            rows
            for edges in map(both_ways, (self.test, self.valid))
            for rows in (edges, false_tails(self.known, edges, random))
        ]

    def accuracy(self, target: int, judge: Callable[[Ints], np.ndarray]) -> tuple[float, int]:
        """The share of the target's test triples that are classified rightly, and their number."""
        parts = [rows[rows[:, 1] == target] for rows in self._labelled]
        if not all(map(len, parts)):  # nothing to test, or nothing to choose a threshold on
            return 0.0, 0
        found = classify(judge, *parts)
        return found.accuracy, found.count

    @torch.no_grad()
    def of_embeddings(self, scorer: RelWalk, composed: Tensor) -> dict[str, float]:
        """Measure R₁ and R₂ for each rule's target: (rules, 2, d, d)."""
        single, rows = scorer.with_new_relations(1), []

        def judge(edges: Ints) -> np.ndarray:
            return single.score_pairs(*torch.from_numpy(edges * [1, 0, 1]).T).numpy()

        for maps, target in zip(composed, self.rules[:, 2], strict=True):
            single.maps[0] = maps
            rows.append((rankdata(distances(scorer, maps))[target], *self.accuracy(target, judge)))
        return summary(rows)

    def of_content_sets(self) -> dict[str, float]:
        """The baseline: rank relations by Jaccard, and call a pair true if the path joins it."""
        edges, count = both_ways(self.graph.triples), self.graph.entity_count
        keys, sizes = edges[:, 0] * count + edges[:, 2], np.bincount(edges[:, 1])

        def matrix(step: int) -> sparse.csr_array:
            heads, _, tails = edges[edges[:, 1] == step].T
            return sparse.csr_array((np.ones(len(heads)), (heads, tails)), (count, count))

        def measure(first: int, second: int, target: int) -> tuple[float, float, int]:
            pairs = np.ravel_multi_index((matrix(first) @ matrix(second)).nonzero(), (count, count))
            shared = np.bincount(edges[:, 1], np.isin(keys, pairs))
            rank = rankdata(-shared / (len(pairs) + sizes - shared))[target]
            return rank, *self.accuracy(target, lambda x: np.isin(x[:, 0] * count + x[:, 2], pairs))

        return summary([measure(*rule) for rule in self.rules])


def false_tails(known: Graph, edges: Ints, random: np.random.Generator) -> Ints:
    """Each edge with another tail from its step's range, unless that keeps making facts."""
    ranges, false, waiting = Ranges(known), edges.copy(), np.arange(len(edges))
    for _ in range(REDRAWS):
        false[waiting, 2] = ranges.draw(random, false[waiting, 1])
        waiting = waiting[known.contains(as_triples(false[waiting]))]
    return np.delete(false, waiting, axis=0)


def summary(rows: list[tuple[float, float, int]]) -> dict[str, float]:
    ranks, accuracies, counts = np.array(rows).T
    return Metrics.of(ranks).flat() | {
        "accuracy": float(np.average(accuracies, weights=counts)),
        "rules_classified": int(np.count_nonzero(counts)),
        "triples_classified": int(counts.sum()),
    }


def foldings(rules: Ints) -> Iterator[tuple[str, Ints]]:
    """Each rule's fold, dealt by rule as in the paper, and then by target relation."""
    random = np.random.default_rng(0)
    yield "paper's folds", random.permutation(len(rules)) % FOLDS
    relations, which = np.unique(rules[:, 2] // 2, return_inverse=True)
    yield "no shared target", (random.permutation(len(relations)) % FOLDS)[which]


def measure(tasks: Tasks, dimension: int) -> dict[str, Any]:
    scorer, rules = new_scorer("relwalk", tasks.graph, dimension=dimension), tasks.rules
    assert isinstance(scorer, RelWalk)
    start = process_time()
    history = Trainer(scorer, device="cpu").fit(tasks.graph)
    cost = {"seconds": round(history.seconds), "processor_seconds": round(process_time() - start)}
    ranks = rank_triples(scorer.score_all, tasks.test, tasks.known, scorer.device)
    table: dict[str, Any] = {"relwalk": Metrics.of(ranks.filtered).flat() | cost}

    @torch.no_grad()
    def compose(operator: Operator, rows: Ints) -> Tensor:
        return operator(scorer.maps[rows[:, 0]], scorer.maps[rows[:, 1]])

    own = scorer.maps.detach()[rules[:, 2]]
    table["the target's own matrices"] = tasks.of_embeddings(scorer, own)
    for name, operator in OPERATORS.items():
        table[name] = tasks.of_embeddings(scorer, compose(operator, rules))
    for name, folds in foldings(rules):
        composed, start = torch.empty_like(own), perf_counter()
        notes: dict[str, Any] = {"epochs": [], "targets_seen": 0}
        for fold in range(FOLDS):
            held = folds == fold
            network, epochs = train_network(scorer, rules[~held], seed=fold)
            composed[held] = compose(network, rules[held])
            notes["epochs"].append(epochs)
            notes["targets_seen"] += int(np.isin(rules[held, 2], rules[~held, 2]).sum())
        notes["seconds"] = round(perf_counter() - start)
        table[f"supervised, {name}"] = tasks.of_embeddings(scorer, composed) | notes
    return table


@click.command(help=__doc__)
@click.argument("dimensions", nargs=-1, type=int)
def main(dimensions: tuple[int, ...]) -> None:
    tasks = Tasks(load("fb15k-237"))
    record("composition_paper", {"jaccard": tasks.of_content_sets()})
    for dimension in dimensions or (20, 50, 100):
        record("composition_paper", {f"d = {dimension}": measure(tasks, dimension)})


if __name__ == "__main__":
    main()
