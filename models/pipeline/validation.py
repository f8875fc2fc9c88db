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
    edges: EdgeFeatures
    right: Bools
    vacancies: Ints  # the schema's, for each edge
    displaced: Bools  # it is wrong, and competes for a vacancy that a hidden fact left
    baselines: dict[str, Bools]  # the labels of each baseline's audit edges, in its order
    proposed: dict[str, Bools]  # by signal: which of the audit facts that were scored it proposed
    audit_facts: int
    fitting_facts: Ints  # the other hidden facts, counted by relation
    share: float  # of the known facts that are hidden
    chance: float  # that a blind guess within a relation's own heads and tails is a hidden fact

    def without_rivals(self, rows: Ints) -> Ints:
        """Of these edges, given best first, only the first for each vacancy."""
        kept = np.ones(len(rows), np.bool_)
        for vacancies in self.vacancies[rows].T:
            first = np.isin(np.arange(len(rows)), np.unique(vacancies, return_index=True)[1])
            kept &= first | (vacancies < 0)
        return rows[kept]

    def trial(self, confidence: Confidence) -> Trial:
        """List the candidates by their chance of being hidden facts, and keep the audit fold."""
        triples, shares = self.edges.triples, confidence.hidden_share(self.edges)
        order, audited = np.argsort(-shares, kind="stable"), folds(triples) == AUDIT_FOLD
        order = order[self.schema.listable(triples[order], shares[order]) & audited[order]]
        right = {OURS: self.right[order]} | self.baselines
        return Trial(
            right, shares[order], self.audit_facts, int(self.right[audited].sum()), self.proposed
        )


def validation_run(
    signals: Signals, head: Confidence, hidden: Ints, known: Graph, budget: SearchBudget
) -> ValidationRun:
    """Facts of `known` that are not hidden are neither right nor wrong, and are dropped."""
    wanted, schema = known.with_triples(hidden), signals.schema

    def undecided(triples: Ints) -> Ints:
        triples = known.once_each(triples)
        return triples[wanted.contains(triples) | ~known.contains(triples)]

    candidates = gather_candidates(signals, budget, np.ones(known.relation_count, np.bool_))
    triples = undecided(candidates.triples)
    labels = {
        name: wanted.contains(undecided(listed[folds(listed) == AUDIT_FOLD]))
        for name, listed in baselines(signals, candidates).items()
    }
    pairs = int(schema.domain_sizes[::2] @ schema.domain_sizes[1::2])
    once = known.once_each(hidden)
    audited, right = folds(once) == AUDIT_FOLD, wanted.contains(triples)
    vacancies, left = schema.vacancies(triples), schema.vacancies(hidden)
    retrieved = known.keys(triples[right & (folds(triples) == AUDIT_FOLD)])
    proposed = {
        name: np.isin(retrieved, known.keys(own)) for name, own in candidates.conclusions.items()
    }
    return ValidationRun(
        schema,
        head.describe(signals, triples),
        right,
        vacancies,
        ~right & np.isin(vacancies, left[left >= 0]).any(1),
        labels,
        proposed,
        audit_facts=int(audited.sum()),
        fitting_facts=np.bincount(once[~audited, 1], minlength=known.relation_count),
        share=len(hidden) / len(known.triples),
        chance=len(hidden) / max(pairs - len(signals.graph.triples) + len(hidden), 1),
    )
