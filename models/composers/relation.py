"""A composed relation at work: it scores any pair, and says how sure it is and why."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Ints, answer_counts
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.composers.fitting import FIT, with_path_evidence
from kgstore.models.composers.gaps import best_gaps
from kgstore.models.composers.propagation import PathGraph, mirrored
from kgstore.models.evaluation import query_chunks
from kgstore.models.predictor.exclusions import Exclusions
from kgstore.models.predictor.predictor import Predictor, Scored
from kgstore.models.predictor.reasons import Reason, candidate, walk_ids, walk_text
from kgstore.models.scorers.base import Scorer
from kgstore.records import Candidate, Evidence

WITNESSES = 3
SEARCHED_SCORES = 15_000_000  # queries × entities, in the search for the best pairs
LISTED = 100_000  # of their answers, in all
DEPTH = 100  # every list up to this long is cut from one search, and so starts the same way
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
    scorer: Scorer[Any]
    predictor: Predictor

    @cached_property
    def vocabulary(self) -> Graph:
        return replace(self.graph, relations=[self.name], triples=np.empty((0, 3), np.int64))

    @torch.no_grad()
    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """Score every answer. The paper's methods read no facts."""
        scores = self.scorer.score_all(heads, steps)
        if self.method != FIT:
            return scores
        return with_path_evidence(scores, heads, steps, self._directions)

    def scores(self, pairs: Ints) -> np.ndarray:
        """Each (head, tail) pair's score as an answer to its head."""
        heads, rows = np.unique(pairs[:, 0], return_inverse=True)
        found = np.empty(len(pairs))
        for chunk in query_chunks(0 * heads, self.graph.entity_count, self.scorer.device):
            own = np.flatnonzero((rows >= chunk[0]) & (rows <= chunk[-1]))
            scores = self._ask(np.column_stack([heads[chunk], 0 * chunk]))
            found[own] = scores[rows[own] - chunk[0], pairs[own, 1]].cpu().numpy()
        return found

    def judge(self, pairs: Ints, scores: np.ndarray | None = None) -> list[Candidate]:
        """A pair that the path joins is certain. Another is as likely as the fact that it lacks."""
        walks = list(self.along.witnesses(pairs[:, 0], pairs[:, 1], WITNESSES))
        unjoined = np.flatnonzero([not found for found in walks])
        gaps = best_gaps(self.predictor, self.graph, self.path, pairs[unjoined])
        confidences, reasons = np.ones(len(pairs)), [[*map(self._witness, w)] for w in walks]
        for row, (confidence, reason) in zip(unjoined, gaps, strict=True):
            confidences[row], reasons[row] = confidence, [reason]
        scores = self.scores(pairs) if scores is None else scores
        edges = Scored(np.insert(pairs, 1, 0, axis=1), scores, confidences)
        return [candidate(self.vocabulary, edges, *own) for own in enumerate(reasons)]

    def answer(self, queries: Ints, top: int, barred: Exclusions) -> tuple[Ints, list[Candidate]]:
        """The best `top` answers to each (entity, step), and the query of each."""
        rows, triples, scores = barred.best_answers(self._ask, queries, top, self.scorer.device)
        return rows, self.judge(triples[:, ::2], scores)

    def best(self, top: int, min_confidence: float, barred: Exclusions) -> list[Candidate]:
        """The best pairs that the path joins, and then the likeliest that it does not."""
        random, budget = np.random.default_rng(0), SEARCHED_SCORES // self.graph.entity_count + 1
        # An entity that can start the path and not finish it is the likeliest to lack a fact.
        everyone, stranded = np.arange(self.graph.entity_count), []
        for step, (first, along) in enumerate(
            zip((self.path[0], self.path[-1] ^ 1), self._directions, strict=True)
        ):
            starts = np.flatnonzero(
                answer_counts(self.graph.adjacency, everyone, 0 * everyone + first)
            )
            starts = random.permutation(np.setdiff1d(starts, along.heads))[: budget // 4]
            stranded.append(np.column_stack([starts, 0 * starts + step]))
        depth = max(top, DEPTH)
        heads = random.permutation(self.along.heads)[: max(budget // 2, depth)]
        queries = np.concatenate([np.column_stack([heads, 0 * heads]), *stranded])
        each = min(depth, max(LISTED // len(queries), depth // len(heads)) + 3)
        _, triples, scores = barred.best_answers(self._ask, queries, each, self.scorer.device)
        order = np.argsort(-scores, kind="stable")
        order = order[np.sort(np.unique(triples[order], axis=0, return_index=True)[1])]
        order = order[triples[order, 0] != triples[order, 2]]  # true of any path there and back
        joined = self.along.joins(triples[order, 0], triples[order, 2])
        guesses = self.judge(triples[order[~joined][: 2 * depth + 100], ::2])
        guesses = sorted(guesses, key=lambda edge: -edge.confidence)
        guesses = [edge for edge in guesses if edge.confidence >= min_confidence]
        room = top - min(len(guesses), int(UNJOINED_SHARE * top))
        certain = self.judge(triples[order[joined][:room], ::2])
        return (sorted(certain, key=lambda edge: -edge.score) + guesses)[:top]

    @cached_property
    def _directions(self) -> tuple[PathGraph, PathGraph]:
        return self.along, PathGraph(self.graph, mirrored(self.path))

    def _ask(self, queries: Ints) -> Tensor:
        return self.rank_all(*torch.from_numpy(queries).to(self.scorer.device).T)

    def _witness(self, entities: list[int]) -> Reason:
        walk = Evidence("path", *walk_ids(self.graph, self.path, entities))
        return Reason(walk_text(self.graph, self.path, entities), (walk,))
