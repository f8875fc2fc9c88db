"""What text files, Parquet files and frames have in common: rows of text."""

import re
import shlex
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.files.vocabulary import Header, word

TEXT = pd.StringDtype("pyarrow")
NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d+)?")
SAMPLE_ROWS = 500
BATCH_ROWS = 100_000
_ROWS_SHOWN = 3


class Row(NamedTuple):
    number: int  # as the user would count it, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Body:
    """The rows under a header, or all of them where there is none."""

    header: Header
    sample: Sequence[Row]  # the first of them
    after: int = 0  # the header's line
    ragged: bool = False  # the user chose columns by position, so rows may differ in length
    by_name: bool = False  # the user named the columns, so a later header may move them

    def values(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.sample if column < len(cells)]

    def holds(self, pattern: re.Pattern[str], column: int) -> bool:
        """Whether every value in the sample fits."""
        values = self.values(column)
        return bool(values) and all(pattern.fullmatch(value[:100]) for value in values)

    def rows(self, *columns: int) -> list[list[str]]:
        """The sample, as these columns or all would give it."""
        rows = (cells for _, cells in self.sample if len(cells) > max(columns, default=0))
        return [[cells[at] for at in columns] or cells for cells in rows]

    @cached_property
    def width(self) -> int:
        return len(self.header.cells) or usual([len(cells) for _, cells in self.sample])

    @cached_property
    def used_width(self) -> int:
        """The width without the empty columns that a spreadsheet leaves on the right."""
        rows = [self.header.cells] if self.header else [row.cells for row in self.sample]
        ends = [max((at + 1 for at, cell in enumerate(row) if cell), default=0) for row in rows]
        return usual(ends)

    def title(self, column: int) -> str:
        return (self.header.cells[column] if self.header else "") or f"column {column + 1}"

    def find(self, name: str) -> list[int]:
        """The columns that a user may mean by a name, or by a position from 1."""
        if name.isdecimal():
            return [int(name) - 1] if len(name) < 9 and 0 < int(name) <= self.width else []
        exact = [at for at, cell in enumerate(self.header.cells) if cell == name]
        return exact or self.header.named(word(name))


class Table(ABC):
    """A source of rows. `top` holds the first few that are not blank, header included."""

    top: list[Row]
    comments: Sequence[Row] = ()  # among those. One may be the header
    has_header = False  # for certain, as its first row
    has_semicolons = False  # between its fields, as where numbers have a decimal comma
    is_typed = False  # its cells are not all text, and `values` gives them as they are

    def __init__(self, name: str, format: str, unit: str) -> None:
        self.name, self.format, self.unit = name, format, unit
        self.skipped: Counter[str] = Counter()

    @abstractmethod
    def batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[pd.DataFrame]:
        """These columns as text, labelled by position and indexed by row number. Call it once.

        Those that hold `ids` must come out exactly.
        """

    def whole_batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """In place of `batches`: each of those, and beside it every column as it is stored."""
        for batch in self.batches(body, range(body.width), ids):
            yield batch[list(columns)], batch

    def values(self, column: int) -> Sequence[object]:
        raise NotImplementedError

    def says(self, pattern: str) -> bool:
        """Whether a comment at the top starts so."""
        comments = (" ".join(row.cells).lstrip("#% ") for row in self.comments)
        return any(re.match(pattern, comment) for comment in comments)

    def error(self, message: str, number: object = None) -> KgstoreError:
        place = self.name if number is None else f"{self.name}, {self.unit} {number}"
        return KgstoreError(f"{place}: {message}")

    def ask(
        self, doubt: str, rows: Iterable[Sequence[str]], answers: Mapping[str, str]
    ) -> KgstoreError:
        return self.error(question(doubt, rows, answers))


def question(doubt: str, rows: Iterable[Sequence[str]], answers: Mapping[str, str]) -> str:
    """A doubt, the first rows as they would be read, and each option that settles it, with when."""
    shown = ", ".join(f"({quoted(row)})" for row in islice(rows, _ROWS_SHOWN))
    choices = ", or ".join(f"{given} {when}" for given, when in answers.items())
    return f"{doubt}.{f' The first rows read as {shown}.' if shown else ''} Add {choices}."


def option(name: str, value: object) -> str:
    return f"--{name} {shlex.quote(str(value)[:200])}"


def usual(widths: Sequence[int]) -> int:
    """The commonest width. Three wins a tie, so that of two rows the broken one is blamed."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width == 3), default=0)


def quoted(cells: Sequence[str]) -> str:
    """Cells as a message shows them: short, and with control characters escaped."""
    shown = [repr(cell if len(cell) <= 40 else cell[:40] + "…") for cell in cells[:8]]
    return ", ".join(shown) + (", …" if len(cells) > 8 else "")
