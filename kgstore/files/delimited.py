"""TSV and CSV files as rows of text."""

import codecs
import csv
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from kgstore.errors import KgstoreError
from kgstore.files.dialect import COMMENT, find_dialect, reason_to_skip
from kgstore.files.options import ReadOptions
from kgstore.files.table import BATCH_ROWS, SAMPLE_ROWS, TEXT, Body, Table, option, quoted
from kgstore.progress import log

MAX_ROW_CHARACTERS, MAX_NODE_CHARACTERS = 1_000_000, 16_000_000
MAX_COLUMNS = 20_000
_BLOCK_LINES = 32
_BATCH_CHARACTERS = 16_000_000

csv.field_size_limit(max(csv.field_size_limit(), MAX_NODE_CHARACTERS))


class TextTable(Table):
    """Reads its stream once, so a pipe will do, and never holds more than a batch of it."""

    def __init__(self, name: str, stream: TextIO, options: ReadOptions) -> None:
        super().__init__(name, "TSV", "line")
        self._characters = 0  # read so far
        self._row_start = 0  # the value of `_characters` when the current row began
        self._longest = MAX_NODE_CHARACTERS if options.long_rows else MAX_ROW_CHARACTERS
        lines, first = chain.from_iterable(self._read_lines(stream)), list[str]()
        for line in islice(lines, SAMPLE_ROWS):
            first.append(line)
            self._row_start = self._characters
            if self._characters > MAX_ROW_CHARACTERS:
                break
        self._lines = chain(first, lines)
        self._dialect = find_dialect(self, first, options)
        self.format = "TSV" if self._dialect.separator == "\t" else "CSV"
        self.has_semicolons = self._dialect.separator == ";"
        self.top, self.comments = (self._dialect.sample(first, kind) for kind in ("", "comment"))
        if not self.top:
            for _ in self._rows():  # says what is broken, if that is why there are no rows
                pass
            raise self.error("the file is empty. Give one with a fact in each row.")
        cells = (cell for row in self.top for cell in row.cells if cell)
        if not self._dialect.quoting and all(cell[0] == cell[-1] == '"' for cell in cells):
            log.warning("%s quotes every field. TSV has no quoting, so the quotes are kept.", name)
        if wide := [row for row in self.top if len(row.cells) > MAX_COLUMNS]:
            raise self.error(f"more than {MAX_COLUMNS:,} columns. Export fewer.", wide[0].number)

    def batches(
        self, body: Body, columns: Sequence[int], ids: Collection[int]
    ) -> Iterator[pd.DataFrame]:
        width, after = body.width, body.after
        pick = itemgetter(*columns, columns[0])  # one more, so that it always gives a tuple
        picked: list[str] = []
        numbers: list[int] = []
        names, full = (
            {*body.header.cells, ""} if body.header else (),
            self._characters + _BATCH_CHARACTERS,
        )
        starts = {"", COMMENT, "-", "=", "+", ":"}  # of a row that needs a closer look
        for number, cells in self._rows():
            first = cells[0].strip()
            if len(cells) != width or number <= after or first[:1] in starts or first in names:
                if number == after or self._is_skipped(body, number, cells):
                    continue
                if names and names == {*(own := [cell.strip() for cell in cells]), ""}:
                    pick = itemgetter(*self._moved(body, own, number, [*columns, columns[0]]))
                    continue
                cells = self._fitted(body, number, cells, max(ids) + 1)
            picked += pick(cells)
            numbers.append(number)
            if len(numbers) == BATCH_ROWS or self._characters > full:
                yield _batch(columns, picked, numbers)
                picked, numbers, full = [], [], self._characters + _BATCH_CHARACTERS
        yield _batch(columns, picked, numbers)

    def _is_skipped(self, body: Body, number: int, cells: list[str]) -> bool:
        reason = reason_to_skip(number, cells) or "above the header" * (number < body.after)
        if reason := reason or "comment" * (cells[0][:1] == "#" and len(cells) != body.width):
            self.skipped[reason] += 1
        return bool(reason)

    def _moved(self, body: Body, header: list[str], number: int, columns: list[int]) -> list[int]:
        """Where these columns are below a header that joining two files has left."""
        self.skipped["repeated header"] += 1
        if header[: body.used_width] == list(body.header.cells[: body.used_width]):
            return columns
        if not body.by_name:
            ends, relations = body.header.ends(), body.header.relations()
            parts = (ends[0][0], relations[0], ends[0][1]) if ends and relations else columns[:3]
            chosen = option("columns", ",".join(map(body.title, parts)))
            doubt = f"line {number} is a second header, in another order: {quoted(header)}"
            raise self.ask(doubt, body.rows(*parts), {chosen: "to follow each header"})
        titles = body.header.cells
        return [header.index(titles[at]) if titles[at] else at for at in columns]

    def _fitted(self, body: Body, number: int, cells: list[str], needed: int) -> list[str]:
        """A row of another length, padded. It may differ only by fields that are not read."""
        used, separator = max(body.used_width, needed), self._dialect.separator
        if len(cells) >= used and (len(cells) == body.width or not "".join(cells[used:]).strip()):
            return cells + [""] * (body.width - len(cells))
        # A separator inside a name, as in `Washington, DC`, would move the fields that follow it.
        in_name = separator == " " or len({cell[:1] == " " for cell in cells[1:]}) > 1
        could_be_read = len(cells) >= max(needed, 2) and not in_name and not body.header
        if could_be_read and body.ragged:
            self.skipped["further fields of a row"] += len(cells) > needed
            return cells + [""] * (body.width - len(cells))
        remedy = "Mend or remove the row."
        if len(cells) > used and self._dialect.quoting:
            remedy = f"Put quotes around a field that holds {separator!r}."
        if could_be_read:
            remedy += " Add --columns 1,2,3 if only the first three fields are the fact."
        raise self.error(
            f"expected {used} fields and found {len(cells)}: {quoted(cells)}. {remedy}", number
        )

    def _read_lines(self, stream: TextIO) -> Iterator[list[str]]:
        """A few at a time, or one at a time where one of them needs a closer look."""
        lines, done = iter(partial(stream.readline, self._longest + 1), ""), 0
        while True:
            block: list[str] = []
            try:
                block.extend(islice(lines, _BLOCK_LINES))
            except UnicodeError as error:
                read = getattr(error, "object", b"")[: getattr(error, "end", 0) + 1]
                wide = read.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                doubt = f"the text is not {stream.encoding.upper()}"
                number = done + len(block) + 1 + read.count(b"\n", 0, -1)
                raise self._undecodable(doubt, "utf-16" if wide else "cp1252", number) from None
            if not (text := "".join(block)):
                return
            fits = self._characters + len(text) - self._row_start <= self._longest
            if fits and "\0" not in text and "\ufeff" not in text:
                self._characters += len(text)
                yield block
            else:
                yield from ([self._checked(*own)] for own in enumerate(block, done + 1))
            done += len(block)

    def _checked(self, number: int, line: str) -> str:
        self._characters += len(line)
        if self._characters - self._row_start > self._longest:
            raise self.error(
                f"a row is longer than the limit of {self._longest:,} characters. "
                "Shorten it, or close the quote that was left open.",
                number,
            )
        if "\0" in line:
            raise self._undecodable("a null byte", "utf-16-le", number)
        return line.removeprefix("\ufeff")  # also left inside by joining files

    def _undecodable(self, doubt: str, likely: str, number: int) -> KgstoreError:
        return self.error(
            f"{doubt}. Add --encoding {likely} if Windows saved it so, or name its encoding.",
            number,
        )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, cells, last in self._dialect.split(self._lines):
                if last > number and _swallows_rows(cells, self._dialect.separator):
                    raise self.error(
                        f"a quote opens here and takes in the rows down to line {last}. "
                        'Write a quote that is part of a name as "", inside a quoted field.',
                        number,
                    )
                self._row_start = self._characters
                yield number, cells
                number = last
        except csv.Error as error:
            raise self.error(
                f"broken quoting ({error}). Enclose the whole field in quotes, and write a quote "
                'inside it as "".',
                number + 1,
            ) from None


def _batch(columns: Sequence[int], picked: list[str], numbers: list[int]) -> pd.DataFrame:
    texts = (
        pa.array(picked[at :: len(columns) + 1], pa.large_string()) for at in range(len(columns))
    )
    cells = {
        at: pd.Series(own, dtype=TEXT).str.strip() for at, own in zip(columns, texts, strict=True)
    }
    return pd.DataFrame(cells).set_axis(pd.Index(np.array(numbers, np.int64)))


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether two stray quotes, rows apart, were read as one field: its lines are whole rows."""
    lines = separator.join(cells).splitlines()
    return all(line.count(separator) == len(cells) - 1 > 0 for line in lines if line)
