"""Composing a new relation from a path, and suggesting paths worth composing."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from kgstore.engine.rules import support_for
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.limits import MAX_IDENTIFIER_BYTES
from kgstore.models.composers import overlap
from kgstore.models.composers.methods import FIT, nearest_steps
from kgstore.records import Candidate, Step
from kgstore.service.arguments import Count, Device, Id, Share
from kgstore.service.definitions import Definition
from kgstore.service.inference import Inference
from kgstore.service.reasons import explained
from kgstore.service.runs import write_candidates
from kgstore.service.session import Session

MIN_STEPS, MAX_STEPS = 2, 4
MAX_EXPANDED_STEPS = 12
NEAREST = 5
SOURCES = ("complete", "predict")  # a run of a composed relation would replace theirs


@dataclass(frozen=True)
class Neighbour:
    """An existing relation, or its inverse, beside a path."""

    relation: str
    inverse: bool
    name: str
    jaccard: float
    distance: float | None  # between RelWalk's matrices, for the paper's methods


@dataclass(frozen=True)
class ComposedPair(Candidate):
    joined: bool = False  # by the path itself


@dataclass(frozen=True)
class Composition:
    name: str
    path: tuple[Step, ...]
    method: str
    size: int  # of the path's content set
    exact: bool  # False if the size and the Jaccard values come from a sample
    nearest: list[Neighbour]
    pairs: list[ComposedPair]
    run: str | None = None


@dataclass(frozen=True)
class Suggestion:
    path: tuple[Step, ...]
    text: str
    size: int
    heads: int
    nearest: Neighbour


def compose(
    session: Session,
    *steps: Id,
    name: Id,
    method: str = FIT,
    top: Count = 100,
    min_confidence: Share | None = None,
    replace: bool = False,
    write: bool = False,
    use: str | None = None,
    device: Device = "auto",
) -> Composition:
    """Define `name` as a path, and list its best pairs. `write` stores them as candidates."""
    inference = session.inference(use, device)
    definition = define(inference, steps, name, method, replace=replace)
    result = describe(inference, definition, top, min_confidence)
    inference.definitions.save(definition)
    if not write:
        return result
    settings = {"path": [*map(str, definition.path)], "method": method, "top": top}
    run, _ = write_candidates(
        session, inference.model, result.pairs, source=name, relations=[name], settings=settings
    )
    return dataclasses.replace(result, run=run.id)


def define(
    inference: Inference, steps: Sequence[str], name: str, method: str, *, replace: bool = False
) -> Definition:
    """Check a definition. Giving the same path the same name again is no mistake."""
    if not MIN_STEPS <= len(steps) <= MAX_STEPS:
        raise KgstoreError(f"Give {MIN_STEPS} to {MAX_STEPS} steps, not {len(steps)}.")
    path = tuple(step for text in steps for step in inference.definitions.expand(text))
    if len(path) > MAX_EXPANDED_STEPS:
        raise KgstoreError(
            f"With its composed steps spelled out, this path has {len(path)} steps and the limit "
            f"is {MAX_EXPANDED_STEPS}. Use a shorter one."
        )
    if not name or name != name.strip() or len(name.encode()) > MAX_IDENTIFIER_BYTES:
        raise KgstoreError("The name is empty, padded or too long. Choose another --name.")
    graph, earlier = inference.model.graph, inference.definitions.saved.get(name)
    if earlier and earlier.path != path and not replace:
        raise KgstoreError(
            f"The name {name!r} is taken by the path {' '.join(map(str, earlier.path))}. "
            "Choose another --name, or add --replace."
        )
    if not earlier and name in {*graph.relations, *graph.relation_names.values(), *SOURCES}:
        owner = "a command" if name in SOURCES else "a relation of the graph"
        raise KgstoreError(f"The name {name!r} is taken by {owner}. Choose another --name.")
    return Definition(name, path, method)


def describe(
    inference: Inference, definition: Definition, top: int, min_confidence: float | None
) -> Composition:
    """The nearest existing relations, and the best pairs. Nothing is stored."""
    graph, relation = inference.model.graph, inference.definitions.fit(definition)
    shared = overlap.measure_overlap(graph, relation.along)
    nearest = [
        _neighbour(graph, step, shared, distance)
        for step, distance in nearest_steps(
            relation.method, inference.model.scorer, relation.scorer, shared, NEAREST
        )
    ]
    edges = explained(
        relation, relation.best(top, min_confidence, inference.exclusions_of(relation))
    )
    pairs = [
        ComposedPair(**vars(edge), joined=bool(edge.evidence) and edge.confidence == 1)
        for edge in edges
    ]
    name, path, method = definition.name, definition.path, definition.method
    return Composition(name, path, method, shared.size, shared.exact, nearest, pairs)


def discover(session: Session, *, top: int = 20) -> list[Suggestion]:
    """Well-supported paths of two steps that match no existing relation. It needs no model."""
    graph = session.graph()
    if not len(graph.triples):
        raise KgstoreError("There are no facts to look through. Run `kgstore ingest FILE`.")
    return [
        Suggestion(
            tuple(map(graph.step, found.path)),
            graph.path_name(found.path),
            found.overlap.size,
            found.heads,
            _neighbour(graph, int(found.overlap.nearest(1)[0]), found.overlap, None),
        )
        for found in overlap.discover(graph, top, support_for(graph))
    ]


def _neighbour(
    graph: Graph, step: int, shared: overlap.Overlap, distance: float | None
) -> Neighbour:
    jaccard = float(shared.jaccard[step])
    return Neighbour(
        graph.relations[step // 2], bool(step % 2), graph.path_name([step]), jaccard, distance
    )
