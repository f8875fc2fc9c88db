"""Frames and arrays as rows of text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pandas.api import types

from kgstore.files.table import BATCH_ROWS, SAMPLE_ROWS, TEXT, Body, Row, Table

_LARGEST_EXACT_FLOAT = 2**53
_UUID_BYTES = 16


class FrameTable(Table):
    has_header = is_typed = True

    def __init__(self, frame: pd.DataFrame, name: str = "The frame", format: str = "frame") -> None:
        super().__init__(name, format, "row")
        self._frame = frame
        self.top = top_rows(frame.head(SAMPLE_ROWS))

    def batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[pd.DataFrame]:
        return (text for text, _ in self.whole_batches(body, columns, ids))

    def whole_batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        for start in range(0, len(self._frame), BATCH_ROWS):
            part = self._frame.iloc[start : start + BATCH_ROWS]
            yield as_text(self, part.iloc[:, list(columns)], columns, ids, start), part

    def values(self, column: int) -> Sequence[object]:
        return self._frame.iloc[:, column].tolist()


def top_rows(sample: pd.DataFrame) -> list[Row]:
    rows: list[Iterable[object]] = [sample.columns, *sample.itertuples(index=False)]
    return [Row(at, [cell_text(cell) for cell in row]) for at, row in enumerate(rows)]


def as_text(
    table: Table, part: pd.DataFrame, columns: Sequence[int], ids: Collection[int], start: int
) -> pd.DataFrame:
    part, text = part.set_axis(pd.RangeIndex(start + 1, start + 1 + len(part))), {}
    for column, (name, values) in zip(columns, part.items(), strict=True):
        plain = types.is_integer_dtype(values) or types.infer_dtype(values) == "string"
        if not plain and column in ids:
            _require_exact(table, name, values.dropna())
        text[column] = (
            (values if plain else values.astype(object).map(cell_text)).astype(TEXT).fillna("")
        )
    return pd.DataFrame(text)


def _require_exact(table: Table, name: object, values: "pd.Series[Any]") -> None:
    for number, value in values.items():
        if types.is_list_like(value):
            raise table.error(f"column {name!r} holds lists. Give each item a row of its own.")
        if isinstance(value, float | np.floating) and not _is_whole(value):
            raise table.error(
                f"column {name!r} holds the number {value}, which cannot be an exact "
                "identifier. Store it as text, or choose other columns with --columns.",
                number,
            )


def _is_whole(number: float | np.floating) -> bool:
    return bool(abs(float(number)) < _LARGEST_EXACT_FLOAT and number % 1 == 0)


def cell_text(value: object) -> str:
    """Whole numbers become floats beside a gap, and old writers store text as bytes."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        if not text.isprintable():
            return str(UUID(bytes=value)) if len(value) == _UUID_BYTES else value.hex()
        return text
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(cell_text, value))
    if isinstance(value, float | np.floating) and _is_whole(value):
        return str(int(value))
    return "" if types.is_scalar(value) and pd.isna(value) else str(value)
