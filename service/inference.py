"""An open model at work on a user's questions, which name entities and relations."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kgstore.adjacency import Bools, Ints
from kgstore.errors import KgstoreError
from kgstore.models.pipeline.composed_relation import ComposedRelation
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.predictor import Scored
from kgstore.recalibration import Correction
from kgstore.records import Candidate, Triple
from kgstore.service.definitions import Definitions
from kgstore.service.reasons import Answerer, explained
from kgstore.service.registry import Model
from kgstore.service.workspace import Workspace
from kgstore.store.selection import Query

UNKNOWN = "?"
TOP_ANSWERS, TOP_EDGES = 10, 100
# Of the answers to a file of queries. Those that are scored together share their reverse queries.
SCORED_AT_ONCE, WORDED_AT_ONCE = 200_000, 5000


@dataclass(frozen=True)
class Answer(Candidate):
    query: int = 0  # its row among the queries, from 0


@dataclass(frozen=True)
class Explanation(Candidate):
    known: bool = False  # it is already a fact


class Inference:
    """An open model, with the workspace's composed relations and the database's reviews."""

    def __init__(self, workspace: Workspace, model: Model) -> None:
        self.workspace, self.model = workspace, model
        self.definitions = Definitions(workspace, model)
        self.refresh()

    def refresh(self) -> None:
        """Read the reviews, the rejections and the composed relations again."""
        model, store = self.model, self.workspace.store
        correction = Correction.fit(store.reviews(), model.training.missing)
        if correction != model.predictor.correction:
            predictor = replace(model.predictor, correction=correction)
            self.model = model = replace(model, predictor=predictor)
            self.definitions = Definitions(self.workspace, model)
        self.definitions.reload()
        self._rejections = store.rejections()
        rejected = model.graph.mirrored(model.predictor.graph.encode_known(self._rejections))
        self.rejected = model.predictor.graph.with_triples(rejected)
        passed = np.concatenate([model.graph.mirrored(model.valid), rejected])
        self.exclusions = Exclusions(model.predictor.graph.with_triples(passed), model.present)

    def exclusions_of(self, composed: ComposedRelation) -> Exclusions:
        """What a composed relation may not propose: its rejected pairs, and those accepted."""
        pairs = np.concatenate(self.decided_pairs(composed.name))
        barred = composed.vocabulary.with_triples(np.insert(pairs, 1, 0, axis=1))
        return Exclusions(barred, self.model.present)

    def decided_pairs(self, name: str) -> tuple[Ints, Ints]:
        """Of a composed relation: those that are facts, and those that were rejected."""
        graph = self.model.graph
        number = graph.relation(name) if name in graph.relations else -1
        rejected = graph.encode(edge for edge in self._rejections if edge[1] == name)[:, ::2]
        return graph.triples[graph.triples[:, 1] == number, ::2], rejected[rejected.min(1) >= 0]

    def predict(
        self,
        head: str | None = None,
        relations: Sequence[str] = (),
        tail: str | None = None,
        top: int | None = None,
        min_confidence: float | None = None,
        *,
        no_reasons: bool = False,
    ) -> list[Candidate]:
        """New edges that fit what is given, best first. A whole-graph list leaves out guesses."""
        anywhere = head is None and tail is None
        top = top or (TOP_EDGES if anywhere else TOP_ANSWERS)
        floor = min_confidence if anywhere else min_confidence or 0.0
        start, end = (None if e is None else self.model.graph.entity(e) for e in (head, tail))
        composed = [self.definitions.open(r) for r in relations if r in self.definitions]
        plain = [self.model.relation(r) for r in relations if r not in self.definitions]
        pairs = [(r, self._of_composed(r, start, end, top, floor)) for r in composed]
        named = partial(explained, no_reasons=no_reasons)
        lists = [named(r, edges.reaching(floor or 0)) for r, edges in pairs]
        if plain or not relations:
            edges = self._of_plain(plain, start, end, top)[:top]
            lists.append(named(self.model.predictor, edges.reaching(floor)))
        return list(heapq.merge(*lists, key=lambda edge: -edge.confidence))[:top]

    def best_edges(self, relations: Sequence[int]) -> Scored:
        """The whole graph's missing edges of these relations, or of all."""
        everything = np.arange(self.model.scorer.relation_count)
        chosen: Bools = np.isin(everything, relations or everything)
        return self.model.predictor.best_edges(chosen, self.exclusions)

    def answer(
        self, queries: Sequence[Triple], top: int, min_confidence: float, *, no_reasons: bool
    ) -> Iterator[Answer]:
        """Answers to each triple that has `?` at one end, in order and never all held at once.

        Any bad query is refused before the first answer.
        """
        names = np.array([q[1] if q[1] in self.definitions else "" for q in queries], object)
        asked = np.array([self._query(*row) for row in enumerate(queries)]).reshape(-1, 2)
        return self._answered(names, asked, top, min_confidence, no_reasons)

    def explain(self, head: str, relation: str, tail: str) -> Explanation:
        graph, predictor = self.model.graph, self.model.predictor
        ends = graph.entity(head), graph.entity(tail)
        if relation in self.definitions:
            composed = self.definitions.open(relation)
            (edge,) = explained(composed, composed.score(np.array([ends])))
            return Explanation(**vars(edge))
        triple = np.array([[ends[0], self.model.relation(relation), ends[1]]])
        scored, known = predictor.score(triple), bool(graph.contains(triple)[0])
        scored = replace(scored, confidences=np.ones(1)) if known else scored
        (edge,) = explained(predictor, scored)
        notes = ["This is already a fact in the graph."] * known
        notes += ["This edge was rejected."] * (graph.decode(triple)[0] in self._rejections)
        return Explanation(**vars(replace(edge, why=(*notes, *edge.why))), known=known)

    def queries_of(self, asked: Sequence[tuple[str | None, str | None, str | None]]) -> set[Query]:
        """The same queries by id. No relation stands for each that the model can predict."""
        graph, queries = self.model.graph, set()
        for head, relation, tail in asked:
            start, end = (
                None if e in (None, UNKNOWN) else graph.entities[graph.entity(e or "")]
                for e in (head, tail)
            )
            every = self.model.predictor.graph.relations
            relations = every if relation is None else [self.definitions.identify(relation)]
            queries |= {(start, own, end) for own in relations}
        return queries

    def _answered(
        self, names: np.ndarray, queries: Ints, top: int, min_confidence: float, no_reasons: bool
    ) -> Iterator[Answer]:
        """`names` are of each query's composed relation, or empty."""
        size = SCORED_AT_ONCE // min(top, self.model.graph.entity_count) + 1
        for start in range(0, len(queries), size):
            lists, part = [], names[start : start + size]
            for name in dict.fromkeys(part):
                own = start + np.flatnonzero(part == name)
                source, rows, edges = self._answers(name, queries[own], top)
                kept = edges.confidences >= min_confidence
                lists.append(_worded(source, own[rows[kept]], edges[kept], no_reasons))
            yield from heapq.merge(*lists, key=lambda answer: answer.query)

    def _answers(self, composed: str, queries: Ints, top: int) -> tuple[Answerer, Ints, Scored]:
        relation = self.definitions.open(composed) if composed else None
        barred = self.exclusions_of(relation) if relation else self.exclusions
        source = relation or self.model.predictor
        return source, *source.answer(queries, top, barred)

    def _query(self, row: int, triple: Triple) -> tuple[int, int]:
        head, relation, tail = triple
        try:
            if (head == UNKNOWN) == (tail == UNKNOWN):
                raise KgstoreError(f"Put {UNKNOWN} at one end, and an entity at the other.")
            number = 0 if relation in self.definitions else self.model.relation(relation)
            inverse = head == UNKNOWN
            return self.model.graph.entity(tail if inverse else head), 2 * number + inverse
        except KgstoreError as error:
            raise KgstoreError(f"Query {row} ({' '.join(triple)}): {error}") from error

    def _of_plain(
        self, relations: list[int], head: int | None, tail: int | None, top: int
    ) -> Scored:
        predictor, entity = self.model.predictor, tail if head is None else head
        if entity is None:
            return self.best_edges(relations)
        chosen = np.array(relations or range(self.model.scorer.relation_count))
        if head is not None and tail is not None:
            triples = np.column_stack(np.broadcast_arrays(head, chosen, tail))
            edges = predictor.score(triples[~self.exclusions.bars(triples)])
            edges = edges[~predictor.graph.contains(edges.triples)]
            return edges[np.lexsort([-edges.scores, -edges.confidences])]
        queries = np.column_stack(np.broadcast_arrays(entity, 2 * chosen + (head is None)))
        if len(relations) == 1:
            return predictor.answer(queries, top, self.exclusions)[1]
        if not relations:
            queries = queries[predictor.signals.schema.describe(queries).missing > 0]
        return predictor.answer_together(queries, top, self.exclusions)

    def _of_composed(
        self,
        composed: ComposedRelation,
        head: int | None,
        tail: int | None,
        top: int,
        floor: float | None,
    ) -> Scored:
        exclusions = self.exclusions_of(composed)
        if head is None and tail is None:
            return composed.best(top, floor, exclusions)
        if head is not None and tail is not None:
            triple = np.array([[head, 0, tail]])
            return composed.score(triple[:, ::2])[~exclusions.bars(triple)]
        query = [tail, 1] if head is None else [head, 0]
        return composed.answer(np.array([query]), top, exclusions)[1]


def _worded(source: Answerer, queries: Ints, edges: Scored, no_reasons: bool) -> Iterator[Answer]:
    for start in range(0, len(queries), WORDED_AT_ONCE):
        part = slice(start, start + WORDED_AT_ONCE)
        found = explained(source, edges[part], no_reasons=no_reasons)
        for edge, query in zip(found, queries[part].tolist(), strict=True):
            yield Answer(**vars(edge), query=query)
