"""Paths that mean the same as a relation (Lin et al. 2017, Table 5)."""

from dataclasses import dataclass

import numpy as np
import torch

from kgstore.adjacency import as_triples
from kgstore.engine.paths import steps_of
from kgstore.engine.reliability import PathRows
from kgstore.errors import KgstoreError
from kgstore.models.embeddings.translation.rpe import Rpe
from kgstore.records import Step
from kgstore.service.registry import Model


@dataclass(frozen=True)
class Synonym:
    relation: Step
    path: tuple[Step, ...]
    reliability: float  # P(r | p)
    support: int  # pairs that the path joins reliably, and the relation too
    probability: float  # P(t | h, p), the mean over the pairs
    distance: float  # the model's, the mean over the pairs; smaller is closer
    fact: bool  # False where the relation does not yet join the pair


def relation_synonyms(model: Model, step: str, *, top: int = 10) -> list[Synonym]:
    """The paths that go with the facts of `R` or `^R`, the most reliable first."""
    scorer, number = _path_model(model), model.graph.parse_step(step)
    model.relation(model.graph.relations[number // 2])
    found = scorer.paths.of_facts
    return _best(model, found.where(found.edges[:, 1] == number), top)


def pair_synonyms(model: Model, head: str, tail: str, *, top: int = 10) -> list[Synonym]:
    """The paths from `head` to `tail`, each with what it may stand for. Facts come first."""
    scorer, ends = _path_model(model), (model.graph.entity(head), model.graph.entity(tail))
    edges = [(ends[0], step, ends[1]) for step in range(2 * scorer.relation_count)]
    found = scorer.paths.evidence(np.array(edges))
    return _best(model, found.where(found.edges[:, 0] == ends[0]), top)


def _path_model(model: Model) -> Rpe:
    if not isinstance(model.scorer, Rpe):
        raise KgstoreError(
            f"The model {model.name!r} has learned no paths. "
            "Run `kgstore train --model rpe`, and then add --use rpe."
        )
    return model.scorer


@torch.no_grad()
def _best(model: Model, found: PathRows, top: int) -> list[Synonym]:
    """One row for each step and path."""
    scorer, graph, edges = _path_model(model), model.graph, found.edges
    keys = np.column_stack([edges[:, 1], found.paths])
    keys, which = np.unique(keys, axis=0, return_inverse=True)
    steps, paths = keys[:, 0], keys[:, 1:]
    reliability = scorer.paths.precision(paths, steps)
    support = scorer.paths.counts(paths, steps)[0]
    facts = np.zeros(len(keys), bool)
    facts[which] = graph.contains(as_triples(edges))

    def synonym(key: int) -> Synonym:
        rows = found.where(which == key)
        return Synonym(
            graph.step(int(steps[key])),
            tuple(map(graph.step, steps_of(paths[key]))),
            float(reliability[key]),
            int(support[key]),
            float(rows.probability.mean()),
            scorer.path_distances(rows.edges, rows.paths).mean().item(),
            bool(facts[key]),
        )

    return [synonym(key) for key in np.lexsort((-reliability, ~facts))[:top]]
