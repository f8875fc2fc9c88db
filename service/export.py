"""Writing the graph, its candidates and a model's embeddings to files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from kgstore.errors import KgstoreError
from kgstore.files import writing
from kgstore.service.workspace import Workspace


@dataclass(frozen=True)
class Export:
    path: str
    rows: int


def export_facts(
    workspace: Workspace, path: str | PathLike[str], *, with_names: bool = False
) -> Export:
    """Write the facts in the format that the file's name asks for."""
    writing.check_target(Path(path), writing.FACT_FORMATS)
    graph = workspace.store.read_graph()
    if not len(graph.triples):
        raise KgstoreError("There are no facts to export. Load some with `kgstore ingest FILE`.")
    writing.write_facts(Path(path), graph, with_names=with_names)
    return Export(str(path), len(graph.triples))


def export_candidates(workspace: Workspace, path: str | PathLike[str]) -> Export:
    """Write every stored candidate, best first, with an empty column for a decision."""
    writing.check_target(Path(path), writing.TABLE_FORMATS)
    if not (candidates := workspace.store.candidates()):
        raise KgstoreError("There are no candidates to export. Run `kgstore complete --write`.")
    writing.write_candidates(Path(path), candidates)
    return Export(str(path), len(candidates))


def export_embeddings(
    workspace: Workspace, path: str | PathLike[str], *, use: str | None = None
) -> Export:
    """Write each entity's vector from the model named `use`, or from the default one."""
    writing.check_target(Path(path), writing.TABLE_FORMATS)
    from kgstore.service.library import entity_embeddings  # the only export that needs torch

    entities, vectors = entity_embeddings(workspace, use)
    writing.write_embeddings(Path(path), entities, vectors)
    return Export(str(path), len(entities))
