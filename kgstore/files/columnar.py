"""Parquet files and pandas frames as rows of text."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgstore.files.table import BATCH_ROWS, SAMPLE_ROWS, TEXT, Body, Row, Table
from kgstore.limits import MAX_IDENTIFIER_BYTES

_PARQUET_BATCH_ROWS = 32_768
_LARGEST_EXACT_FLOAT = 2**53


class FrameTable(Table):
    has_header = True

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__("The frame", "frame", "row")
        self._frame = frame
        sample = frame.head(SAMPLE_ROWS).itertuples(index=False)
        rows: list[Iterable[object]] = [frame.columns, *sample]
        self.top = [Row(at, [str(cell) for cell in row]) for at, row in enumerate(rows)]

    def batches(self, body: Body, columns: Sequence[int]) -> Iterator[pd.DataFrame]:
        for start in range(0, len(self._frame), BATCH_ROWS):
            part = self._frame.iloc[start : start + BATCH_ROWS, list(columns)]
            yield _as_text(self, part, columns, start)


class ParquetTable(Table):
    has_header = True

    def __init__(self, path: Path, stream: object) -> None:
        super().__init__(str(path), "Parquet", "row")
        self._stream = stream
        self._file = pq.ParquetFile(stream)
        self._names = self._file.schema_arrow.names
        self.top = [Row(0, self._names)]  # no sample: a column that is not wanted may be huge

    def batches(self, body: Body, columns: Sequence[int]) -> Iterator[pd.DataFrame]:
        names = [self._names[column] for column in columns]
        self._refuse_huge_values(names)
        flat = [name for name in names if name in self._file.schema.names]
        # As dictionaries, a long value that is repeated is measured before it is copied.
        file = pq.ParquetFile(self._stream, read_dictionary=flat)
        start = 0
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, columns=names, use_threads=False):
            for name in names:
                if pa.types.is_dictionary(batch[name].type):
                    values = batch[name].dictionary.cast(pa.large_string())
                    lengths = pc.binary_length(values)
                    self._refuse_size(name, pc.max(lengths).as_py() or 0)
            part = pd.DataFrame({name: _plain(batch[name]) for name in names})
            yield _as_text(self, part, columns, start)
            start += len(part)

    def _refuse_huge_values(self, names: Sequence[str]) -> None:
        """The footer gives each column's size, so a huge value is refused without unpacking it."""
        for number in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(number)
            for chunk in map(group.column, range(group.num_columns)):
                if chunk.path_in_schema in names:
                    mean = chunk.total_uncompressed_size // max(chunk.num_values, 1)
                    self._refuse_size(chunk.path_in_schema, mean // 4)  # pages add statistics

    def _refuse_size(self, name: str, size: int) -> None:
        if size > MAX_IDENTIFIER_BYTES:
            raise self.error(
                f"column {name!r} holds a value longer than the limit of "
                f"{MAX_IDENTIFIER_BYTES:,} bytes. Shorten it."
            )


def _plain(values: pa.Array) -> "pd.Series[str]":
    if pa.types.is_dictionary(values.type):
        values = values.cast(pa.large_string())
    return pd.Series(pd.arrays.ArrowExtensionArray(values))


def _as_text(table: Table, part: pd.DataFrame, columns: Sequence[int], start: int) -> pd.DataFrame:
    part = part.set_axis(pd.RangeIndex(start + 1, start + 1 + len(part)))
    text = {}
    for column, (name, values) in zip(columns, part.items(), strict=True):
        if any(map(pd.api.types.is_list_like, values.dropna().head(SAMPLE_ROWS))):
            raise table.error(f"column {name!r} holds lists. Give each item a row of its own.")
        if pd.api.types.is_float_dtype(values):  # whole numbers become floats beside a gap
            numbers = values.dropna().astype(float)
            inexact = numbers[(numbers % 1 != 0) | (numbers.abs() >= _LARGEST_EXACT_FLOAT)]
            if len(inexact):
                raise table.error(
                    f"column {name!r} holds the number {inexact.iloc[0]}, which cannot be an exact "
                    "identifier. Store it as text, or choose other columns with --columns.",
                    inexact.index[0],
                )
            values = values.astype("Int64")
        text[column] = values.astype(TEXT).fillna("")
    return pd.DataFrame(text)
