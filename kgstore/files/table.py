"""What text files, Parquet files and frames have in common: rows of text."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.files.vocabulary import Header

TEXT = pd.StringDtype("pyarrow")
SAMPLE_ROWS = 500
BATCH_ROWS = 100_000


class Row(NamedTuple):
    number: int  # as the user would count it, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Body:
    """The rows under a header, or all of them where there is none."""

    header: Header | None
    sample: Sequence[Row]  # the first of them
    after: int = 0  # the header's line

    def values(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.sample if column < len(cells)]

    @property
    def width(self) -> int:
        if self.header:
            return len(self.header.cells)
        return usual([len(cells) for _, cells in self.sample])

    @property
    def used_width(self) -> int:
        """The width without the empty columns that a spreadsheet leaves on the right."""
        rows = [self.header.cells] if self.header else [row.cells for row in self.sample]
        ends = [max((at + 1 for at, cell in enumerate(row) if cell), default=0) for row in rows]
        return usual(ends)

    def title(self, column: int) -> str:
        return (self.header.cells[column] if self.header else "") or f"column {column + 1}"


class Table(ABC):
    """A source of rows. `top` holds the first few that are not blank, header included."""

    top: list[Row]
    has_header = False  # for certain, as its first row

    def __init__(self, name: str, format: str, unit: str) -> None:
        self.name, self.format, self.unit = name, format, unit
        self.skipped: Counter[str] = Counter()

    @abstractmethod
    def batches(self, body: Body, columns: Sequence[int]) -> Iterator[pd.DataFrame]:
        """These columns as text, labelled by position and indexed by row number. Call it once."""

    def error(self, message: str, number: object = None) -> KgstoreError:
        place = self.name if number is None else f"{self.name}, {self.unit} {number}"
        return KgstoreError(f"{place}: {message}")


def usual(widths: Sequence[int]) -> int:
    """The commonest width. Three wins a tie, so that of two rows the broken one is blamed."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width == 3), default=0)


def quoted(cells: Sequence[str]) -> str:
    """Cells as a message shows them: short, and with control characters escaped."""
    shown = [repr(cell if len(cell) <= 40 else cell[:40] + "…") for cell in cells[:8]]
    return ", ".join(shown) + (", …" if len(cells) > 8 else "")
