"""A predictor and some composed relations, as one model that can be evaluated."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Ints
from kgstore.graph import Graph
from kgstore.models.evaluation.classification import Judge
from kgstore.models.pipeline.classifier import fit_classifier
from kgstore.models.pipeline.composed_relation import ComposedRelation
from kgstore.models.pipeline.predictor import Predictor
from kgstore.records import Triple


class Combined:
    """The composed relations are numbered after the graph's own, unless facts have their name."""

    def __init__(
        self, predictor: Predictor, graph: Graph, composed: Sequence[ComposedRelation]
    ) -> None:
        self._predictor = predictor
        self.graph = graph.renumbered([], [*graph.relations, *(own.name for own in composed)])
        self._composed = {self.graph.relation(own.name): own for own in composed}

    def encode(self, facts: Sequence[Triple]) -> Ints:
        """Number triples, with -1 for whatever cannot be scored."""
        triples = self.graph.encode(facts)
        scored = [*range(self._predictor.graph.relation_count), *self._composed]
        triples[~np.isin(triples[:, 1], scored), 1] = -1
        return triples

    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        if not self._composed:
            return self._predictor.rank_all(heads, steps)
        scores = torch.empty(len(heads), self.graph.entity_count, device=heads.device)
        for composed, rows in self._parts(steps.cpu().numpy() // 2):
            own = (composed or self._predictor).rank_all
            scores[rows] = own(heads[rows], steps[rows] % 2 if composed else steps[rows])
        return scores

    def classifier(self, true: Ints, false: Ints) -> Judge:
        """A score for each triple, which may learn from these validation triples."""
        usable = (
            own[(own.min(1) >= 0) & ~np.isin(own[:, 1], [*self._composed])] for own in (true, false)
        )
        plain = fit_classifier(self._predictor, *usable)

        def judge(triples: Ints) -> np.ndarray:
            scores = np.empty(len(triples))
            for composed, rows in self._parts(triples[:, 1]):
                own = triples[rows]
                scores[rows] = composed.scores(own[:, ::2]) if composed else plain(own)
            return scores

        return judge

    def _parts(self, relations: Ints) -> list[tuple[ComposedRelation | None, Ints]]:
        keys = np.where(np.isin(relations, [*self._composed]), relations, -1)
        return [(self._composed.get(key), np.flatnonzero(keys == key)) for key in np.unique(keys)]
