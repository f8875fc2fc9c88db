"""What a graph's own facts say about its relations, and so which edges would be out of place."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgstore.adjacency import Adjacency, Bools, Floats, Ints, answer_counts, as_edges, inverse_edges
from kgstore.cardinality import domain_sizes, single_shares
from kgstore.engine.compiled import kernel, search
from kgstore.engine.sparse_rows import Matrix, matrix
from kgstore.graph import Graph
from kgstore.models.signals.companions import Companions

UNLIMITED = np.iinfo(np.int32).max

_Together = tuple[Ints, NDArray[np.int32], Floats]  # a sparse matrix by rows


@dataclass(frozen=True)
class SchemaConfig:
    kind_share: float = 0.05  # an entity fits a domain if it has a step that this share of it has
    min_domain: int = 10  # fewer entities say nothing about how many answers a step allows
    usual_quantile: float = 0.4  # a step allows k answers if its entities have k from here...
    limit_quantile: float = 0.99  # ...to here, which leaves room for a few mistakes
    max_companions: int = 5  # more answers than this are not checked for going together
    habit: float = 0.9  # the share of a step's pairs of answers that recur, if they go together
    max_capacity: int = 100  # more free places than this are as good as no limit
    smoothing: int = 2  # unseen entities in each domain, so that a tiny one proves nothing
    facts_per_missing: int = 9  # before anything is measured, one fact in ten is thought missing


class Violation(IntEnum):
    """Why an edge would be out of place."""

    NONE, LOOP, HEAD_KIND, TAIL_KIND, HEAD_FULL, TAIL_FULL = range(6)


class QueryFeatures(NamedTuple):
    answers: Floats
    degree: Floats
    capacity: Floats  # how many more answers it may have
    kind_fit: Floats  # over the entity's other steps, the best P(this step | that one)
    kind_mean: Floats  # the mean of the same
    kind_share: Floats  # the best P(that one | this step)
    missing: Floats  # how many answers it is thought to lack
    wrong_kind: Floats  # 1 if it is unlike every entity that has this step
    too_many: Floats  # 1 if it already has as many answers as nearly all of those have


class StepFeatures(NamedTuple):
    domain_size: Floats
    mean_answers: Floats
    single_share: Floats


class RelationFeatures(NamedTuple):
    symmetry: Floats
    loop_share: Floats


class Schema:
    """A step's domain is the entities that have it. An entity's kind is its steps and its label."""

    def __init__(self, graph: Graph, config: SchemaConfig) -> None:
        self.graph, self.config, adjacency = graph, config, graph.adjacency
        steps, sizes = adjacency.slot_step, np.diff(adjacency.slot_edges)
        self._has = sparse.csr_array(
            (np.ones(len(steps), np.float32), steps, adjacency.entity_slots),
            shape=(graph.entity_count, graph.step_count),
        )
        self.domain_sizes = domain_sizes(graph)
        heads, relations, tails = graph.triples.T
        facts = np.maximum(np.bincount(relations, minlength=graph.relation_count), 1)
        symmetric = graph.contains(graph.triples[:, ::-1]) & (heads != tails)
        shares = [
            np.bincount(relations, x, len(facts)) / facts for x in (symmetric, heads == tails)
        ]
        self.relations = RelationFeatures(*np.array(shares, np.float32))
        means = facts.repeat(2) / np.maximum(self.domain_sizes, 1)
        by_step = [self.domain_sizes, means, single_shares(graph)]
        self.steps = StepFeatures(*np.array(by_step, np.float32))
        self.capacity = self._capacities(steps, sizes)
        self.limited: Bools = self.capacity.reshape(-1, 2).min(1) < UNLIMITED  # by relation
        self.together = shared = sparse.csr_array(self._has.T @ self._has)  # entities with both
        shared.sort_indices()
        self._shared = shared.indptr.astype(np.int64), shared.indices.astype(np.int32), shared.data
        self._wrong_answers: dict[int, Bools] = {}  # by step, as they are asked for

    def domain(self, step: int) -> Ints:
        starts = self._by_step.indptr
        return self._by_step.indices[starts[step] : starts[step + 1]].astype(np.int64)

    def describe(self, queries: Ints) -> QueryFeatures:
        """Of each (entity, step)."""
        graph, config, ratio = self.graph, self.config, self.config.facts_per_missing
        keys, back = np.unique(queries @ [graph.step_count, 1], return_inverse=True)
        entities, steps = np.divmod(keys, graph.step_count)
        known = answer_counts(graph.adjacency, entities, steps)
        domains = self._shared, self.domain_sizes, config.smoothing
        fit, mean, share = _kinds(graph.adjacency, *domains, entities, steps)
        if self.newcomers.nnz and len(keys):
            fit = np.maximum(fit, self.newcomers[entities, steps])
        free = np.minimum(self.capacity[steps] - known, config.max_capacity)
        missing = np.where(known > 0, known / ratio, np.minimum(fit / ratio / (1 - fit), 1))
        degrees, (labels, seen) = graph.degrees[entities], self._labels
        unlike = (known == 0) & (degrees > 0) & (share < config.kind_share)
        labelled = (labels[entities] > 0) & ~np.isin(steps, seen)  # a bare step has the label 0
        unseen = ~np.isin(labels[entities] * graph.step_count + steps, seen)
        columns = [known, degrees, free, fit, mean, share, missing * (free > 0)]
        columns += [unlike | (labelled & unseen), free <= 0]
        return QueryFeatures(*np.array(columns, np.float32)[:, back])

    def violations(self, triples: Ints) -> Ints:
        """The first `Violation` of each triple."""
        ends = [*map(self.describe, self._queries(triples))]
        faults = [self.loops(triples), *(end.wrong_kind > 0 for end in ends)]
        faults += [end.too_many > 0 for end in ends]
        found: Ints = np.select(faults, [*Violation][1:])
        return found

    def loops(self, triples: Ints) -> Bools:
        """Which join an entity to itself, by a relation that never does."""
        never = self.relations.loop_share[triples[:, 1]] == 0
        found: Bools = (triples[:, 0] == triples[:, 2]) & never
        return found

    def wrong_answers(self, step: int) -> Bools:
        """Which entities are of the wrong kind."""
        if step not in self._wrong_answers:
            everyone = np.arange(self.graph.entity_count)
            backwards = np.column_stack([everyone, np.full_like(everyone, step ^ 1)])
            self._wrong_answers[step] = self.describe(backwards).wrong_kind > 0
        return self._wrong_answers[step]

    @cached_property
    def newcomers(self) -> Matrix:
        """For each described entity with no fact, the share of its label that has each step."""
        graph, (labels, _) = self.graph, self._labels
        described = graph.properties.keys() | graph.names.keys()
        alone = np.flatnonzero(graph.degrees == 0).tolist()
        own = [e for e in alone if graph.entities[e] in described]
        shape, joined = (labels.max() + 1, len(labels)), np.flatnonzero(graph.degrees)
        members = matrix(labels[joined], joined, shape)
        sizes = members.sum(1) + self.config.smoothing
        return matrix(own, labels[own], shape[::-1], 1 / sizes[labels[own]]) @ (members @ self._has)

    def misfits(self, queries: Ints) -> Bools:
        """For each (entity, step) and answer: is it the wrong kind, or a forbidden self-loop?"""
        heads, steps = queries.T
        found = np.stack([*map(self.wrong_answers, steps.tolist())])
        found[np.arange(len(queries)), heads] |= self.relations.loop_share[steps // 2] == 0
        return found

    def vacancies(self, triples: Ints) -> Ints:
        """For both ends of each triple, a number for its query if that has a place to fill, or -1.

        It has if it lacks one of a fixed number of answers, or the only one that most have.
        """
        found = []
        for end in self._queries(triples):
            free, steps = self._free(end), end[:, 1]
            lone = (free == self.capacity[steps]) & (self.steps.single_share[steps] > 0.5)
            vacant = lone | ((free > 0) & (self.capacity[steps] < UNLIMITED))
            found.append(np.where(vacant, end @ [self.graph.step_count, 1], -1))
        return np.column_stack(found)

    def listable(self, triples: Ints, chances: np.ndarray) -> Bools:
        """Which of these edges, given best first, belong in one list.

        One that is out of place must be likelier than not. Each chance supposes that the other
        edges are false, so those for which better ones have left no capacity are out too.
        """
        kept: Bools = (self.violations(triples) == Violation.NONE) | (chances > 0.5)
        ends = self._queries(triples)
        for end, answer in zip(ends, (triples[:, 2], triples[:, 0]), strict=True):
            for step, companions in self._companions.items():
                own = np.flatnonzero(kept & (end[:, 1] == step))
                kept[own] = companions.agree(end[own, 0], answer[own]) | (chances[own] > 0.5)
        keys = np.column_stack([end @ [self.graph.step_count, 1] for end in ends])
        capacities = np.maximum(np.column_stack([*map(self._free, ends)]), 1)
        limited, left = np.flatnonzero(kept & self.limited[triples[:, 1]]), dict[int, int]()
        rows = zip(limited, keys[limited].tolist(), capacities[limited].tolist(), strict=True)
        for place, queries, free in rows:
            kept[place] = min(map(left.setdefault, queries, free)) > 0
            for query in queries if kept[place] else ():
                left[query] -= 1
        return kept

    @staticmethod
    def _queries(triples: Ints) -> tuple[Ints, Ints]:
        return (edges := as_edges(triples))[:, :2], inverse_edges(edges)[:, :2]

    def _free(self, queries: Ints) -> Ints:
        return self.capacity[queries[:, 1]] - answer_counts(self.graph.adjacency, *queries.T)

    @cached_property
    def _labels(self) -> tuple[Ints, Ints]:
        """Each entity's label as a number, 0 for none, and the (label, step) keys that occur."""
        graph, numbers = self.graph, {"": 0}
        named = (graph.labels.get(entity, "") for entity in graph.entities)
        labels = np.array([numbers.setdefault(label, len(numbers)) for label in named])
        slots = graph.adjacency
        return labels, np.unique(labels[slots.slot_source] * graph.step_count + slots.slot_step)

    @cached_property
    def _companions(self) -> dict[int, Companions]:
        """For the steps whose few answers come in set combinations."""
        steps = np.flatnonzero((self.capacity > 1) & (self.capacity <= self.config.max_companions))
        found = {at: Companions(self.graph, self.domain(at), at) for at in steps.tolist()}
        return {step: own for step, own in found.items() if own.recurring >= self.config.habit}

    @cached_property
    def _by_step(self) -> "sparse.csc_array[np.float32]":
        return self._has.tocsc()

    def _capacities(self, steps: np.ndarray, sizes: Ints) -> Ints:
        ordered, domains, config = sizes[np.lexsort([sizes, steps])], self.domain_sizes, self.config
        usual, limit = (
            ordered.take(np.cumsum(domains) - domains + (q * domains).astype(np.int64), mode="clip")
            for q in (config.usual_quantile, config.limit_quantile)
        )
        return np.where((domains >= config.min_domain) & (usual == limit), usual, UNLIMITED)


@kernel
def _kinds(
    graph: Adjacency, together: _Together, sizes: Ints, smoothing: int, entities: Ints, steps: Ints
) -> Floats:
    """`kind_fit`, `kind_mean` and `kind_share`."""
    found = np.zeros((3, len(entities)), np.float32)
    offsets, others, counts = together
    for i in range(len(entities)):
        step, entity = steps[i], entities[i]
        first, last = graph.entity_slots[entity], graph.entity_slots[entity + 1]
        for other in graph.slot_step[first:last]:
            place = search(others, offsets[step], offsets[step + 1], other)
            if other != step and place >= 0:
                chance = counts[place] / (sizes[other] + smoothing)
                found[0, i] = max(found[0, i], chance)
                found[1, i] += chance / (last - first)
                found[2, i] = max(found[2, i], counts[place] / sizes[step])
    return found
