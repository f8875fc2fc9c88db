"""Composing relations that the model has never seen, on FB15k-237.

python benchmarks/composition_strict.py [SEED]

Fifteen of Takahashi's target relations are deleted before training. Each is composed from one rule
body, and its validation and test facts are ranked, filtered by all of its real facts.
"""

import sys
from functools import partial

import numpy as np
import torch
from harness import load, record
from takahashi import constraints, draw_targets

from kgstore.graph import Graph
from kgstore.models.composers.bridging import BridgedPath
from kgstore.models.composers.fitting import fit_relations
from kgstore.models.composers.propagation import PathGraph
from kgstore.models.embeddings.base import Scorer
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Trainer

TARGETS = 15


def train(graph: Graph) -> Scorer:
    trainer = Trainer(new_scorer("complex", graph))
    trainer.fit(graph)
    return trainer.scorer


def path_alone(
    directions: tuple[PathGraph, PathGraph], heads: torch.Tensor, steps: torch.Tensor
) -> torch.Tensor:
    """Walk probabilities. Answers that the path does not reach tie."""
    scores = torch.zeros(len(heads), directions[0].entity_count, dtype=torch.float64)
    for step, along in enumerate(directions):
        if len(rows := (steps.cpu() == step).nonzero()):
            chances = along.walk_probability(heads.cpu()[rows[:, 0]].numpy())
            scores[rows, torch.from_numpy(along.tails)] = chances
    return scores.to(heads.device)


def measure(seed: int) -> dict[str, float]:
    data = load("fb15k-237")
    graph, hidden = data.graph, data.graph.encode(data.valid + data.test)
    rules = draw_targets(constraints(graph), TARGETS, seed)
    deleted = np.isin(graph.triples[:, 1], [rule.target // 2 for rule in rules])
    reduced = graph.with_triples(graph.triples[~deleted])
    real, blind = train(graph), train(reduced)
    ranks: dict[str, list[np.ndarray]] = {}
    for rule in rules:
        facts, test = (rows[rows[:, 1] == rule.target // 2] for rows in (graph.triples, hidden))
        known, test = graph.with_triples(facts * [1, 0, 1]), test * [1, 0, 1]
        fitted = fit_relations(blind, reduced, [rule.body])
        composer = BridgedPath(reduced, PathGraph(reduced, rule.body), [blind], fitted)
        for method, score_all in {
            "path alone": partial(path_alone, composer.directions),
            "fitted alone": fitted.score_all,
            "default composer": composer.rank_all,
            "trained on the real facts": lambda h, s, own=rule.target: real.score_all(h, s + own),
        }.items():
            found = rank_triples(score_all, test, known, real.device).filtered
            ranks.setdefault(method, []).append(found.ravel())
    pooled = {method: np.concatenate(found) for method, found in ranks.items()}
    result = {method: round(Metrics.of(found).mrr, 4) for method, found in pooled.items()}
    return result | {"relations": len(rules), "triples": len(pooled["path alone"]) // 2}


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    record("composition_strict", {f"seed {seed}": measure(seed)})
