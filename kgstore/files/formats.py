"""Choosing a reader by a file's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

import pyarrow as pa

from kgstore.errors import KgstoreError
from kgstore.files.columnar import ParquetTable
from kgstore.files.delimited import TextTable
from kgstore.files.streams import extension, open_bytes
from kgstore.files.table import Table

PARQUET = (".parquet", ".pq")
# Read as text, some of these would split into three fields and pass for facts.
_UNREAD = {
    *(".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".jsonld", ".xml", ".graphml"),
    *(".gexf", ".rdf", ".owl", ".html", ".cypher", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"),
}


@contextmanager
def open_table(path: Path) -> Iterator[Table]:
    with open_bytes(path) as stream:
        if extension(path) in _UNREAD:
            raise KgstoreError(
                f"{path}: kgstore does not read {extension(path)} files. Unpack it, or export it "
                "as CSV, TSV, Parquet, N-Triples or Turtle."
            )
        if extension(path) not in PARQUET:
            yield TextTable(path, TextIOWrapper(stream, encoding="utf-8-sig", newline=""))
            return
        try:
            yield ParquetTable(path, stream)
        except pa.ArrowException as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise KgstoreError(f"{path}: unreadable Parquet ({cause}). Write it again.") from None
