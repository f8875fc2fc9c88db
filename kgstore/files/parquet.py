"""Parquet files, and partitioned folders of them, as rows of text."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgstore.errors import KgstoreError
from kgstore.files.frames import as_text, top_rows
from kgstore.files.streams import extension, open_bytes
from kgstore.files.table import SAMPLE_ROWS, Body, Table
from kgstore.files.vocabulary import Header
from kgstore.limits import MAX_IDENTIFIER_BYTES, require_memory

EXTENSIONS = (".parquet", ".pq")

_BATCH_ROWS = 32_768
_SAMPLED_BYTES = 64_000_000  # of one column in the first row group: an unwanted one may be huge
_COPIES_IN_MEMORY = 5
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class ParquetTable(Table):
    """A folder named `relation=knows` gives that column to each file in it."""

    has_header = is_typed = True

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), "Parquet", "row")
        self._parts = []
        for part in _parts_of(path) if path.is_dir() else [path]:
            if not part.is_file() or part.stat().st_size:
                with _opened(part) as file:
                    self._parts += [part] * (file.metadata.num_rows > 0)
        self.is_empty = not self._parts
        for part in self._parts[:1]:
            with _opened(part) as file:
                own = file.schema_arrow.names
                whole = len(own) == 3 and not (
                    path.is_dir() or Header(own).ends()
                )  # as under `seed=0`
                self._names = [*dict.fromkeys([*own, *({} if whole else _partition(part))])]
                sizes = _sizes(file, 0)
                small = [name for name, (size, _) in sizes.items() if size <= _SAMPLED_BYTES]
                sample = _frame(next(file.iter_batches(SAMPLE_ROWS, columns=small)), cut=True)
                self.top = top_rows(_with_partition(sample, part).reindex(columns=self._names))

    def batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[pd.DataFrame]:
        return (text for text, _ in self._batches(columns, ids, columns))

    def whole_batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        return self._batches(columns, ids, range(len(self._names)))

    def _batches(
        self, columns: Sequence[int], ids: Collection[int], read: Sequence[int]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        (texts, names), start = ([self._names[at] for at in own] for own in (columns, read)), 0
        for part in self._parts:
            with _opened(part) as file:
                stored = [name for name in names if name in file.schema_arrow.names]
                if lacking := [name for name in names if name not in (*stored, *_partition(part))]:
                    raise KgstoreError(f"{part} lacks the column {lacking[0]!r}. Leave it out.")
                # The footer gives each column's size, so a huge value is refused unread.
                for group in range(file.num_row_groups):
                    for name, (size, count) in _sizes(file, group).items():
                        if name in texts:
                            self._refuse_size(name, size // count // 4)  # pages add statistics
                for batch in file.iter_batches(_BATCH_ROWS, columns=stored, use_threads=False):
                    for name, values in zip(batch.schema.names, batch.columns, strict=True):
                        if name in texts and pa.types.is_dictionary(values.type):
                            lengths = pc.binary_length(values.dictionary)
                            self._refuse_size(name, pc.max(lengths).as_py() or 0)
                    rows = _with_partition(_frame(batch), part)[names]
                    yield as_text(self, rows[texts], columns, ids, start), rows
                    start += len(rows)

    def values(self, column: int) -> Sequence[object]:
        name, found = self._names[column], list[object]()
        for part in self._parts:
            with _opened(part) as file:
                if name in file.schema_arrow.names:
                    needed = sum(
                        own.total_byte_size
                        for own in map(file.metadata.row_group, range(file.num_row_groups))
                    )
                    require_memory(
                        f"Reading {part}", _COPIES_IN_MEMORY * needed, "Load less of it."
                    )
                    found += file.read([name])[0].to_pylist()
                else:
                    found += [_partition(part).get(name)] * file.metadata.num_rows
        return found

    def _refuse_size(self, name: str, size: int) -> None:
        if size > MAX_IDENTIFIER_BYTES:
            raise self.error(
                f"column {name!r} holds a value longer than the limit of "
                f"{MAX_IDENTIFIER_BYTES:,} bytes. Shorten it."
            )


def _parts_of(folder: Path) -> list[Path]:
    """Spark's `_SUCCESS` and checksums are no parts, and Hive's parts have no extension."""
    if (folder / "_delta_log").exists():
        raise KgstoreError(
            f"{folder} is a Delta table, which keeps deleted rows. Export it as Parquet."
        )
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    found = sorted(folder / own for own in paths if all(name[0] not in "._" for name in own.parts))
    if not found or any(extension(path) not in ("", *EXTENSIONS) for path in found):
        raise KgstoreError(
            f"{folder} is a folder, and not one of Parquet files. Name the files in it."
        )
    return found


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with open_bytes(path) as stream:
        try:
            # As dictionaries, a long value that is repeated is measured before it is copied.
            flat = [own.path for own in pq.ParquetFile(stream).schema if own.path == own.name]
            yield pq.ParquetFile(stream, read_dictionary=flat)
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            cause = (str(error).splitlines() or [""])[0].rstrip(".")
            raise KgstoreError(f"{path}: unreadable Parquet ({cause!r}). Write it again.") from None


def _sizes(file: pq.ParquetFile, number: int) -> dict[str, tuple[int, int]]:
    """The bytes and values of each column in a row group."""
    group = file.metadata.row_group(number)
    chunks = [group.column(at) for at in range(group.num_columns)]
    return {c.path_in_schema: (c.total_uncompressed_size, c.num_values or 1) for c in chunks}


def _partition(path: Path) -> dict[str, str]:
    folders = takewhile(lambda name: "=" in name[1:], reversed(path.absolute().parent.parts))
    pairs = [map(unquote, name.split("=", 1)) for name in folders][::-1]
    return {key: "" if value == _NO_VALUE else value for key, value in pairs}


def _with_partition(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    return frame.assign(**{k: v for k, v in _partition(path).items() if k not in frame})


def _frame(batch: pa.RecordBatch, *, cut: bool = False) -> pd.DataFrame:
    columns = {}
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_dictionary(values.type):
            texts = values.dictionary
            if cut:
                is_text = texts.type in (pa.string(), pa.large_string())
                texts = (pc.utf8_slice_codeunits if is_text else pc.binary_slice)(texts, 0, 200)
            values = texts.take(values.indices)
        columns[name] = pd.Series(pd.arrays.ArrowExtensionArray(values))
    return pd.DataFrame(columns, index=pd.RangeIndex(batch.num_rows))
