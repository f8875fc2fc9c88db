"""What a graph's own facts say about its relations, and so which edges cannot be."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgstore.adjacency import Adjacency, Bools, Floats, Ints, answer_counts
from kgstore.engine.compiled import kernel, search
from kgstore.graph import Graph

KIND_SHARE = 0.05  # an entity fits a role if it has a step that this share of the role's holders do
MIN_HOLDERS = 10  # fewer say nothing about how many answers a step allows
UNLIMITED = np.iinfo(np.int32).max

OBJECTIONS = (
    "",
    "this relation never joins an entity to itself",
    "the head is not the kind of entity that has this relation",
    "the tail is not the kind of entity that this relation leads to",
    "the head already has as many answers as this relation allows",
    "the tail already has as many answers as this relation allows",
)
QUERY_FEATURES = ("answers", "degree", "room", "kind_fit", "kind_mean", "kind_share", "missing")
STEP_FEATURES = ("holders", "mean_answers", "single_share", "symmetry", "loop_share")

_Together = tuple[Ints, NDArray[np.int32], Floats]  # a sparse matrix by rows


class Schema:
    """An entity's kind is the set of steps that it has, and its label if the graph gives one."""

    def __init__(self, graph: Graph) -> None:
        self.graph, adjacency = graph, graph.adjacency
        steps, sizes = adjacency.slot_step, np.diff(adjacency.slot_edges)
        self.has = sparse.csr_array(
            (np.ones(len(steps), np.float32), steps, adjacency.entity_slots),
            shape=(graph.entity_count, graph.step_count),
        )
        self.holders = np.bincount(steps, minlength=graph.step_count)
        heads, relations, tails = graph.triples.T
        facts = np.maximum(np.bincount(relations, minlength=graph.relation_count), 1)

        def share_of_facts(chosen: Bools) -> NDArray[np.float64]:
            return np.bincount(relations[chosen], minlength=graph.relation_count) / facts

        self.symmetry = share_of_facts(graph.contains(graph.triples[:, ::-1]) & (heads != tails))
        self.loop_share = share_of_facts(heads == tails)
        holders = np.maximum(self.holders, 1)
        self.step_features = np.column_stack(
            [
                self.holders,
                facts.repeat(2) / holders,
                np.bincount(steps[sizes == 1], minlength=graph.step_count) / holders,
                self.symmetry.repeat(2),
                self.loop_share.repeat(2),
            ]
        ).astype(np.float32)
        self.capacity = _capacities(steps, sizes, self.holders)
        self.together = sparse.csr_array(self.has.T @ self.has)  # entities with both steps
        self.together.sort_indices()
        shared = self.together
        self._shared = shared.indptr.astype(np.int64), shared.indices.astype(np.int32), shared.data
        self._wrong_answers: dict[int, Bools] = {}  # by step, as they are asked for

    def holders_of(self, step: int) -> Ints:
        starts = self._by_step.indptr
        return self._by_step.indices[starts[step] : starts[step + 1]].astype(np.int64)

    def describe(self, entities: Ints, steps: Ints) -> Floats:
        """`QUERY_FEATURES` of each (entity, step)."""
        keys, back = np.unique(entities * self.graph.step_count + steps, return_inverse=True)
        entities, steps = np.divmod(keys, self.graph.step_count)
        known = answer_counts(self.graph.adjacency, entities, steps)
        fit, mean, share = _kinds(self.graph.adjacency, self._shared, self.holders, entities, steps)
        room = np.minimum(self.capacity[steps] - known, 100)
        # If one fact in ten is missing, how many answers does this query lack?
        missing = np.where(known > 0, known / 9, np.minimum(fit / 9 / (1 - fit), 1)) * (room > 0)
        columns = [known, self.graph.degrees[entities], room, fit, mean, share, missing]
        return np.column_stack(columns).astype(np.float32)[back]

    def objections(self, triples: Ints) -> Ints:
        """For each triple, the place in `OBJECTIONS` of a reason that it cannot be, or 0."""
        heads, relations, tails = triples.T
        ends = (heads, 2 * relations), (tails, 2 * relations + 1)
        wrong_kind = [self._wrong_kind(entities, steps) for entities, steps in ends]
        full = [answer_counts(self.graph.adjacency, e, s) >= self.capacity[s] for e, s in ends]
        loop = (heads == tails) & (self.loop_share[relations] == 0)
        return np.select([loop, *wrong_kind, *full], range(1, len(OBJECTIONS)))

    def misfits(self, queries: Ints) -> Bools:
        """For each (entity, step) and answer: is it the wrong kind, or a forbidden self-loop?"""
        everyone = np.arange(self.graph.entity_count)
        for step in set(queries[:, 1].tolist()) - self._wrong_answers.keys():
            wrong = self._wrong_kind(everyone, np.full_like(everyone, step ^ 1))
            self._wrong_answers[step] = wrong
        found = np.stack([self._wrong_answers[step] for step in queries[:, 1].tolist()])
        found[np.arange(len(queries)), queries[:, 0]] |= self.loop_share[queries[:, 1] // 2] == 0
        return found

    def within_capacity(self, triples: Ints) -> Bools:
        """Take triples in order, and refuse those for which earlier ones have left no room."""
        ends = [(triples[:, 0], 2 * triples[:, 1]), (triples[:, 2], 2 * triples[:, 1] + 1)]
        keys = np.column_stack([e * self.graph.step_count + s for e, s in ends]).tolist()
        space = [self.capacity[s] - answer_counts(self.graph.adjacency, e, s) for e, s in ends]
        room: dict[int, int] = {}
        kept = np.zeros(len(triples), np.bool_)
        for i, (queries, free) in enumerate(zip(keys, np.transpose(space).tolist(), strict=True)):
            if min(map(room.setdefault, queries, free)) > 0:
                kept[i] = True
                for query in queries:
                    room[query] -= 1
        return kept

    def _wrong_kind(self, entities: Ints, steps: Ints) -> Bools:
        known, degree, *_, share, _ = self.describe(entities, steps).T
        unlike: Bools = (known == 0) & (degree > 0) & (share < KIND_SHARE)
        return unlike | ~self._label_fits(entities, steps)

    def _label_fits(self, entities: Ints, steps: Ints) -> Bools:
        labels, seen = self._labels
        keys = labels[entities] * self.graph.step_count + steps
        unlabelled_role = np.isin(steps, seen)  # label 0 is "none", so these keys are bare steps
        fits: Bools = (labels[entities] == 0) | unlabelled_role | np.isin(keys, seen)
        return fits

    @cached_property
    def _labels(self) -> tuple[Ints, Ints]:
        """Each entity's label as a number, and the (label, step) keys that occur."""
        graph, numbers = self.graph, {"": 0}
        named = (graph.labels.get(entity, "") for entity in graph.entities)
        labels = np.array([numbers.setdefault(label, len(numbers)) for label in named])
        slots = graph.adjacency
        return labels, np.unique(labels[slots.slot_source] * graph.step_count + slots.slot_step)

    @cached_property
    def _by_step(self) -> "sparse.csc_array[np.float32]":
        return self.has.tocsc()


def _capacities(steps: np.ndarray, sizes: Ints, holders: Ints) -> Ints:
    """A step allows k answers if most of its holders have just k, and under 1% have more."""
    ordered = sizes[np.lexsort([sizes, steps])]
    first = np.cumsum(holders) - holders
    usual, nearly_all = (
        ordered.take(first + (share * holders).astype(np.int64), mode="clip")
        for share in (0.4, 0.99)
    )
    return np.where((holders >= MIN_HOLDERS) & (usual == nearly_all), usual, UNLIMITED)


@kernel
def _kinds(
    graph: Adjacency, together: _Together, holders: Ints, entities: Ints, steps: Ints
) -> Floats:
    """Over an entity's other steps: the best and mean P(step | other), the best P(other | step)."""
    found = np.zeros((3, len(entities)), np.float32)
    offsets, others, counts = together
    for i in range(len(entities)):
        step, entity = steps[i], entities[i]
        first, last = graph.entity_slots[entity], graph.entity_slots[entity + 1]
        for other in graph.slot_step[first:last]:
            place = search(others, offsets[step], offsets[step + 1], other)
            if other != step and place >= 0:
                chance = counts[place] / (holders[other] + 2)
                found[0, i] = max(found[0, i], chance)
                found[1, i] += chance / (last - first)
                found[2, i] = max(found[2, i], counts[place] / holders[step])
    return found
