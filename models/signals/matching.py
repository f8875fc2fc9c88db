"""Properties whose values agree at the two ends of a relation, as a foreign key does."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kgstore.adjacency import Bools, Floats, Ints
from kgstore.engine.sparse_rows import pair_products, transposed
from kgstore.models.archive import Archive
from kgstore.models.signals.base import Budget, Column, Context, Finding, Walk
from kgstore.models.signals.described import Described, DescribedConfig, Lists
from kgstore.models.signals.fields import Field, Fields


@dataclass(frozen=True)
class MatchingConfig(DescribedConfig):
    share: float = 0.45
    sampled: int = 400  # facts of each relation, in which equal values are sought
    most_sampled: int = 40_000
    repeats: int = 4  # of one value in one node, in its most varied fields. Flags are all 0 or 1
    tried: int = 24  # pairs of properties for each relation, which are counted over all its facts
    kept: int = 6
    min_support: int = 4
    min_lift: float = 2  # times the facts that would agree by chance
    unseen_pairs: int = 2  # so that a tiny join proves little
    expected_coverage: float = 0.5  # values that usually differ are no objection
    widest_join: int = 2000  # answers for each query, beyond which a match proposes nothing


class Match(NamedTuple):
    relation: int
    head: Field
    tail: Field
    support: int  # facts whose values agree
    pairs: int  # of entities whose values agree
    coverage: float  # the share that agree, of the facts with both properties


class Matching(Described[MatchingConfig]):
    name, defaults = "matching", MatchingConfig()
    own_columns = (
        Column("match_precision", increasing=True, role="precision"),
        Column("match_strength", increasing=True, role="support"),
        Column("match_coverage", increasing=True),
        Column("mismatch", contradiction="against"),  # the coverage of the best match that fails
    )

    @classmethod
    def learn(cls, context: Context[MatchingConfig], budget: Budget) -> Archive | None:
        graph, config = context.schema.graph, context.config
        fields, found = Fields.of(graph), list[Match]()
        for relation, pairs in _agreeing(fields, graph.triples, config).items():
            facts = graph.triples[graph.triples[:, 1] == relation]
            counted = filter(None, (_count(fields, facts, *pair, config) for pair in pairs))
            best = sorted(counted, key=_merit, reverse=True)
            found += best[: config.kept]
        return Archive({"matches": found}, {}) if found else None

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        found = np.zeros((4, len(edges)))
        for match, agree, comparable in self._apply(edges, step):
            precision = self._precision(match) * agree
            found[0] = np.maximum(found[0], precision)
            found[1] += (1 - found[1]) * precision * match.coverage
            found[2] = np.maximum(found[2], match.coverage * agree)
            found[3] = np.maximum(found[3], match.coverage * (comparable & ~agree))
        return found.T

    def retrieve(self, heads: Ints, step: int) -> Lists:
        lists: Lists = []
        for match in self._matches.get(step // 2, ()):
            near, far = (match.head, match.tail)[:: -1 if step % 2 else 1]
            values = self.fields.values_of(near)
            if match.pairs <= self.config.widest_join * values.nnz and len(lists) < 2:
                holders = self.cached(far, lambda far=far: transposed(self.fields.values_of(far)))  # type: ignore[misc]
                lists.append((values[heads], holders))
        return lists

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        agreeing = [match for match, agree, _ in self._apply(edge[None], edge[1]) if agree[0]]
        if not (best := max(agreeing, key=_merit, default=None)):
            return None
        names, precision = (best.head.name, best.tail.name), self._precision(best)
        head = Walk((), (int(edge[2 if edge[1] % 2 else 0]),))
        return Finding("match", (head,), None, (), best.support, best.pairs, True, precision, names)

    def objection(self, edge: Ints, features: Floats) -> Finding | None:
        failed = [
            own for own, agree, both in self._apply(edge[None], edge[1]) if both[0] > agree[0]
        ]
        best = max(failed, key=lambda match: (match.coverage, _merit(match)), default=None)
        if not best or best.coverage < self.config.expected_coverage:
            return None
        facts, names = round(best.support / best.coverage), (best.head.name, best.tail.name)
        return Finding("mismatch", support=best.support, pairs=facts, properties=names)

    @cached_property
    def _matches(self) -> dict[int, list[Match]]:
        found: dict[int, list[Match]] = {}
        for relation, head, tail, *counts in self.learned.document.get("matches", ()):
            found.setdefault(relation, []).append(
                Match(relation, Field(*head), Field(*tail), *counts)
            )
        return found

    def _apply(self, edges: Ints, step: int) -> list[tuple[Match, Bools, Bools]]:
        heads, tails = edges[:, ::2].T[:: -1 if step % 2 else 1]
        matches = self._matches.get(step // 2, ())
        return [(own, *_compare(self.fields, own.head, own.tail, heads, tails)) for own in matches]

    def _precision(self, match: Match) -> float:
        return match.support / (match.pairs + self.config.unseen_pairs)


def _merit(match: Match) -> float:
    return match.coverage * match.support / match.pairs


def _agreeing(
    fields: Fields, triples: Ints, config: MatchingConfig
) -> dict[int, list[tuple[Field, Field]]]:
    """By relation, the pairs of fields that agree most often in a sample of its facts."""
    facts = pd.DataFrame(
        np.random.default_rng(0).permutation(triples), columns=["head", "relation", "tail"]
    )
    facts = facts[facts["head"] != facts["tail"]].groupby("relation").head(config.sampled)
    tokens = fields.tokens[["entity", "field", "value"]]
    variety = tokens.groupby("field")["value"].transform("nunique").to_numpy()
    tokens = tokens.iloc[np.argsort(-variety, kind="stable")]
    tokens = tokens.groupby(["entity", "value"]).head(config.repeats)
    near = facts[: config.most_sampled].merge(tokens, left_on="head", right_on="entity")
    both = near.merge(tokens, left_on=["tail", "value"], right_on=["entity", "value"])
    counts = (
        both.groupby(["relation", "field_x", "field_y"])
        .size()
        .sort_values(ascending=False, kind="stable")
    )
    best = counts[counts >= config.min_support].groupby("relation").head(config.tried)
    names, found = list(fields.cells), dict[int, list[tuple[Field, Field]]]()
    for relation, head, tail in best.index.tolist():
        found.setdefault(relation, []).append((names[head], names[tail]))
    return found


def _compare(
    fields: Fields, head: Field, tail: Field, heads: Ints, tails: Ints
) -> tuple[Bools, Bools]:
    """Which pairs have a value in common, and which have both properties."""
    near, far = fields.values_of(head), fields.values_of(tail)
    has = [own.indptr[ends + 1] > own.indptr[ends] for own, ends in ((near, heads), (far, tails))]
    return pair_products(near, far, heads, tails)[0] > 0, has[0] & has[1]


def _count(
    fields: Fields, facts: Ints, head: Field, tail: Field, config: MatchingConfig
) -> Match | None:
    """The match, if the facts agree clearly more often than their ends would if shuffled."""
    heads, tails = facts[:, 0], facts[:, 2]
    agree, comparable = _compare(fields, head, tail, heads, tails)
    by_chance = _compare(fields, head, tail, heads, np.random.default_rng(0).permutation(tails))[0]
    if (support := int(agree.sum())) < config.min_lift * by_chance.sum() + config.min_support:
        return None
    near, far = fields.values_of(head), fields.values_of(tail)
    pairs = near.sum(0).astype(np.float64) @ far.sum(0) - near.multiply(far).sum()
    return Match(
        int(facts[0, 1]),
        head,
        tail,
        support,
        max(int(pairs), support),
        support / int(comparable.sum()),
    )
