"""Retrieving answers to queries, and describing each by numbers that a ranker can learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Floats, Ints, find_slots
from kgstore.engine.constant_rules import mine_constant_rules
from kgstore.engine.inference import RULE_FEATURES, apply_rules
from kgstore.engine.neighbourhoods import PAIR_FEATURES, describe_pairs
from kgstore.engine.path_rules import PathRules
from kgstore.engine.walks import Walker
from kgstore.graph import Graph
from kgstore.models.evaluation import query_chunks
from kgstore.models.predictor.batches import (
    each_chunk,
    leaders,
    log_total,
    score_edges,
    score_unknown,
    turned,
)
from kgstore.models.predictor.composed import NO_RULE, Composed
from kgstore.models.predictor.schema import QUERY_FEATURES, STEP_FEATURES, Schema
from kgstore.models.scorers.base import Scorer
from kgstore.threads import thread_count

EMBEDDING_FEATURES = ("score", "log_chance", "embedding_rank", "score_gap", "best_score", "spread")
RETRIEVAL_FEATURES = ("prior", *EMBEDDING_FEATURES, *RULE_FEATURES)
FEATURES = (
    *RETRIEVAL_FEATURES,
    "score_margin",  # over the query's known answers
    "reverse_score",
    "reverse_margin",
    "composed_margin",
    "loop",
    *PAIR_FEATURES,
    *QUERY_FEATURES,
    *(f"reverse_{name}" for name in QUERY_FEATURES),
    *STEP_FEATURES,
    *(f"reverse_{name}" for name in STEP_FEATURES[:3]),
)
COLUMN = {name: place for place, name in enumerate(FEATURES)}

RANKED = 100  # embedding ranks beyond this are not told apart
RIVALS = 8192  # in a larger graph than the next, a given edge is compared with only a sample
MAX_EXACT_ENTITIES = 50_000
COMPOSED_DEPTH = 3  # rules whose composed relation describes each edge


@dataclass(frozen=True)
class Quota:
    """How many answers to a query each source proposes."""

    embedding: int = 0
    rules: int = 0
    composed: int = 0


@dataclass(frozen=True)
class Table:
    """Answers to a chunk of queries, grouped by query."""

    rows: Ints  # (N,) the query's position
    edges: Ints  # (N, 3) head, step, tail
    features: Floats  # (N, F), the first F of `FEATURES`

    def __getitem__(self, chosen: Bools | Ints) -> "Table":
        return Table(self.rows[chosen], self.edges[chosen], self.features[chosen])

    def column(self, name: str) -> Floats:
        return self.features[:, COLUMN[name]]


class Sources:
    """A graph, and the embedding, rules and composed relations that were learned from it."""

    def __init__(
        self, graph: Graph, scorer: Scorer[Any], rules: PathRules, composed: Composed | None
    ) -> None:
        self.graph, self.scorer, self.rules, self.composed = graph, scorer, rules, composed
        self.schema = Schema(graph)
        self.constants = mine_constant_rules(graph)

    def chunks(self, queries: Ints, *, retrieving: bool = True) -> list[Ints]:
        """Positions of the queries, by step. Even a few are shared out among the cores."""
        width = RIVALS if self._sampled and not retrieving else self.graph.entity_count
        chunks = [*query_chunks(queries[:, 1], max(width, RIVALS), self.scorer.device)]
        if len(chunks) == 1:
            return np.array_split(chunks[0], min(len(queries) // 4 + 1, thread_count()))
        return chunks

    @torch.no_grad()
    def retrieve(
        self, queries: Ints, quota: Quota, given: tuple[Ints, Ints] | None = None
    ) -> Table:
        """`RETRIEVAL_FEATURES` of the unknown answers that the sources propose, or are given.

        `given` holds query positions and tails. No feature depends on the other answers listed.
        """
        sampled = self._sampled and not quota.embedding
        scores = self._against_rivals(queries) if sampled else self._against_all(queries)
        best, best_tails = leaders(scores, max(RANKED, quota.embedding))
        proposed = best[:, : quota.embedding] > -np.inf
        found = [(np.nonzero(proposed)[0], best_tails[:, : quota.embedding][proposed])]
        found += [given] if given else []
        if self.composed and quota.composed:
            found.append(self.composed.propose(queries, quota.composed, depth=1))
        rows, tails, by_rules = self._apply_rules(queries, found, quota.rules)
        edges = np.column_stack([queries[rows], tails])

        at = torch.from_numpy(rows), torch.from_numpy(tails)
        own = score_edges(self.scorer, edges) if sampled else scores[at].cpu().numpy()
        own, top = np.maximum(own, -1e4), np.maximum(best[rows, 0], -1e4)
        total = np.maximum(log_total(best[:, :RANKED])[rows], own)
        ranks = (best[rows, :RANKED] > own[:, None]).sum(1)
        # What the ranker starts from, and all that it has if there is little to learn from.
        ruled = by_rules[:, RULE_FEATURES.index("share_of_rules")] * by_rules[:, 0]
        prior = np.log(np.exp(own - total) + ruled + 1e-7)
        columns = [prior, own, own - total, ranks, own - top, top, total - top]
        return Table(rows, edges, np.column_stack([*columns, by_rules]).astype(np.float32))

    def enrich(self, table: Table) -> Table:
        """Add the rest of `FEATURES`."""
        edges, reverse, schema = table.edges, turned(table.edges), self.schema
        reverse_scores = score_edges(self.scorer, reverse)
        pairs = np.empty((len(edges), len(PAIR_FEATURES)), np.float32)
        describe_pairs(self.graph.adjacency, self.directions, edges, pairs)
        composed = np.full(len(edges), NO_RULE)
        if self.composed:
            composed = self.composed.margins(edges, COMPOSED_DEPTH)[0]
        columns = [
            table.column("score") - self._usual_score(edges),
            reverse_scores,
            reverse_scores - self._usual_score(reverse),
            composed,
            edges[:, 0] == edges[:, 2],
            pairs,
            schema.describe(edges[:, 0], edges[:, 1]),
            schema.describe(reverse[:, 0], reverse[:, 1]),
            schema.step_features[edges[:, 1]],
            schema.step_features[reverse[:, 1], :3],
        ]
        more = [column.astype(np.float32, copy=False) for column in columns]
        return Table(table.rows, edges, np.column_stack([table.features, *more]))

    def describe(self, edges: Ints, summarise: Callable[[Table], np.ndarray], width: int) -> Floats:
        """For each given edge, the `width` numbers that `summarise` makes of all its features."""
        count = self.graph.entity_count
        keys, back = np.unique(edges[:, 1] * count + edges[:, 0], return_inverse=True)
        queries = np.column_stack(np.divmod(keys, count)[::-1])
        order = np.argsort(back, kind="stable")
        starts = np.searchsorted(back[order], np.arange(len(keys) + 1))
        summaries = np.empty((len(edges), width), np.float32)

        def fill(chunk: Ints) -> None:  # the queries are sorted by step, so a chunk is a range
            own = order[starts[chunk[0]] : starts[chunk[-1] + 1]]
            rows, tails = back[own] - chunk[0], edges[own, 2]
            table = self.enrich(self.retrieve(queries[chunk], Quota(), (rows, tails)))
            places = np.searchsorted(table.rows * count + table.edges[:, 2], rows * count + tails)
            summaries[own] = summarise(table)[places].reshape(-1, width)

        each_chunk(fill, self.chunks(queries, retrieving=False))
        return summaries

    @cached_property
    def directions(self) -> Floats:
        """The entities' embeddings at unit length."""
        return torch.nn.functional.normalize(self.scorer.entities.detach()).cpu().numpy()

    @property
    def _sampled(self) -> bool:
        return self.graph.entity_count > MAX_EXACT_ENTITIES

    def _against_all(self, queries: Ints) -> Tensor:
        return score_unknown(self.scorer, self.graph, queries, queries[:, 1])

    def _against_rivals(self, queries: Ints) -> Tensor:
        """Scores of the same degree-weighted sample of entities for every query."""
        ids = torch.tensor(np.append(queries[:, 0], self._rivals), device=self.scorer.device)
        small = self.scorer.with_entities(self.scorer.entities[ids])
        heads = torch.arange(len(queries), device=ids.device)
        return small.score_all(heads, ids.new_tensor(queries[:, 1]))[:, len(queries) :]

    @cached_property
    def _rivals(self) -> Ints:
        weights = np.cumsum(np.sqrt(self.graph.degrees))
        return np.unique(np.searchsorted(weights, np.linspace(0, weights[-1], RIVALS)))

    def _apply_rules(
        self, queries: Ints, found: list[tuple[Ints, Ints]], proposals: int
    ) -> tuple[Ints, Ints, Floats]:
        graph, width = self.graph, self.graph.entity_count + 1
        # The place after every entity sorts last, and stands for a rule's proposal.
        spare = np.repeat(np.arange(1, len(queries) + 1) * width - 1, proposals)
        keys = np.unique(np.concatenate([rows * width + tails for rows, tails in found]))
        rows, tails = np.divmod(np.sort(np.append(keys, spare)), width)
        tails[tails == graph.entity_count] = -1
        features = np.empty((len(rows), len(RULE_FEATURES)), np.float32)
        apply_rules(
            graph.adjacency,
            graph.edge_slots[1],
            self.rules,
            self.constants,
            np.ascontiguousarray(queries),
            np.searchsorted(rows, np.arange(len(queries) + 1)),
            tails,
            proposals,
            Walker.create(graph.entity_count),
            features,
        )
        return rows[tails >= 0], tails[tails >= 0], features[tails >= 0]

    def _usual_score(self, edges: Ints) -> Floats:
        """The mean score of a few known answers to each edge's query. NaN where it has none."""
        graph = self.graph.adjacency
        keys, back = np.unique(
            edges[:, 0] * self.graph.step_count + edges[:, 1], return_inverse=True
        )
        slots = find_slots(graph, *np.divmod(keys, self.graph.step_count))
        usual = self._usual
        if len(new := slots[(slots >= 0) & np.isnan(usual[slots])]):
            first, last = graph.slot_edges[new], graph.slot_edges[new + 1]
            counts = np.minimum(last - first, 4)
            rows = np.repeat(np.arange(len(new)), counts)
            places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
            tails = graph.targets[first[rows] + places * ((last - first) // counts)[rows]]
            asked = np.column_stack(
                [graph.slot_source[new[rows]], graph.slot_step[new[rows]], tails]
            )
            usual[new] = (
                np.bincount(rows, score_edges(self.scorer, asked.astype(np.int64))) / counts
            )
        return usual[slots][back]

    @cached_property
    def _usual(self) -> Floats:
        """Filled in as slots are asked about. The extra last place answers for the slot -1."""
        return np.full(len(self.graph.adjacency.slot_step) + 1, np.nan, np.float32)
