"""A rehearsal of the main job, on a graph from which some facts have been held out."""

from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Bools, Floats, Ints
from kgstore.graph import Graph
from kgstore.models.predictor.audit import OURS, Trial
from kgstore.models.predictor.baselines import baselines
from kgstore.models.predictor.confidence import Confidence, describe_edges
from kgstore.models.predictor.features import Sources
from kgstore.models.predictor.holdout import AUDIT_FOLD, folds
from kgstore.models.predictor.proposals import Budget, propose
from kgstore.models.predictor.schema import Schema


@dataclass(frozen=True)
class Round:
    """Candidates drawn as the main job draws them, each labelled "is a held-out fact"."""

    schema: Schema
    triples: Ints
    features: Floats
    right: Bools
    baselines: dict[str, Bools]  # the labels of each baseline's audit edges, in its order
    audit_facts: int
    chance: float  # that a blind guess within a relation's own heads and tails is held out

    @property
    def folds(self) -> Ints:
        return folds(self.triples)

    def trial(self, confidence: Confidence) -> Trial:
        """List the candidates as the main job would, and keep those of the audit fold."""
        scores = confidence.score(self.features, self.folds)
        order = np.argsort(-scores, kind="stable")
        order = order[self.schema.within_capacity(self.triples[order])]
        audited = self.folds == AUDIT_FOLD
        order = order[audited[order]]
        return Trial(
            {OURS: self.right[order]} | self.baselines,
            confidence.held_out_share(scores[order]),
            self.audit_facts,
            int(self.right[audited].sum()),
        )


def rehearse(sources: Sources, held: Ints, known: Graph, budget: Budget) -> Round:
    """Facts of `known` that are not held out are neither right nor wrong, and are dropped."""
    wanted, schema = known.with_triples(held), sources.schema

    def undecided(triples: Ints) -> Ints:
        return triples[wanted.contains(triples) | ~known.contains(triples)]

    proposals = propose(sources, budget, np.ones(known.relation_count, np.bool_))
    triples = undecided(proposals.triples)
    labels = {
        name: wanted.contains(undecided(listed[folds(listed) == AUDIT_FOLD]))
        for name, listed in baselines(schema, proposals).items()
    }
    facts, missing = (
        np.bincount(rows[:, 1], minlength=known.relation_count)
        for rows in (sources.graph.triples, held)
    )
    open_pairs = schema.holders[::2] * schema.holders[1::2] - facts + missing
    return Round(
        schema,
        triples,
        describe_edges(sources, triples),
        wanted.contains(triples),
        labels,
        int((folds(held) == AUDIT_FOLD).sum()),
        chance=float(missing.sum() / max(open_pairs.sum(), 1)),
    )
