"""Reading facts from files and frames."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import Facts, FileReport
from kgstore.files import rdf
from kgstore.files.collection import Collection
from kgstore.files.columnar import FrameTable
from kgstore.files.formats import open_table
from kgstore.files.layout import Columns, find_layout, find_names_layout
from kgstore.files.plausibility import check_first_row, check_order
from kgstore.files.streams import extension
from kgstore.files.table import Table
from kgstore.files.tabular import collect_table
from kgstore.limits import MAX_RELATIONS
from kgstore.progress import log
from kgstore.records import Triple

File = str | PathLike[str]


def read_facts(
    paths: File | Iterable[File],
    *,
    columns: Columns = None,
    names: File | None = None,
    relation_names: File | None = None,
) -> Facts:
    """The distinct facts in these files, among which may be lists of nodes, in any order.

    `columns` gives the head, relation and tail by name or by position from 1. A relation written
    `=name` is the same for every row.
    """
    files = [paths] if isinstance(paths, str | PathLike) else paths
    facts = _merge([_collect_file(Path(path), columns) for path in files])
    if names is not None:
        facts.names.update(_read_names(Path(names), facts.frame[["head", "tail"]]))
    if relation_names is not None:
        facts.relation_names.update(_read_names(Path(relation_names), facts.frame[["relation"]]))
    return facts


def facts_from_frame(frame: pd.DataFrame, *, columns: Columns = None) -> Facts:
    """The distinct facts in a frame, whose columns are found as a file's are."""
    return _merge([_collect(FrameTable(frame), columns)])


def read_triples(source: File | pd.DataFrame) -> list[Triple]:
    """Every row in order, duplicates included: for validation, test and query files."""
    if isinstance(source, pd.DataFrame):
        found = _collect(FrameTable(source), None, whole_graph=False)
    else:
        found = _collect_file(Path(source), None, whole_graph=False)
    if (facts := found.facts()).empty:
        raise KgstoreError(
            f"{found.path} holds no triples. Give a head, relation and tail in each row."
        )
    heads, relations, tails = (facts[column].tolist() for column in facts)
    return list(zip(heads, relations, tails, strict=True))


def _collect_file(path: Path, columns: Columns, *, whole_graph: bool = True) -> Collection:
    if extension(path) in rdf.FORMATS:
        return rdf.collect_rdf(path)
    with open_table(path) as table:
        return _collect(table, columns, whole_graph=whole_graph)


def _collect(table: Table, columns: Columns, *, whole_graph: bool = True) -> Collection:
    layout = find_layout(table, columns)
    found = collect_table(table, layout)
    # A few queries or test triples are too unlike a graph to be judged by its shape.
    if whole_graph and layout.edges and layout.edges.by_position:
        check_order(table, found.facts())
        if not layout.body.header:
            check_first_row(table, found.facts())
    return found


def _merge(files: Sequence[Collection]) -> Facts:
    for file in files:
        if not (file.relations or file.nodes or file.names):
            raise file.complain(
                "there are no facts in it. Leave it out, or if it is another file's header, "
                "join the two.",
                None,
            )
    if not (relations := {relation for file in files for relation in file.relations}):
        raise KgstoreError(
            f"There are no facts in {', '.join(file.path for file in files)}, only nodes or names. "
            "Give the file of edges too, or if these are edges, name their columns with --columns."
        )
    if len(relations) > MAX_RELATIONS:
        raise KgstoreError(
            f"These files have {len(relations):,} relations and the limit is {MAX_RELATIONS:,}. "
            "Keep fewer."
        )
    frames = [file.facts() for file in files]
    frame = pd.concat(frames, ignore_index=True)
    repeated = frame.duplicated().to_numpy()
    by_file = np.split(repeated, np.cumsum([len(part) for part in frames])[:-1])
    listed = any(file.nodes for file in files)
    entities = _distinct(frame[["head", "tail"]]) if listed else set()
    reports = tuple(
        _report(file, len(repeats), int(repeats.sum()), entities)
        for file, repeats in zip(files, by_file, strict=True)
    )
    facts = Facts(frame[~repeated].reset_index(drop=True), reports=reports)
    # What a list of nodes says outranks what an edge says in passing, and earlier outranks later.
    for file in sorted(files, key=lambda file: not file.nodes)[::-1]:
        facts.names.update(file.names)
        facts.relation_names.update(file.relation_names)
        facts.labels.update(file.labels)
    return facts


def _report(file: Collection, read: int, duplicates: int, entities: set[str]) -> FileReport:
    file.skipped["node in no fact"] = len(file.nodes.keys() - entities)
    file.skipped["repeated node"] = file.nodes.total() - len(file.nodes)
    return FileReport(file.path, file.format, file.columns, read, duplicates, dict(+file.skipped))


def _read_names(path: Path, named: pd.DataFrame) -> dict[str, str]:
    if extension(path) in rdf.FORMATS:
        found = rdf.collect_rdf(path)
    else:
        with open_table(path) as table:
            found = collect_table(table, find_names_layout(table))
    if found.names.keys().isdisjoint(_distinct(named)):
        log.warning("%s names nothing in these facts. Is its first column the id?", path)
    if repeats := found.nodes.total() - len(found.nodes):
        log.warning("%s repeats an id in %d rows. The first name stands.", path, repeats)
    return found.names


def _distinct(frame: pd.DataFrame) -> set[str]:
    return {value for column in frame for value in frame[column].unique().tolist()}
