"""How a text file's lines divide into fields."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from kgstore.files.headers import has_row_names
from kgstore.files.options import ReadOptions
from kgstore.files.table import Row, Table, option, usual
from kgstore.files.vocabulary import Header

COMMENT = "\0"  # put in place of a comment's `#`. No line that is read holds it

_COMMENTS = "# ", "## "
_INNER_TAB = re.compile(r"[^,;\s] *+\t\s*+[^,;\s]")  # any other tab is padding
_RULE = re.compile(r"[-=+:| ]*(--|==)[-=+:| ]*")  # a line drawn under a header
_RIVALS = (",", ";"), ("::", " ")  # in any other tie, the second is taken to be inside a value


class Dialect(NamedTuple):
    separator: str
    quoting: bool = True

    def split(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str], int]]:
        """Each row's first line, cells and last line."""
        (separator, quoting), last = self, 0
        if not quoting and separator != " ":  # twice as fast as the csv module
            for last, line in enumerate(lines, 1):
                line = _as_comment(line) if line.startswith(_COMMENTS) else line
                yield last, line.rstrip("\r\n").split(separator), last
            return
        mark = separator if len(separator) == 1 else "\x1f"
        # Strict reading catches stray quotes, but would also refuse padding around a quoted field.
        pad, edge = " \t".replace(mark, ""), re.escape(mark)
        padded = re.compile(rf'(?<![^{edge}])[{pad}]*+("(?:[^"]|"")*+")[{pad}]*+(?![^{edge}\r\n])')
        comment = (*_COMMENTS, "% ") if mark == " " else _COMMENTS

        def tidied() -> Iterator[str]:
            for number, line in enumerate(lines):
                if number == last and line.startswith(comment):  # so not inside a quoted field
                    line = _as_comment(line)
                if mark != separator:
                    line = line.replace(separator, mark)
                yield padded.sub(r"\1", line) if quoting and _pads_quotes(line) else line

        rows = csv.reader(
            tidied(),
            delimiter=mark,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=mark == " ",
            strict=True,
        )
        for cells in rows:
            yield last + 1, cells or [""], (last := rows.line_num)

    def sample(self, lines: list[str], skipped_as: str = "") -> list[Row]:
        """The rows up to the first that is broken, which the full read will report."""
        rows = []
        with suppress(csv.Error):
            for number, cells, _ in self.split(lines):
                if reason_to_skip(number, cells) == skipped_as:
                    rows.append(Row(number, [cell.strip().lstrip(COMMENT) for cell in cells]))
        return rows


def find_dialect(table: Table, lines: list[str], options: ReadOptions) -> Dialect:
    """The separator that gives a header, or else tabs, or else the one that most rows agree on."""
    given, headed = options.separator, bool(options.header or options.column_names)
    marks = [given] if given and given in "".join(lines) else ["\t", ",", ";", "|", "::", " "]
    dialects = [Dialect(own, own not in "\t " or _is_from_r(lines, own, headed)) for own in marks]
    samples = {dialect: dialect.sample(lines) for dialect in dialects}
    fits = {dialect: _fit(rows, dialect.separator) for dialect, rows in samples.items()}
    first, *tied = (dialect for dialect, fit in fits.items() if fit == max(fits.values()))
    rivals = [own for own in tied if (first.separator, own.separator) in _RIVALS]
    if rivals and any(fits[first]):
        answers = {option("separator", first.separator): "if that is right"}
        answers[option("separator", rivals[0].separator)] = "if not"
        doubt = f"either {first.separator!r} or {rivals[0].separator!r} could separate the fields"
        raise table.ask(doubt, (row.cells for row in samples[first]), answers)
    return first


def reason_to_skip(number: int, cells: list[str]) -> str:
    first, text = cells[0].strip(), "".join(cells).strip()
    if not text or _RULE.fullmatch(text):
        return "blank"
    if first[:1] == COMMENT or (first[:1] in "#%" and len(cells) == 1) or text == "sep=":
        return "comment"
    return "count of rows" if number == len(cells) == 1 and first.isdecimal() else ""


def _fit(rows: list[Row], mark: str) -> tuple[int, ...]:
    """Most rows must be split. Names hold spaces and `::`, so those are the last resort."""
    widths = [row.filled if mark == " " else len(row.cells) for row in rows]
    width, split = usual([own for own in widths if own > 1]), sum(own > 1 for own in widths)
    headers = (Header(row.cells[:200]) for row in rows[:20] if len(row.cells) >= width > 1)
    named = mark != " " and any(header.ends() or header.node_ids() for header in headers)
    tabbed = mark == "\t" and 2 * sum(_is_tabbed(row.cells) for row in rows) > len(rows)
    if not (named or tabbed or (mark != "\t" and 2 * split >= len(rows) > 0)):
        return ()
    agreeing = widths.count(width)
    return named, tabbed, mark not in ("::", " ") and 2 * agreeing >= len(rows), width > 2, agreeing


def _is_tabbed(cells: list[str]) -> bool:
    return bool(_INNER_TAB.search("\t".join(cells)))


def _is_from_r(lines: list[str], mark: str, headed: bool) -> bool:
    """TSV has no quoting, but R adds it, and shows that by quoting the names of the columns."""
    first, *below = [row.cells[:200] for row in Dialect(mark, False).sample(lines[:5])] or [[]]
    is_header = headed or Header(first).is_known() or has_row_names(first, below)
    return is_header and all(cell[:1] == cell[-1:] in '"' for cell in first)


def _as_comment(line: str) -> str:
    return COMMENT + line.lstrip("#% ").replace('"', "")


def _pads_quotes(line: str) -> bool:
    return '"' in line and ('" ' in line or ' "' in line or '"\t' in line or '\t"' in line)
