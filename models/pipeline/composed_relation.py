"""A composed relation at work: it scores any pair, and says how sure it is and why."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Ints, answer_counts, as_triples
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.composers.bridging import BridgedPath
from kgstore.models.composers.fitting import FIT
from kgstore.models.composers.propagation import PathGraph
from kgstore.models.embeddings.base import Scorer
from kgstore.models.embeddings.scoring import in_query_order, query_chunks
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.gaps import best_gaps
from kgstore.models.pipeline.predictor import Predictor, Scored
from kgstore.models.signals.base import Finding, Walk

WITNESSES = 3
SEARCHED_SCORES = 15_000_000  # queries × entities, in the search for the best pairs
LISTED = 100_000  # of their answers, in all
DEPTH = 100  # every list up to this long is cut from one search, and so starts the same way
GUESSES_PER_PLACE = 3  # pairs that no path joins are scored for their gaps, and most fall short
SPARE_ANSWERS = 3  # for each query, since some are left out
UNJOINED_SHARE = 0.25  # of the best pairs, kept for those that no path joins


def joined_path(graph: Graph, path: tuple[int, ...]) -> PathGraph:
    along = PathGraph(graph, path)
    if not len(along.heads):
        raise KgstoreError(
            f"The path {graph.path_name(path)} joins nothing. Check the order of its steps, "
            "and write ^R for a step that goes backwards."
        )
    return along


@dataclass(frozen=True, eq=False)
class ComposedRelation:
    """Its triples have the relation 0, so its queries have the steps 0 and 1."""

    name: str
    path: tuple[int, ...]
    method: str
    graph: Graph
    along: PathGraph
    scorer: Scorer[Any] | None  # its own vector, if the model has vectors
    predictor: Predictor

    @cached_property
    def vocabulary(self) -> Graph:
        return replace(self.graph, relations=[self.name], triples=np.empty((0, 3), np.int64))

    @torch.no_grad()
    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """Score every answer. The paper's methods read no facts."""
        if self.scorer and self.method != FIT:
            return self.scorer.score_all(heads, steps)
        return self._bridged.rank_all(heads, steps)

    def scores(self, pairs: Ints) -> np.ndarray:
        """Each (head, tail) pair's score as an answer to its head."""
        heads, rows = np.unique(pairs[:, 0], return_inverse=True)
        found = np.empty(len(pairs))
        for chunk in query_chunks(0 * heads, self.graph.entity_count, self._device):
            own = np.flatnonzero((rows >= chunk[0]) & (rows <= chunk[-1]))
            scores = self._ask(np.column_stack([heads[chunk], 0 * chunk]))
            found[own] = scores[rows[own] - chunk[0], pairs[own, 1]].cpu().numpy()
        return found

    def score(self, pairs: Ints, scores: np.ndarray | None = None) -> Scored:
        """A pair that the path joins is certain. Another is as likely as the fact that it lacks."""
        unjoined, confidences = ~self.along.joins(*pairs.T), np.ones(len(pairs))
        confidences[unjoined] = [confidence for confidence, _ in self._gaps(pairs[unjoined])]
        scores = self.scores(pairs) if scores is None else scores
        return Scored(np.insert(pairs, 1, 0, axis=1), scores, confidences, np.nan * confidences)

    def evidence(self, pairs: Ints) -> list[list[Finding]]:
        walks = list(self.along.witnesses(pairs[:, 0], pairs[:, 1], WITNESSES))
        found = [[Finding("path", (Walk(self.path, walk),)) for walk in own] for own in walks]
        gaps = iter(self._gaps(pairs[[not own for own in walks]]))
        return [own or [next(gaps)[1]] for own in found]

    def answer(self, queries: Ints, top: int, barred: Exclusions) -> tuple[Ints, Scored]:
        """The best `top` answers to each (entity, step), and the query of each."""
        rows, pairs, scores = self._top_k(queries, top, barred)
        return rows, self.score(pairs, scores)

    def best(self, top: int, min_confidence: float | None, barred: Exclusions) -> Scored:
        """The best pairs that the path joins, and then the likeliest that it does not."""
        random, budget = np.random.default_rng(0), SEARCHED_SCORES // self.graph.entity_count + 1
        # An entity that can start the path and not finish it is the likeliest to lack a fact.
        everyone, stranded = np.arange(self.graph.entity_count), []
        for step, (first, along) in enumerate(
            zip((self.path[0], self.path[-1] ^ 1), self._bridged.directions, strict=True)
        ):
            starts = np.flatnonzero(
                answer_counts(self.graph.adjacency, everyone, 0 * everyone + first)
            )
            starts = random.permutation(np.setdiff1d(starts, along.heads))[: budget // 4]
            stranded.append(np.column_stack([starts, 0 * starts + step]))
        depth = max(top, DEPTH)
        heads = random.permutation(self.along.heads)[: max(budget // 2, depth)]
        queries = np.concatenate([np.column_stack([heads, 0 * heads]), *stranded])
        each = min(depth, max(LISTED // len(queries), depth // len(heads)) + SPARE_ANSWERS)
        _, pairs, scores = self._top_k(queries, each, barred)
        pairs = pairs[np.argsort(-scores, kind="stable")]
        pairs = pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]  # true of any path there and back
        joined = self.along.joins(*pairs.T)
        guesses = self.score(pairs[~joined][: GUESSES_PER_PLACE * depth])
        guesses = guesses[np.argsort(-guesses.confidences, kind="stable")].reaching(min_confidence)
        places = top - min(len(guesses.triples), int(UNJOINED_SHARE * top))
        certain = self.score(pairs[joined][:places])
        return Scored.joined([certain[np.argsort(-certain.scores, kind="stable")], guesses])[:top]

    @cached_property
    def _bridged(self) -> BridgedPath:
        models = [own.scorer for own in self.predictor.signals.members.values() if own.scorer]
        return BridgedPath(self.graph, self.along, models, self.scorer)

    @property
    def _device(self) -> torch.device:
        return self.predictor.scorer.device

    def _ask(self, queries: Ints) -> Tensor:
        return self.rank_all(*torch.from_numpy(queries).to(self._device).T)

    def _top_k(self, queries: Ints, k: int, barred: Exclusions) -> tuple[Ints, Ints, np.ndarray]:
        found = []
        for chunk in query_chunks(queries[:, 1], self.graph.entity_count, self._device):
            rows, tails, scores = barred.top_k(self._ask(queries[chunk]), queries[chunk], k)
            found.append((chunk[rows], tails, scores))
        rows, tails, scores = in_query_order(found)
        return rows, as_triples(np.column_stack([queries[rows], tails]))[:, ::2], scores

    def _gaps(self, pairs: Ints) -> list[tuple[float, Finding]]:
        return best_gaps(self.predictor, self.graph, self.path, pairs)
