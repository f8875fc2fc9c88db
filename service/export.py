"""Writing the graph, its candidates and a model's embeddings to files."""

from dataclasses import dataclass
from os import PathLike

from kgstore.errors import KgstoreError
from kgstore.files import writing
from kgstore.service.outputs import Output
from kgstore.service.workspace import Workspace


@dataclass(frozen=True)
class Export:
    path: str
    rows: int


def export_facts(
    workspace: Workspace,
    path: str | PathLike[str],
    *,
    with_names: bool = False,
    force: bool = False,
) -> Export:
    """Write the facts in the format that the file's name asks for."""
    output = Output(workspace, path, "facts", writing.FACT_FORMATS, force=force)
    graph = workspace.store.read_graph()
    if not len(graph.triples):
        raise KgstoreError("There are no facts to export. Load some with `kgstore ingest FILE`.")
    with output.writing() as target:
        writing.write_facts(target, graph, with_names=with_names)
    return Export(str(path), len(graph.triples))


def export_candidates(
    workspace: Workspace, path: str | PathLike[str], *, force: bool = False
) -> Export:
    """Write every stored candidate, best first, with an empty column for a decision."""
    output = Output(workspace, path, "candidates", writing.TABLE_FORMATS, force=force)
    if not (candidates := workspace.store.candidates()):
        raise KgstoreError("There are no candidates to export. Run `kgstore complete --write`.")
    with output.writing() as target:
        writing.write_candidates(target, candidates)
    return Export(str(path), len(candidates))


def export_embeddings(
    workspace: Workspace, path: str | PathLike[str], *, use: str | None = None, force: bool = False
) -> Export:
    """Write each entity's vector from the model named `use`, or from the default one."""
    output = Output(workspace, path, "embeddings", writing.TABLE_FORMATS, force=force)
    from kgstore.service.library import entity_embeddings  # the only export that needs torch

    entities, vectors = entity_embeddings(workspace, use)
    with output.writing() as target:
        writing.write_embeddings(target, entities, vectors)
    return Export(str(path), len(entities))
