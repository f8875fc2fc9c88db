"""TSV and CSV files as rows of text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import TextIOWrapper
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import pandas as pd

from kgstore.files.streams import extension
from kgstore.files.table import BATCH_ROWS, SAMPLE_ROWS, TEXT, Body, Row, Table, quoted, usual
from kgstore.files.vocabulary import Header
from kgstore.progress import log

MAX_ROW_CHARACTERS = 1_000_000
MAX_COLUMNS = 20_000
_BATCH_CHARACTERS = 16_000_000
_SEPARATORS = "\t,;|"
_INNER_TAB = re.compile(r"[^,;\s] *+\t")

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


class TextTable(Table):
    """Reads its stream once, so a pipe will do, and never holds more than a batch of it."""

    def __init__(self, path: Path, stream: TextIOWrapper) -> None:
        super().__init__(str(path), "TSV", "line")
        self._characters = 0  # read so far
        self._row_start = 0  # the value of `_characters` when the current row began
        lines = self._read_lines(stream)
        first: list[str] = []
        for line in islice(lines, SAMPLE_ROWS):
            first.append(line)
            self._row_start = self._characters
            if self._characters > MAX_ROW_CHARACTERS:
                break
        self._lines = chain(first, lines)
        self._separator = self._choose_separator(first, extension(path))
        self._quoting = self._separator not in "\t " or _has_quoted_header(first)
        self.format = "TSV" if self._separator == "\t" else "CSV"
        self.top = _sample(first, self._separator, self._quoting)
        if not self.top:
            for _ in self._rows():  # says what is broken, if that is why there are no rows
                self._row_start = self._characters
            raise self.error("the file is empty. Give one with a fact in each row.")
        if not self._quoting and all(_is_quoted(row.cells) for row in self.top):
            log.warning("%s quotes every field. TSV has no quoting, so the quotes are kept.", path)
        if wide := [row for row in self.top if len(row.cells) > MAX_COLUMNS]:
            raise self.error(f"more than {MAX_COLUMNS:,} columns. Export fewer.", wide[0].number)

    def batches(self, body: Body, columns: Sequence[int]) -> Iterator[pd.DataFrame]:
        width, used = body.width, max(body.used_width, max(columns) + 1)
        pick = itemgetter(*columns, columns[0])  # one more, so that it always gives a tuple
        picked: list[str] = []
        numbers: list[int] = []
        full = self._characters + _BATCH_CHARACTERS
        for number, cells in self._rows():
            self._row_start = self._characters
            if len(cells) != width or number <= body.after or not cells[0].strip() or used > width:
                if reason := _reason_to_skip(cells, above_header=number < body.after):
                    self.skipped[reason] += 1
                if reason or number == body.after:
                    continue
                if len(cells) < used or (len(cells) != width and "".join(cells[used:]).strip()):
                    raise self.error(self._wrong_width(cells, used), number)
            picked += pick(cells)
            numbers.append(number)
            if len(numbers) == BATCH_ROWS or self._characters > full:
                yield self._batch(body, columns, picked, numbers)
                picked, numbers, full = [], [], self._characters + _BATCH_CHARACTERS
        yield self._batch(body, columns, picked, numbers)

    def _batch(
        self, body: Body, columns: Sequence[int], picked: list[str], numbers: list[int]
    ) -> pd.DataFrame:
        stride = len(columns) + 1
        cells = {
            column: pd.Series(picked[at::stride], dtype=TEXT).str.strip()
            for at, column in enumerate(columns)
        }
        batch = pd.DataFrame(cells).set_axis(pd.Index(numbers, dtype="int64"))
        if body.header:  # files joined end to end repeat it
            repeats = (batch == [body.header.cells[column] for column in columns]).all(axis=1)
            self.skipped["repeated header"] += int(repeats.sum())
            batch = batch[~repeats]
        return batch

    def _read_lines(self, stream: TextIOWrapper) -> Iterator[str]:
        number = 1
        try:
            while line := stream.readline(MAX_ROW_CHARACTERS + 1):
                self._characters += len(line)
                if self._characters - self._row_start > MAX_ROW_CHARACTERS:
                    raise self.error(
                        f"a row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. "
                        "Shorten it, or close the quote that was left open.",
                        number,
                    )
                if "\0" in line:
                    raise self.error("a null byte, so this is not text. Save it as UTF-8.", number)
                yield line.removeprefix("\ufeff")  # left inside by joining files
                number += 1
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            message = 'the text is not UTF-8. Save it as UTF-8 ("CSV UTF-8" in Excel).'
            raise self.error(message, number) from None

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, cells, last in _split(self._lines, self._separator, self._quoting):
                if last > number and _swallows_rows(cells, self._separator):
                    raise self.error(
                        f"a quote opens here and takes in the rows down to line {last}. "
                        'Write a quote that is part of a name as "", inside a quoted field.',
                        number,
                    )
                yield number, cells
                number = last
        except csv.Error as error:
            raise self.error(
                f"broken quoting ({error}). Enclose the whole field in quotes, and write a quote "
                'inside it as "".',
                number + 1,
            ) from None

    def _wrong_width(self, cells: list[str], expected: int) -> str:
        remedy = "Mend or remove the row."
        if len(cells) > expected and self._quoting:
            remedy = f"Put quotes around a field that holds {self._separator!r}."
        return f"expected {expected} fields and found {len(cells)}: {quoted(cells)}. {remedy}"

    def _choose_separator(self, lines: list[str], suffix: str) -> str:
        # A tab after a comma, or at the end of a line, is padding.
        tabbed = 2 * sum(bool(_INNER_TAB.search(line.strip())) for line in lines) > len(lines)
        if tabbed and suffix != ".csv":
            return "\t"
        fits = {mark: _fit(_sample(lines, mark, mark != "\t")) for mark in _SEPARATORS}
        best = [mark for mark, fit in fits.items() if fit == max(fits.values())]
        if not any(fits[best[0]][:2]) and _is_spaced(lines, split_otherwise=fits[best[0]][2]):
            return " "
        if not any(fits[best[0]]):
            return "," if suffix == ".csv" else "\t"
        if best[0] == "\t" and len(best) > 1:
            best = best[:1] if tabbed else best[1:]
        if len(best) > 1 and best[1] != "|":
            raise self.error(
                f"either {best[0]!r} or {best[1]!r} could separate the fields. "
                "Add a header row that names the columns."
            )
        return best[0]


def _split(
    lines: Iterable[str], separator: str, quoting: bool
) -> Iterator[tuple[int, list[str], int]]:
    """Each row's first line, cells and last line."""
    if not quoting:
        for number, line in enumerate(lines, 1):
            yield number, line.split(separator), number
        return
    # Strict reading catches stray quotes, but would also refuse padding around a quoted field.
    pad, mark = " " if separator == "\t" else " \t", re.escape(separator)
    padded = re.compile(rf'(?<![^{mark}])[{pad}]*+("(?:[^"]|"")*+")[{pad}]*+(?![^{mark}\r\n])')
    lines = (padded.sub(r"\1", line) if _pads_quotes(line) else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    last = 0
    for cells in reader:
        yield last + 1, cells or [""], (last := reader.line_num)


def _pads_quotes(line: str) -> bool:
    return '" ' in line or '"\t' in line or '\t"' in line


def _sample(lines: list[str], separator: str, quoting: bool) -> list[Row]:
    """The rows up to the first that is broken, which the full read will report."""
    rows = []
    with suppress(csv.Error):
        for number, cells, _ in _split(lines, separator, quoting):
            if not _reason_to_skip(cells, above_header=False):
                rows.append(Row(number, [cell.strip() for cell in cells]))
    return rows


def _fit(rows: list[Row]) -> tuple[bool, int, int]:
    """How well a separator explains a sample: a header, rows of three or more, rows of two."""
    widths = [len(row.cells) for row in rows]
    width = usual([width for width in widths if width > 1])
    headers = (Header(row.cells[:200]) for row in rows[:20] if len(row.cells) > 1)
    has_header = any(header.ends() or header.node_ids() for header in headers)
    agreeing = widths.count(width)
    return has_header, agreeing if width > 2 and 2 * agreeing >= len(rows) else 0, agreeing


def _is_spaced(lines: list[str], *, split_otherwise: int) -> bool:
    """Whether nearly every row is three words, and few hold any other separator."""
    rows = _sample(lines, " ", quoting=False)
    triples = sum(row.filled == 3 for row in rows)
    return triples >= 0.9 * len(rows) and triples > max(2 * split_otherwise, 1)


def _has_quoted_header(lines: list[str]) -> bool:
    """R quotes every field of a tab-separated file, and shows it by quoting the column names."""
    first = _sample(lines[:5], "\t", quoting=False)[:1]
    cells = [cell for row in first for cell in row.cells[:200] if cell]
    header = Header(cells)
    known = header.ends() or header.names_relation() or header.node_ids() or header.is_numbered()
    return bool(known) and _is_quoted(cells)


def _is_quoted(cells: list[str]) -> bool:
    return all(cell[0] == cell[-1] == '"' for cell in cells if cell)


def _reason_to_skip(cells: list[str], *, above_header: bool) -> str:
    if not "".join(cells).strip():
        return "blank"
    if above_header:
        return "above the header"
    is_remark = len(cells) == 1 and cells[0].startswith("#")
    return "comment" if is_remark or (cells[0] == "sep=" and len(cells) == 2) else ""  # for Excel


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether two stray quotes, rows apart, were read as one field: its lines are whole rows."""
    lines = separator.join(cells).splitlines()
    return all(line.count(separator) == len(cells) - 1 > 0 for line in lines if line)
