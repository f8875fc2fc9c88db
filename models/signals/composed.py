"""Composed relations as evidence: for a mined A ∧ B ⇒ C, the relation A∘B speaks for C."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from pydantic import TypeAdapter

from kgstore.adjacency import NO_STEP, Floats, Ints, answers, as_edges, as_triples
from kgstore.engine.rules import mine_rules, support_for
from kgstore.engine.walks import witnessing_walks
from kgstore.models.archive import Archive
from kgstore.models.composers.fitting import fit_relations
from kgstore.models.embeddings.base import EmbeddingModel
from kgstore.models.embeddings.scoring import CPU_CHUNK_SCORES, score_edges, score_queries, top_k
from kgstore.models.signals.base import (
    Budget,
    Column,
    Context,
    FeatureTable,
    Finding,
    Prepared,
    Proposing,
    Search,
    Signal,
    SignalConfig,
    Walk,
)
from kgstore.models.signals.embedding import Embedding
from kgstore.progress import stage
from kgstore.records import Rule
from kgstore.threads import map_chunks

NO_RULE = -20.0  # below any margin that matters


@dataclass(frozen=True)
class ComposedConfig(SignalConfig):
    shortlist: int = 8
    share: float = 0.05
    max_rules: int = 400  # they share one budget of training, so more would each learn too little
    depth: int = 3  # a relation's best rules, which describe each of its edges
    sampled_facts: int = 200  # of a relation, whose median score is the usual one
    query_share: float = 0.25  # of the whole graph's budget of queries, where each rule counts
    concluded: int = 4  # answers that each rule gives to each of those
    min_shown: float = -1.0  # the margin below which a composed relation is no reason


class Composed(Signal[ComposedConfig]):
    """Relation i of `bodies` is the body of `rules[i]`."""

    name, defaults, needs = "composed", ComposedConfig(), (Embedding,)
    columns = (Column("composed_margin", increasing=True),)
    suits = Embedding.suits

    def __init__(
        self, context: Context[ComposedConfig], rules: Sequence[Rule], bodies: EmbeddingModel[Any]
    ) -> None:
        super().__init__(context)
        self.rules, self.bodies = rules, bodies
        self._heads = np.array([self.graph.relation(rule.head) for rule in rules], np.int64)
        self._usual = np.zeros(len(rules), np.float32)
        for head in np.unique(self._heads):
            facts = as_edges(self.graph.triples[self.graph.triples[:, 1] == head])
            facts = facts[:: len(facts) // self.config.sampled_facts + 1]
            for rule in np.flatnonzero(self._heads == head) if len(facts) else ():
                facts[:, 1] = 2 * rule
                self._usual[rule] = np.median(score_edges(bodies, facts))

    @classmethod
    def fit(cls, context: Context[ComposedConfig], budget: Budget) -> Self:
        graph, job, scorer = context.schema.graph, budget.job, context.need(Embedding).scorer
        if (rules := budget.rules if job.training.fused else []) is None:
            with stage("mining rules", job.seconds):
                rules = mine_rules(graph, min_support=support_for(graph))
        if not (rules := sorted(rules, key=lambda rule: -rule.jaccard)[: context.config.max_rules]):
            return cls(context, [], scorer)
        paths = [tuple(map(graph.step_number, rule.body)) for rule in rules]
        with stage("composing", job.seconds):
            return cls(context, rules, fit_relations(scorer, graph, paths, job.training.seed))

    def save(self) -> Archive:
        weights = self.bodies.state_dict() if self.rules else {}
        weights.pop("entities", None)  # they are the embedding's
        return Archive({"rules": [*map(asdict, self.rules)]}, weights)

    @classmethod
    def load(cls, context: Context[ComposedConfig], saved: Archive) -> Self:
        rules = TypeAdapter(list[Rule]).validate_python(saved.document["rules"])
        bodies = context.need(Embedding).scorer
        if rules:
            bodies = bodies.with_new_relations(len(rules))
            bodies.load_state_dict(saved.tensors, strict=False)
        return cls(context, rules, bodies)

    def prepare(self, queries: Ints, *, exact: bool) -> Prepared:
        return Proposing(self, lambda k: self.propose(queries, k, depth=1))

    def features(self, table: FeatureTable) -> np.ndarray:
        return self._margins(table.edges, self.config.depth)[0][:, None]

    def propose(self, queries: Ints, count: int, depth: int) -> tuple[Ints, Ints]:
        """`count` answers from each query's best `depth` rules, as query positions and tails."""
        rows, _, asked = self._for_bodies(queries, depth)
        if not len(rows):
            return rows, rows
        scores = score_queries(self.bodies, asked)
        scores[answers(self.graph.adjacency, *queries[rows].T)] = -torch.inf
        values, tails = top_k(scores, count)
        return rows[np.nonzero(values > -np.inf)[0]], tails[values > -np.inf]

    def conclusions(self, search: Search) -> Ints:
        """What every composed relation proposes for its rule's head, the best fitting first."""
        graph, every = self.graph, len(self.rules)
        limit = int(self.config.query_share * search.query_budget)
        costs = np.bincount(self._heads, minlength=graph.relation_count)[search.queries[:, 1] // 2]
        queries = search.queries[(costs > 0) & (np.cumsum(costs) <= limit)]

        def answer(chunk: Ints) -> Ints:
            rows, tails = self.propose(queries[chunk], self.config.concluded, every)
            return np.column_stack([queries[chunk[rows]], tails])

        jobs = limit * graph.entity_count // CPU_CHUNK_SCORES + 1
        edges = np.concatenate(map_chunks(answer, np.array_split(np.argsort(queries[:, 1]), jobs)))
        return as_triples(edges[np.argsort(-self._margins(edges, every)[0], kind="stable")])

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        found = super().evidence(edges)
        margins, numbers = self._margins(edges, self.config.depth)
        numbers[margins <= self.config.min_shown] = -1
        for number in np.unique(numbers[numbers >= 0]).tolist():
            rule, rows = self.rules[number], np.flatnonzero(numbers == number)
            body = tuple(map(self.graph.step_number, rule.body))
            padded = np.array([[*body, NO_STEP]], np.int32)
            joining = witnessing_walks(self.graph.adjacency, edges[rows, ::2], padded, 1)
            walks = {at: (Walk(steps, entities),) for at, _, steps, entities in joining}
            counts = rule.support, round(rule.support / rule.confidence)
            for at, row in enumerate(rows.tolist()):
                kind = "path" if at in walks else "composed"
                found[row] = [Finding(kind, walks.get(at, ()), None, body, *counts)]
        return found

    def _margins(self, edges: Ints, depth: int) -> tuple[Floats, Ints]:
        """How far each edge scores above its relation's usual fact, and by which rule's body."""
        rows, rules, asked = self._for_bodies(edges, depth)
        margins = score_edges(self.bodies, asked) - self._usual[rules]
        best, rule = np.full(len(edges), NO_RULE, np.float32), np.full(len(edges), -1)
        np.maximum.at(best, rows, margins)
        winners = margins == best[rows]
        rule[rows[winners]] = rules[winners]
        return best, rule

    def _for_bodies(self, asked: Ints, depth: int) -> tuple[Ints, Ints, Ints]:
        """Queries or edges, repeated for their relations' rules: positions, rules and new rows."""
        order, steps = np.argsort(self._heads, kind="stable"), asked[:, 1]
        first, last = (np.searchsorted(self._heads[order], steps // 2 + end) for end in (0, 1))
        counts = np.minimum(last - first, depth)
        rows = np.repeat(np.arange(len(steps)), counts)
        rules = order[(first - np.cumsum(counts) + counts)[rows] + np.arange(len(rows))]
        asked = asked[rows]
        asked[:, 1] = 2 * rules + (steps[rows] & 1)
        return rows, rules, asked
