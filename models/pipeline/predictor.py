"""A trained model at work: ranking answers, scoring edges, and listing the graph's best."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import (
    Bools,
    Doubles,
    Ints,
    answers,
    as_edges,
    as_triples,
    both_ways,
    inverse_edges,
    places_in_groups,
)
from kgstore.graph import Graph
from kgstore.models.embeddings.base import Scorer
from kgstore.models.embeddings.scoring import PAIRS_AT_ONCE, in_query_order
from kgstore.models.pipeline.audit import MIN_CONFIDENCE, Audit
from kgstore.models.pipeline.candidates import SearchBudget, gather_candidates
from kgstore.models.pipeline.confidence import Confidence, EdgeFeatures
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.features import QueryBatch, Signals
from kgstore.models.pipeline.label_shift import Origins, hardness
from kgstore.models.pipeline.ranker import Ranker
from kgstore.recalibration import Correction
from kgstore.threads import map_chunks

BEST_FEW = 10  # edges that a list gives even if none reaches the default confidence


@dataclass(frozen=True)
class Scored:
    triples: Ints
    scores: Doubles
    confidences: Doubles
    model_confidences: Doubles  # before any review. NaN where reviews change nothing

    @staticmethod
    def joined(parts: Sequence["Scored"]) -> "Scored":
        return Scored(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def __getitem__(self, chosen: Bools | Ints | slice) -> "Scored":
        return Scored(*(values[chosen] for values in vars(self).values()))

    def reaching(self, min_confidence: float | None) -> "Scored":
        """Of a list in order. By default guesses are left out, unless there is nothing else."""
        if min_confidence is not None:
            return self[self.confidences >= min_confidence]
        kept = self.reaching(MIN_CONFIDENCE)
        return kept if len(kept.triples) else self[self.confidences > 0][:BEST_FEW]


@dataclass(frozen=True, eq=False)
class Predictor:
    """With a ranker it is the fused predictor. Without one, the scorer alone ranks answers."""

    signals: Signals
    confidence: Confidence
    audit: Audit
    budget: SearchBudget
    ranker: Ranker | None = None
    origins: Origins | None = None  # for scoring lists. A model of format 1 has none
    correction: Correction = field(default_factory=Correction)  # by the database's reviews

    @property
    def graph(self) -> Graph:
        return self.signals.graph

    @property
    def scorer(self) -> Scorer[Any]:
        return self.signals.scorer

    @torch.no_grad()
    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """Score every answer. Those off the shortlist come after it, in the scorer's order."""
        if self.ranker is None:
            return self.scorer.rank_all(heads, steps)
        queries = torch.stack([heads, steps], 1).cpu().numpy()
        scores = torch.empty(len(queries), self.graph.entity_count, device=heads.device)

        def rank(chunk: Ints) -> None:
            scores[chunk] = self._rank(QueryBatch(self.signals, queries[chunk]))

        map_chunks(rank, self.signals.chunks(queries))
        return scores

    def answer(self, queries: Ints, top: int, barred: Exclusions) -> tuple[Ints, Scored]:
        """The best `top` new answers to each (entity, step), and the query of each."""
        rows, edges, scores = self._answer(queries, top, barred)
        return rows, replace(edges, scores=scores)

    def answer_together(self, queries: Ints, top: int, barred: Exclusions) -> Scored:
        """The answers to several queries in one list, whose start does not depend on `top`.

        Scores compare answers to one query, so confidence orders them. Below a query's first few
        answers confidence is mostly noise, so those never pass a better answer to their own query.
        """
        free = self.signals.config.candidates.freely_ordered
        rows, edges, _ = self._answer(queries, max(top, free), barred)
        places = places_in_groups(rows)
        standing = np.argsort(np.lexsort([places, rows, -edges.scores, -edges.confidences]))
        for row in np.unique(rows):
            own = np.flatnonzero(rows == row)
            standing[own[free:]] = np.maximum.accumulate(standing[own])[free:]
        return edges[np.lexsort([places, standing])[:top]]

    def score(self, triples: Ints) -> Scored:
        """Score edges for the whole-graph list."""
        return self._scored(self.confidence.describe(self.signals, triples))

    def score_listed(self, triples: Ints) -> tuple[Scored, Doubles, Doubles]:
        """Score edges of someone else's list, with their origins' likelihoods and hardness."""
        assert self.origins
        scored = self._scored(edges := self.confidence.describe(self.signals, triples))
        likelihoods = self.origins.likelihoods(edges, scored.scores)
        return scored, likelihoods, hardness(self.confidence, edges, scored.scores)

    def best_edges(self, relations: Bools, barred: Exclusions) -> Scored:
        """The graph's likeliest missing edges of these relations, best first."""
        triples = gather_candidates(self.signals, self.budget, relations).triples
        edges = self.score(triples[~barred.bars(triples)])
        edges = edges[np.lexsort([-edges.scores, -edges.confidences])]
        return edges[self.signals.schema.listable(edges.triples, edges.confidences)]

    @torch.no_grad()
    def plausibility(self, triples: Ints) -> Doubles:
        """Scores for classifying triples as true or false."""
        if ranker := self.ranker:  # it has learned from the hardest wrong answers, at each end
            ends = self.signals.describe(both_ways(triples), ranker.columns, ranker.score)
            return np.asarray(ends.reshape(2, -1).mean(0), np.float64)
        edges = torch.from_numpy(as_edges(triples)).to(self.scorer.device)
        scores = [self.scorer.judge(*part.T) for part in edges.split(PAIRS_AT_ONCE)]
        return torch.cat(scores).double().cpu().numpy()

    @torch.no_grad()
    def _rank(self, batch: QueryBatch) -> Tensor:
        if self.ranker is None:
            return self.scorer.rank_all(*torch.from_numpy(batch.queries).to(self.scorer.device).T)
        table = batch.join(batch.shortlist(), self.ranker.columns)
        fused, floor = self.ranker.score(table), np.zeros(len(batch.queries), np.float32)
        np.minimum.at(floor, table.rows, fused)
        scores = batch.all_scores()
        scores += (scores.new_tensor(floor) - 1 - scores.amax(1))[:, None]
        scores[table.rows, table.edges[:, 2]] = scores.new_tensor(fused)
        return scores

    def _answer(self, queries: Ints, top: int, barred: Exclusions) -> tuple[Ints, Scored, Doubles]:
        """Query positions, the edges as `score` gives them, and their ranking scores."""
        signals, head = self.signals, self.confidence
        if not len(queries):
            return queries[:, 0], self.score(np.empty((0, 3), np.int64)), np.empty(0)
        # The ranker's pass serves the confidence too, unless the graph is so large that it samples.
        one_pass = signals.width(exact=True) == signals.width(exact=False)

        def answer(chunk: Ints) -> tuple[np.ndarray, ...]:
            batch = QueryBatch(signals, queries[chunk], exact=self.ranker is not None)
            scores = self._rank(batch)
            misfits = torch.from_numpy(signals.schema.misfits(batch.queries)).to(scores.device)
            scores -= misfits * (scores.amax(1) - scores.amin(1) + 1)[:, None]  # they come last
            scores[answers(self.graph.adjacency, *batch.queries.T)] = -torch.inf
            rows, tails, best = barred.top_k(scores, batch.queries, top)
            if self.ranker and not one_pass:
                batch = QueryBatch(signals, batch.queries, exact=False)
            table = batch.join(batch.table(rows, tails), head.names)
            return chunk[rows], table.edges, best, head.describe_end(table)

        # A scorer that ranks alone may index the graph, with a pool of its own.
        found = (map_chunks if self.ranker else map)(answer, signals.chunks(queries))
        rows, edges, scores, near = in_query_order(found)
        far = signals.describe(inverse_edges(edges), head.names, head.describe_end)
        backwards = edges[:, 1:2] % 2 == 1
        ends = np.where(backwards, far, near), np.where(backwards, near, far)
        return rows, self._scored(head.join_ends(as_triples(edges), *ends)), scores

    def _scored(self, edges: EdgeFeatures) -> Scored:
        triples, scores = edges.triples, self.confidence.score(edges)
        own = self.confidence.calibrated(scores) * ~self.signals.schema.loops(triples)
        shifts = self.correction.shifts(self.graph.relations)[triples[:, 1]]
        return Scored(triples, scores, self.correction.apply(own, shifts), own)
