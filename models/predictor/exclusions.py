"""Edges that must never be proposed, and the best answers among the rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Ints, answers
from kgstore.graph import Graph
from kgstore.models.evaluation import query_chunks
from kgstore.models.predictor.batches import as_triples, leaders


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

    def best_answers(
        self, score: Callable[[Ints], Tensor], queries: Ints, top: int, device: torch.device
    ) -> tuple[Ints, Ints, np.ndarray]:
        """Query positions, triples and scores, by query and then best first. -inf is no answer."""
        found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
        for chunk in query_chunks(queries[:, 1], len(self.present), device):
            scores = score(queries[chunk])
            scores[answers(self.barred.adjacency, *queries[chunk].T)] = -torch.inf
            scores[:, np.flatnonzero(~self.present)] = -torch.inf
            best, tails = leaders(scores, top)
            kept = best > -np.inf
            found.append((chunk[np.nonzero(kept)[0]], tails[kept], best[kept]))
        rows, tails, values = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(rows, kind="stable")
        triples = as_triples(np.column_stack([queries[rows], tails]))
        return rows[order], triples[order], values[order]
