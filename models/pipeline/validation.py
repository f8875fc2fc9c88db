"""A validation run: the main job, on a graph from which some facts are hidden."""

from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Bools, Ints
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import OURS, Trial
from kgstore.models.pipeline.baselines import baselines
from kgstore.models.pipeline.candidates import SearchBudget, gather_candidates
from kgstore.models.pipeline.confidence import Confidence, EdgeFeatures
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.splits import AUDIT_FOLD, folds
from kgstore.models.signals.schema import Schema


@dataclass(frozen=True)
class ValidationRun:
    """Candidates drawn as the main job draws them, each labelled "is a hidden fact"."""

    schema: Schema
    triples: Ints
    described: EdgeFeatures
    right: Bools
    baselines: dict[str, Bools]  # the labels of each baseline's audit edges, in its order
    audit_facts: int
    chance: float  # that a blind guess within a relation's own heads and tails is a hidden fact

    def trial(self, confidence: Confidence) -> Trial:
        """List the candidates as the main job would, and keep those of the audit fold."""
        own_folds = folds(self.triples)
        scores, audited = confidence.score(self.described, own_folds), own_folds == AUDIT_FOLD
        order = self.schema.best_first(self.triples, scores)
        order = order[audited[order]]
        right, shares = {OURS: self.right[order]}, confidence.hidden_share(scores[order])
        return Trial(
            right | self.baselines, shares, self.audit_facts, int(self.right[audited].sum())
        )


def validation_run(
    signals: Signals, head: Confidence, hidden: Ints, known: Graph, budget: SearchBudget
) -> ValidationRun:
    """Facts of `known` that are not hidden are neither right nor wrong, and are dropped."""
    wanted, schema = known.with_triples(hidden), signals.schema

    def undecided(triples: Ints) -> Ints:
        return triples[wanted.contains(triples) | ~known.contains(triples)]

    candidates = gather_candidates(signals, budget, np.ones(known.relation_count, np.bool_))
    triples = undecided(candidates.triples)
    labels = {
        name: wanted.contains(undecided(listed[folds(listed) == AUDIT_FOLD]))
        for name, listed in baselines(schema, candidates).items()
    }
    pairs = int(schema.domain_sizes[::2] @ schema.domain_sizes[1::2])
    chance = len(hidden) / max(pairs - len(signals.graph.triples) + len(hidden), 1)
    described = head.describe(signals, triples)
    audit_facts = int((folds(hidden) == AUDIT_FOLD).sum())
    return ValidationRun(
        schema, triples, described, wanted.contains(triples), labels, audit_facts, chance
    )
