"""Frames as the bytes of a table, a batch at a time."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pandas.api.types import infer_dtype, is_float_dtype

from kgstore.atomic import replacing
from kgstore.files.frames import cell_text
from kgstore.files.spreadsheet import guard
from kgstore.files.streams import extension
from kgstore.files.table import TEXT
from kgstore.plain import json_rows

_CELLS_AT_ONCE = 1_000_000


def write_table(path: Path, batches: Iterable[pd.DataFrame], *, for_excel: bool = False) -> None:
    """There must be a batch, and all must have the columns of the first."""
    first = next(batches := iter(batches))
    frames, format = chain([first], batches), extension(path)
    with creating(path) as stream:
        if format == ".json":
            stream.writelines(text.encode() for text in json_list(frames))
        elif format == ".parquet":
            # pandas cannot read back what it notes about a column of lists.
            schema = pa.Schema.from_pandas(first, preserve_index=False).remove_metadata()
            with pq.ParquetWriter(stream, schema) as file:
                for frame in frames:
                    file.write_table(pa.Table.from_pandas(frame, schema, preserve_index=False))
        else:
            separator, titles = (
                "," if format == ".csv" else "\t",
                pd.Series(first.columns, dtype=TEXT),
            )
            header = _fields(pa.chunked_array([guard(titles).tolist()]), separator).to_pylist()
            # Without a byte-order mark, Excel reads a CSV in the machine's legacy encoding.
            stream.write(
                f"{separator.join(header)}\n".encode("utf-8-sig" if for_excel else "utf-8")
            )
            stream.writelines(
                text.encode() for frame in frames for text in _lines(frame, separator)
            )


def json_list(batches: Iterable[pd.DataFrame]) -> Iterator[str]:
    return json_rows(row for frame in batches for row in _records(frame))


def as_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Every column as text, but for those of fractions."""

    def texts(cells: "pd.Series[str]") -> "pd.Series[str]":
        if is_float_dtype(cells):
            return cells
        is_text = infer_dtype(cells) == "string"
        return (cells if is_text else cells.astype(object).map(cell_text)).astype(TEXT).fillna("")

    return frame.apply(texts) if len(frame) else frame


def unmixed(frame: pd.DataFrame) -> pd.DataFrame:
    """A column of Parquet has one type, so one that has several becomes text."""
    mixed = [n for n, own in frame.items() if own.dtype == object and "mixed" in infer_dtype(own)]
    return frame.assign(**{str(name): as_cells(frame[[name]])[name] for name in mixed})


def _records(frame: pd.DataFrame) -> Iterator[dict[str, object]]:
    names = list(frame.columns)
    columns = [
        [None if own is pd.NA or own is pd.NaT else own for own in cells.tolist()]
        for _, cells in frame.items()
    ]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def _lines(frame: pd.DataFrame, separator: str) -> Iterator[str]:
    step = max(_CELLS_AT_ONCE // frame.shape[1], 1)
    for start in range(0, len(frame), step):
        table = pa.Table.from_pandas(frame.iloc[start : start + step], preserve_index=False)
        fields = [_fields(column, separator) for column in table.columns]
        lines = pc.binary_join_element_wise(*fields, separator, null_handling="replace")
        yield "\n".join(lines.to_pylist()) + "\n"


def _fields(column: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        return text
    if separator == "\t":
        return pc.replace_substring_regex(text, r"[\t\r\n]", " ")
    enclosed = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]|^#'), enclosed, text)


@contextmanager
def creating(path: Path) -> Iterator[BufferedIOBase]:
    with replacing(path) as partial, partial.open("wb") as stream:
        if path.suffix.lower() != ".gz":
            yield stream
            return
        with gzip.GzipFile(path.stem, "wb", compresslevel=6, fileobj=stream, mtime=0) as zipped:
            yield zipped
