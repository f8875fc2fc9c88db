"""Writing the graph, its candidates and a model's embeddings to files."""

from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike
from typing import Any

from kgstore.errors import KgstoreError
from kgstore.files import writing
from kgstore.files.review import review_table, suspects_table
from kgstore.records import Candidate, Suspect
from kgstore.service.arguments import Count, Names, Share
from kgstore.service.outputs import Output
from kgstore.service.session import Session


@dataclass(frozen=True)
class Export:
    path: str
    rows: int


def export_facts(
    session: Session,
    path: str | PathLike[str],
    *,
    with_names: bool = False,
    force: bool = False,
) -> Export:
    """Write the facts in the format that the file's name asks for."""
    output = Output(session, path, "facts", writing.FACT_FORMATS, force=force)
    graph = session.graph()
    if not len(graph.triples):
        raise KgstoreError("There are no facts to export. Load some with `kgstore ingest FILE`.")
    with output.writing() as target:
        writing.write_facts(target, graph, with_names=with_names)
    return Export(str(path), len(graph.triples))


def export_nodes(session: Session, path: str | PathLike[str], *, force: bool = False) -> Export:
    """Write each entity with its name, kind and properties."""
    output = Output(session, path, "nodes", writing.TABLE_FORMATS, force=force)
    graph = replace(session.graph(), properties=session.store.read_properties(whole=True))
    if not graph.entities:
        raise KgstoreError("There are no nodes to export. Load some with `kgstore ingest FILE`.")
    with output.writing() as target:
        writing.write_nodes(target, graph)
    return Export(str(path), graph.entity_count)


def candidates(
    session: Session,
    *,
    relations: Names = (),
    min_confidence: Share | None = None,
    sample: Count | None = None,
) -> list[Candidate]:
    """The stored candidates, best first, or the `sample` whose review says most about the rest."""
    store = session.store
    if relations := list(relations):
        known = store.read_vocabulary(sorted({relation for _, relation, _ in store.confidences()}))
        relations = [known.relations[known.relation(relation)] for relation in relations]
    return store.candidates(relations=relations, min_confidence=min_confidence, sample=sample)


def export_candidates(
    session: Session, path: str | PathLike[str], *, force: bool = False, **chosen: Any
) -> Export:
    """Write what `candidates` gives, with an empty column for a decision."""
    output = Output(session, path, "candidates", writing.TABLE_FORMATS, force=force)
    if not (edges := candidates(session, **chosen)):
        if session.store.candidates(limit=1):
            raise KgstoreError("No candidate fits --relation and --min-confidence. Widen them.")
        raise KgstoreError("There are no candidates to export. Run `kgstore complete --write`.")
    with output.writing() as target:
        writing.write_for_review(target, review_table(edges))
    return Export(str(path), len(edges))


def suspects(session: Session) -> list[Suspect]:
    """The stored suspects, the worst first."""
    return session.store.suspects()


def export_suspects(session: Session, path: str | PathLike[str], *, force: bool = False) -> Export:
    """Write the stored suspects, with an empty column for a decision."""
    output = Output(session, path, "suspects", writing.TABLE_FORMATS, force=force)
    if not (found := suspects(session)):
        raise KgstoreError("There are no suspects to export. Run `kgstore check --write`.")
    with output.writing() as target:
        writing.write_for_review(target, suspects_table(found))
    return Export(str(path), len(found))


def export_embeddings(
    session: Session, path: str | PathLike[str], *, use: str | None = None, force: bool = False
) -> Export:
    """Write each entity's vector from the model named `use`, or from the default one."""
    from kgstore.models.embeddings.base import EmbeddingModel  # torch is slow to import

    output = Output(session, path, "embeddings", writing.TABLE_FORMATS, force=force)
    model = session.inference(use, "cpu").model
    if not isinstance(model.scorer, EmbeddingModel):
        raise KgstoreError(
            f"The model {model.name!r} learns paths, and has no vector for an entity. "
            "Train another, such as `kgstore train --model complex`, and add --use."
        )
    entities = list(compress(model.graph.entities, model.present))
    vectors = model.scorer.entities.numpy()[model.present]
    with output.writing() as target:
        writing.write_embeddings(target, entities, vectors)
    return Export(str(path), len(entities))
