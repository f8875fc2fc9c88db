"""Edges that must never be proposed, and the best answers among the rest."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Floats, Ints, answers
from kgstore.graph import Graph
from kgstore.models.embeddings.scoring import top_k


@dataclass(frozen=True)
class Exclusions:
    barred: Graph  # rejected edges, and facts that are known but not stored
    present: Bools  # False for an entity that has left the graph

    @classmethod
    def none(cls, graph: Graph) -> "Exclusions":
        return cls(graph.with_triples(graph.triples[:0]), np.ones(graph.entity_count, np.bool_))

    def bars(self, triples: Ints) -> Bools:
        barred: Bools = self.barred.contains(triples) | ~self.present[triples[:, ::2]].all(1)
        return barred

    def top_k(self, scores: Tensor, queries: Ints, k: int) -> tuple[Ints, Ints, Floats]:
        """Query positions, tails and scores, by query and then best first. -inf is no answer."""
        scores[answers(self.barred.adjacency, *queries.T)] = -torch.inf
        scores[:, np.flatnonzero(~self.present)] = -torch.inf
        best, tails = top_k(scores, k)
        kept = best > -np.inf
        return np.nonzero(kept)[0], tails[kept], best[kept]
