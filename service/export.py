"""Writing the graph, its candidates and a model's embeddings to files."""

from dataclasses import dataclass
from itertools import compress
from os import PathLike

from kgstore.errors import KgstoreError
from kgstore.files import writing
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


def export_candidates(
    session: Session, path: str | PathLike[str], *, force: bool = False
) -> Export:
    """Write every stored candidate, best first, with an empty column for a decision."""
    output = Output(session, path, "candidates", writing.TABLE_FORMATS, force=force)
    if not (candidates := session.store.candidates()):
        raise KgstoreError("There are no candidates to export. Run `kgstore complete --write`.")
    with output.writing() as target:
        writing.write_candidates(target, candidates)
    return Export(str(path), len(candidates))


def export_embeddings(
    session: Session, path: str | PathLike[str], *, use: str | None = None, force: bool = False
) -> Export:
    """Write each entity's vector from the model named `use`, or from the default one."""
    output = Output(session, path, "embeddings", writing.TABLE_FORMATS, force=force)
    model = session.inference(use, "cpu").model
    entities = list(compress(model.graph.entities, model.present))
    vectors = model.scorer.entities.numpy()[model.present]
    with output.writing() as target:
        writing.write_embeddings(target, entities, vectors)
    return Export(str(path), len(entities))
