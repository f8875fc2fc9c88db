"""Choosing a reader by a file's name."""

import re
from collections.abc import Iterator
from io import TextIOWrapper
from os import PathLike
from pathlib import Path

import pandas as pd
from pyoxigraph import RdfFormat

from kgstore.errors import KgstoreError
from kgstore.facts import Network
from kgstore.files import graphs, parquet, workbooks
from kgstore.files.delimited import TextTable
from kgstore.files.frames import FrameTable
from kgstore.files.options import ReadOptions
from kgstore.files.streams import extension, open_bytes
from kgstore.files.table import Table

File = str | PathLike[str]
Source = File | pd.DataFrame | Network

_RDF = {
    ".nt": RdfFormat.N_TRIPLES,
    ".ttl": RdfFormat.TURTLE,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".n3": RdfFormat.N3,
    **dict.fromkeys((".jsonld", ".json"), RdfFormat.JSON_LD),
    **dict.fromkeys((".rdf", ".rdfs", ".owl", ".xml"), RdfFormat.RDF_XML),
}
_JSON_LINES = (".json", ".jsonl", ".ndjson")
# Read as text, some of these would split into three fields and pass for facts.
_UNREAD = {
    *(".gexf", ".gml", ".html", ".cypher", ".pkl", ".npy", ".npz"),
    *(".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"),
}


def rdf_format(source: Source) -> RdfFormat | None:
    """`.xml` may also be GraphML and `.json` lines, so there the start of the file decides."""
    suffix = extension(Path(source)) if isinstance(source, str | PathLike) else ""
    if isinstance(source, str | PathLike) and suffix in (".xml", ".json"):
        with open_bytes(Path(source)) as stream:
            start = stream.read(1 << 16)
        if (
            b"<graphml" in start
            if suffix == ".xml"
            else not re.search(rb'"@(context|id|graph)"', start)
        ):
            return None
    return _RDF.get(suffix)


def open_tables(source: Source, options: ReadOptions) -> Iterator[Table]:
    """The tables in anything but RDF. Read each before asking for the next."""
    if isinstance(source, pd.DataFrame):
        yield FrameTable(source)
    elif not isinstance(source, str | PathLike):
        yield from graphs.network_tables(source)
    elif (suffix := extension(path := Path(source))) in parquet.EXTENSIONS or path.is_dir():
        table = parquet.ParquetTable(path)
        yield from [] if table.is_empty else [table]
    elif suffix in workbooks.EXTENSIONS:
        yield from workbooks.workbook_tables(path, options.sheets)
    elif suffix in (".graphml", ".xml"):
        yield from graphs.graphml_tables(path)
    elif suffix in _JSON_LINES:
        yield from graphs.json_lines_tables(path)
    else:
        with open_bytes(path) as stream:
            if suffix in _UNREAD:
                raise KgstoreError(
                    f"{path}: kgstore does not read {suffix} files. Unpack it, or export it "
                    "as CSV, Parquet, GraphML or RDF."
                )
            text = TextIOWrapper(stream, encoding=options.encoding, newline="")
            yield TextTable(str(path), text, options)
