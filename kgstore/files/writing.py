"""Writing facts, candidates and embeddings, each file whole or not at all."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files.rdf import write_ntriples
from kgstore.files.sinks import as_cells, creating, unmixed, write_table
from kgstore.files.spreadsheet import GUARD_COLUMN, guard, inert
from kgstore.files.streams import extension
from kgstore.files.table import TEXT, quoted
from kgstore.files.values import typed_column
from kgstore.graph import Graph
from kgstore.properties import Point, Value, as_text, escaped

TEXT_FORMATS = (".tsv", ".csv")
TABLE_FORMATS = (*TEXT_FORMATS, ".parquet")
FACT_FORMATS = (*TABLE_FORMATS, ".nt")
ROW_FORMATS = (*TABLE_FORMATS, ".json")


def check_target(path: Path, formats: Sequence[str]) -> str:
    """The format that a file's name asks for, if it is one of these and the file can be made."""
    if extension(path) not in formats:
        raise KgstoreError(f"Cannot write {path}. End its name with {' or '.join(formats)}.")
    if path.is_dir() or not path.parent.is_dir():
        fault = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise KgstoreError(f"Cannot write {path}: {fault}. Choose another path.")
    return extension(path)


def write_facts(path: Path, graph: Graph, *, with_names: bool = False) -> None:
    """Write facts so that `read_facts` gives the same ones, or refuse the format."""
    format = check_target(path, FACT_FORMATS)
    if format == ".nt":
        with creating(path) as stream:
            write_ntriples(stream, graph)
        return
    _refuse_lossy(format, [*graph.entities, *graph.relations])
    ids = (graph.entities, graph.relations, graph.entities)
    names = (graph.names, graph.relation_names, graph.names)
    frame = pd.DataFrame()
    for column, vocabulary, numbers in zip(COLUMNS, ids, graph.triples.T, strict=True):
        frame[column] = pd.array(list(vocabulary), dtype=TEXT).take(numbers)
    if format == ".tsv" and (hashed := frame["head"].str.match("##? ")).any():
        raise KgstoreError(
            f"{quoted([frame['head'][hashed].iloc[0]])} would read as a comment. Use .csv."
        )
    if format != ".parquet" and (frame == COLUMNS).all(axis=1).any():
        raise KgstoreError(f"The fact {quoted(COLUMNS)} would read as a header. Use .parquet.")
    for column, known in zip(COLUMNS, names, strict=True) if with_names else ():
        frame[f"{column}_name"] = _looked_up(frame[column], known)
    if format == ".csv" and not (guarded := frame.apply(guard)).equals(frame):
        frame = guarded.assign(**{GUARD_COLUMN: "'"})
    write_table(path, [frame])


def write_nodes(path: Path, graph: Graph) -> None:
    """Write each entity with its name, kind and properties, as `--nodes` reads them."""
    format = check_target(path, TABLE_FORMATS)
    _refuse_lossy(format, graph.entities)
    ids, own = (
        pd.Series(list(graph.entities), dtype=TEXT),
        [graph.properties.get(e, {}) for e in graph.entities],
    )
    columns = {
        "id": ids,
        "name": _looked_up(ids, graph.names),
        "kind": _looked_up(ids, graph.labels),
    }
    for name in dict.fromkeys(name for values in own for name in values):
        given = [values.get(name) for values in own]
        cells, title = _property_column(given, format), escaped(name)
        is_text = format != ".parquet" and all(isinstance(value, str | None) for value in given)
        retyped = is_text and typed_column(title, cells.tolist()) != (title, given)
        columns[title + ":string" * retyped] = cells
    frame = pd.DataFrame(columns)
    if format == ".tsv" and any(frame[name].str.contains(r"[\t\r\n]").any() for name in frame):
        raise KgstoreError("A property holds a tab or a line break. Use .csv or .parquet.")
    if format == ".csv":
        texts = inert(frame, format)
        frame = frame if texts.equals(frame) else texts.assign(**{GUARD_COLUMN: "'"})
    write_table(path, [frame])


def _property_column(values: Sequence[Value | None], format: str) -> "pd.Series[Any]":
    """Parquet keeps the type, if the values share one."""
    given = [own for own in values if own is not None]
    kinds = {(type(own), type(own[0] if isinstance(own, list) else own)) for own in given}
    zones = {getattr(own, "tzinfo", None) is None for own in given}
    if format == ".parquet" and len(kinds) == len(zones) == 1:
        places = Point in kinds.pop()
        plain = [json.loads(as_text(own)) if places and own else own for own in values]
        with suppress(pa.ArrowException):
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(plain)))
    texts = pd.Series([None if own is None else as_text(own) for own in values], dtype=TEXT)
    return texts if format == ".parquet" else texts.fillna("")


def write_for_review(path: Path, frame: pd.DataFrame) -> None:
    """Write a table to review in a spreadsheet, which `read_review` reads back."""
    format = check_target(path, TABLE_FORMATS)
    write_table(
        path,
        [frame if format == ".parquet" else inert(frame, format, ids=True)],
        for_excel=format == ".csv",
    )


def write_rows(path: Path, batches: Iterable[pd.DataFrame], *, guarded: bool) -> None:
    """Write rows as they come. `guarded` says whether any of them `needs_guard`."""
    format = check_target(path, ROW_FORMATS)
    if format in TEXT_FORMATS:
        batches = (
            inert(as_cells(frame), format) if guarded else as_cells(frame) for frame in batches
        )
        batches = (frame.assign(**{GUARD_COLUMN: "'"}) if guarded else frame for frame in batches)
    elif format == ".parquet":
        batches = map(unmixed, batches)
    write_table(path, batches, for_excel=format == ".csv")


def needs_guard(frame: pd.DataFrame, format: str) -> bool:
    return not inert(cells := as_cells(frame), format).equals(cells)


def write_embeddings(path: Path, entities: Sequence[str], vectors: NDArray[np.float32]) -> None:
    """Write a row for each entity: its id, then a column for each dimension."""
    format = check_target(path, TABLE_FORMATS)
    _refuse_lossy(format, entities)
    frame = pd.DataFrame(vectors, columns=[f"d{at}" for at in range(vectors.shape[1])], copy=False)
    ids = pd.Series(list(entities), dtype=TEXT)
    frame.insert(0, "entity", guard(ids) if format == ".csv" else ids)
    write_table(path, [frame])


def _looked_up(ids: "pd.Series[str]", names: Mapping[str, str]) -> "pd.Series[str]":
    return ids.map(names).astype(TEXT).fillna("")


def _refuse_lossy(format: str, identifiers: Sequence[str]) -> None:
    """Readers trim a text file's fields, and take its line breaks and tabs as structure."""
    if format == ".parquet":
        return
    structure = re.compile(r"[\r\n\t]" if format == ".tsv" else r"[\r\n]")
    for text in identifiers:
        if structure.search(text) or text != text.strip().removeprefix("\ufeff"):
            raise KgstoreError(
                f"The white space in {quoted([text])} would not survive in {format}. Use .parquet."
            )
