"""Ranking: where does the true answer come among all the entities?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kgstore.adjacency import Bools, Ints, answers, both_ways
from kgstore.cardinality import CATEGORIES, categories
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.embeddings.scoring import query_chunks

ScoreAll = Callable[[Tensor, Tensor], Tensor]  # (B,) heads, (B,) steps -> (B, E)


@dataclass(frozen=True)
class Metrics:
    mrr: float
    mr: float
    hits: dict[int, float]

    @classmethod
    def of(cls, ranks: NDArray[np.float64]) -> "Metrics":
        hits = {k: float((ranks <= k).mean()) for k in (1, 3, 10)}
        return cls(float((1 / ranks).mean()), float(ranks.mean()), hits)

    def flat(self) -> dict[str, float]:
        return {"mrr": self.mrr, "mr": self.mr} | {f"hits@{k}": v for k, v in self.hits.items()}


@dataclass(frozen=True)
class Ranks:
    """Row 0 ranks each triple's tail and row 1 its head."""

    filtered: NDArray[np.float64]  # (2, T)
    raw: NDArray[np.float64]  # (2, T)
    seen: Bools  # (T,) False where an entity or the relation is unknown


@torch.no_grad()
def rank_triples(score_all: ScoreAll, triples: Ints, known: Graph, device: torch.device) -> Ranks:
    """Rank both ends of each triple. A triple that holds a -1 ranks last, and ties take the mean.

    The filtered rank ignores every other answer in `known` or among `triples`.
    """
    seen = triples.min(1) >= 0
    if not known.contains(triples[seen]).all():
        known = known.with_triples(np.concatenate([known.triples, triples[seen]]))
    queries = both_ways(triples[seen])
    found = np.empty((2, len(queries)))
    for chunk in query_chunks(queries[:, 1], known.entity_count, device):
        others = answers(known.adjacency, queries[chunk, 0], queries[chunk, 1])
        heads, steps, tails = torch.from_numpy(queries[chunk]).to(device).T
        rows, columns = (torch.from_numpy(part).to(device) for part in others)
        found[:, chunk] = _ranks(score_all(heads, steps), tails, rows, columns).cpu().numpy()
    ranks = np.full((2, 2, len(triples)), known.entity_count + 1.0)
    ranks[:, :, seen] = found.reshape(2, 2, -1)
    return Ranks(ranks[0], ranks[1], seen)


def by_category(graph: Graph, triples: Ints, ranks: Ranks) -> dict[str, dict[str, float]]:
    """Filtered Hits@10 for heads and for tails, in each category that `triples` has.

    A triple whose relation is unknown has no category.
    """
    own = np.where(triples[:, 1] >= 0, categories(graph)[triples[:, 1]], -1)
    table = {}
    for number, name in enumerate(CATEGORIES):
        if (rows := own == number).any():
            tails, heads = (Metrics.of(end[rows]).hits[10] for end in ranks.filtered)
            table[name] = {"count": int(rows.sum()), "head_hits@10": heads, "tail_hits@10": tails}
    return table


def _ranks(scores: Tensor, tails: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Filtered and raw ranks. Among n entities, the mean rank is (n + 1 + above - below) / 2."""
    if not scores.sum().isfinite():
        raise KgstoreError(
            "The model gives scores that are not finite. Train it with a lower learning_rate."
        )
    signs = scores.sub_(scores.gather(1, tails[:, None])).sign_()
    raw = (scores.shape[1] + 1 + signs.sum(1).double()) / 2
    # Each other known answer takes away 1 if it is above, and 1/2 if it ties; the tail ties itself.
    ahead = torch.zeros_like(raw).index_add_(0, rows, (signs[rows, columns].double() + 1) / 2)
    return torch.stack([raw - ahead + 0.5, raw])
