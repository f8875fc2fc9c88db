"""A trained model at work: ranking answers, judging edges, and listing the graph's best."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Ints, answers, both_ways
from kgstore.engine.path_rules import PathRules
from kgstore.graph import Graph
from kgstore.models.predictor.audit import Audit
from kgstore.models.predictor.batches import as_edges, each_chunk
from kgstore.models.predictor.calibration import Doubles
from kgstore.models.predictor.composed import Composed
from kgstore.models.predictor.confidence import Confidence, describe_edges
from kgstore.models.predictor.exclusions import Exclusions
from kgstore.models.predictor.features import Sources
from kgstore.models.predictor.holdout import folds
from kgstore.models.predictor.proposals import Budget, propose
from kgstore.models.predictor.ranker import SHORTLIST, Ranker
from kgstore.models.scorers.base import Scorer

FREELY_ORDERED = 10  # answers to each query: as many as a list has by default


@dataclass(frozen=True)
class Scored:
    triples: Ints
    scores: Doubles
    confidences: Doubles

    def __getitem__(self, chosen: Bools | Ints | slice) -> "Scored":
        return Scored(self.triples[chosen], self.scores[chosen], self.confidences[chosen])


@dataclass(frozen=True, eq=False)
class Predictor:
    """With a ranker it is the fused predictor. Without one, the embedding alone ranks answers."""

    graph: Graph
    scorer: Scorer[Any]
    rules: PathRules
    confidence: Confidence
    audit: Audit
    budget: Budget
    ranker: Ranker | None = None
    composed: Composed | None = None
    partners: Sequence[Scorer[Any]] = field(default_factory=tuple)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.graph, self.scorer, self.rules, self.composed)

    @torch.no_grad()
    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """Score every answer. Those off the shortlist come after it, in the embedding's order."""
        if self.ranker is None:
            return self.scorer.rank_all(heads, steps)
        queries, sources = torch.stack([heads, steps], 1).cpu().numpy(), self.sources
        ranker = self.ranker

        def rerank(chunk: Ints) -> tuple[Ints, Ints, Doubles]:
            table = sources.enrich(sources.retrieve(queries[chunk], SHORTLIST))
            return chunk[table.rows], table.edges[:, 2], ranker.score(table, self.partners)

        parts = np.array_split(np.arange(len(queries)), len(queries) // 128 + 1)
        rows, tails, fused = map(np.concatenate, zip(*each_chunk(rerank, parts), strict=True))
        floor = np.zeros(len(queries), np.float32)
        np.minimum.at(floor, rows, fused)
        scores = self.scorer.score_all(heads, steps)
        scores += (scores.new_tensor(floor) - 1 - scores.amax(1))[:, None]
        scores[torch.from_numpy(rows), torch.from_numpy(tails)] = scores.new_tensor(fused)
        return scores

    def answer(self, queries: Ints, top: int, barred: Exclusions) -> tuple[Ints, Scored]:
        """The best `top` new answers to each (entity, step), and the query of each."""
        rows, triples, scores = self._best_answers(queries, top, barred)
        return rows, replace(self.judge(triples), scores=scores)

    def answer_together(self, queries: Ints, top: int, barred: Exclusions) -> Scored:
        """The answers to several queries in one list, whose start does not depend on `top`.

        Scores compare answers to one query, so confidence orders them. Below a query's first few
        answers confidence is mostly noise, so those never pass a better answer to their own query.
        """
        rows, triples, _ = self._best_answers(queries, max(top, FREELY_ORDERED), barred)
        edges, places = self.judge(triples), np.arange(len(rows)) - np.searchsorted(rows, rows)
        order = np.lexsort([places, rows, -edges.scores, -edges.confidences])
        standing = np.argsort(order)
        for row in np.unique(rows):
            own = np.flatnonzero(rows == row)
            standing[own[FREELY_ORDERED:]] = np.maximum.accumulate(standing[own])[FREELY_ORDERED:]
        return edges[np.lexsort([places, standing])[:top]]

    def judge(self, triples: Ints) -> Scored:
        """Score edges for the whole-graph list. One that cannot be has confidence 0."""
        scores = self.confidence.score(describe_edges(self.sources, triples), folds(triples))
        possible = self.sources.schema.objections(triples) == 0
        return Scored(triples, scores, self.confidence.calibrated(scores) * possible)

    def best_edges(self, relations: Bools, barred: Exclusions) -> Scored:
        """The graph's likeliest missing edges of these relations, best first."""
        triples = propose(self.sources, self.budget, relations).triples
        edges = self.judge(triples[~barred.bars(triples)])
        edges = edges[np.argsort(-edges.scores, kind="stable")]
        return edges[self.sources.schema.within_capacity(edges.triples)]

    @torch.no_grad()
    def plausibility(self, triples: Ints) -> Doubles:
        """Scores for classifying triples as true or false."""
        if self.ranker is not None:  # it has learned from the hardest wrong answers, at each end
            score = partial(self.ranker.score, partners=self.partners)
            ends = self.sources.describe(both_ways(triples), score, 1).reshape(2, -1)
            return np.asarray(ends.mean(0), np.float64)
        edges = torch.from_numpy(as_edges(triples)).to(self.scorer.device)
        scores = [self.scorer.judge(*part.T) for part in edges.split(4096)]
        return torch.cat(scores).double().cpu().numpy()

    def _best_answers(
        self, queries: Ints, top: int, barred: Exclusions
    ) -> tuple[Ints, Ints, np.ndarray]:
        def unknown(chunk: Ints) -> Tensor:
            scores = self.rank_all(*torch.from_numpy(chunk).to(self.scorer.device).T)
            misfits = torch.from_numpy(self.sources.schema.misfits(chunk)).to(scores.device)
            scores -= misfits * (scores.amax(1) - scores.amin(1) + 1)[:, None]  # they come last
            scores[answers(self.graph.adjacency, *chunk.T)] = -torch.inf
            return scores

        return barred.best_answers(unknown, queries, top, self.scorer.device)
