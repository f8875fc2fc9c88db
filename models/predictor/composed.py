"""Composed relations as a source of candidates: for A ∧ B ⇒ C, the relation A∘B proposes for C."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kgstore.adjacency import Floats, Ints
from kgstore.graph import Graph
from kgstore.models.composers.fitting import fit_relations
from kgstore.models.predictor.batches import as_edges, leaders, score_edges, score_unknown
from kgstore.models.scorers.base import Scorer
from kgstore.records import Rule

MAX_RULES = 400
SAMPLED_FACTS = 200
NO_RULE = -20.0  # below any margin that matters


def rule_thresholds(graph: Graph) -> tuple[int, float]:
    """The support and Jaccard to mine with. The paper's 50 would find nothing in a small graph."""
    return int(np.clip(np.sqrt(len(graph.triples)) / 10, 2, 50)), 0.4


@dataclass(frozen=True, eq=False)
class Composed:
    """Relation i of `scorer` is the body of `rules[i]`."""

    graph: Graph
    rules: Sequence[Rule]
    scorer: Scorer[Any]

    @classmethod
    def fit(cls, scorer: Scorer[Any], graph: Graph, rules: Sequence[Rule], seed: int) -> "Composed":
        rules = sorted(rules, key=lambda rule: -rule.jaccard)[:MAX_RULES]
        paths = [tuple(map(graph.step_number, rule.body)) for rule in rules]
        return cls(graph, rules, fit_relations(scorer, graph, paths, seed))

    def propose(self, queries: Ints, count: int, depth: int) -> tuple[Ints, Ints]:
        """`count` answers from each query's best `depth` rules, as query positions and tails."""
        rows, rules = self._rules_for(queries[:, 1], depth)
        if not len(rows):
            return rows, rows
        steps = 2 * rules + (queries[rows, 1] & 1)
        scores = score_unknown(self.scorer, self.graph, queries[rows], steps)
        values, tails = leaders(scores, count)
        return rows[np.nonzero(values > -np.inf)[0]], tails[values > -np.inf]

    def margins(self, edges: Ints, depth: int) -> tuple[Floats, Ints]:
        """How far each edge scores above its relation's usual fact, and by which rule's body."""
        rows, rules = self._rules_for(edges[:, 1], depth)
        asked = edges[rows]
        asked[:, 1] = 2 * rules + (asked[:, 1] & 1)
        margins = score_edges(self.scorer, asked) - self._usual[rules]
        best, rule = np.full(len(edges), NO_RULE, np.float32), np.full(len(edges), -1)
        np.maximum.at(best, rows, margins)
        winners = margins == best[rows]
        rule[rows[winners]] = rules[winners]
        return best, rule

    def _rules_for(self, steps: Ints, depth: int) -> tuple[Ints, Ints]:
        """The positions of these steps, each repeated with one of its relation's rules."""
        order = np.argsort(self._heads, kind="stable")
        first, last = (np.searchsorted(self._heads[order], steps // 2 + end) for end in (0, 1))
        counts = np.minimum(last - first, depth)
        rows = np.repeat(np.arange(len(steps)), counts)
        return rows, order[(first - np.cumsum(counts) + counts)[rows] + np.arange(len(rows))]

    @cached_property
    def _heads(self) -> Ints:
        return np.array([self.graph.relation(rule.head) for rule in self.rules], np.int64)

    @cached_property
    def _usual(self) -> Floats:
        usual = np.zeros(len(self.rules), np.float32)
        for head in np.unique(self._heads):
            facts = as_edges(self.graph.triples[self.graph.triples[:, 1] == head])
            facts = facts[:: len(facts) // SAMPLED_FACTS + 1]
            for rule in np.flatnonzero(self._heads == head) if len(facts) else ():
                facts[:, 1] = 2 * rule
                usual[rule] = np.median(score_edges(self.scorer, facts))
        return usual
