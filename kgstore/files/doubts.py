"""Doubts about a table's columns that only its facts, once read, can raise."""

import re

import pandas as pd

from kgstore.files.layout import Layout
from kgstore.files.readings import MEASURE, PAIRS, ask_columns
from kgstore.files.table import Table, quoted
from kgstore.files.vocabulary import Header

_ROWS_CHECKED = 200_000
_FEWEST = 5  # rows or values that can show a pattern
_RARE = 0.05  # a share of rows so small that the first is unlikely to be one by chance
_WEIGHT = re.compile(r"-?\d*\.\d+|\d{9,}")  # or a time in seconds
_COLUMN_NAME = re.compile(r"[#?:~]?[^\W\d][\w .()/:#\[\]-]{0,39}|")


def check_order(table: Table, layout: Layout, facts: pd.DataFrame) -> None:
    """Entities meet each other, and relations are few. Neither may point away from the middle."""
    first, middle, last = (set(facts[own][:_ROWS_CHECKED].unique().tolist()) for own in facts)
    numbers = [all(map(MEASURE.fullmatch, own)) for own in (first, middle, last)]
    # Numbers meet by chance, so relations that are numbered must be clearly the fewest.
    size = len(middle) + numbers[1] * (len(middle) if len(middle) > _FEWEST else 1)
    weights = (numbers[2] and not numbers[0]) or all(map(_WEIGHT.fullmatch, last))
    joined, (h, r, t) = _shared(first, last), layout.id_columns
    unsure = not joined and len(facts) >= _FEWEST and len(middle) > 1
    doubt = "the middle column seems not to hold the relations"
    if _shared(middle, first) > joined or (
        unsure and (weights or len(last) < size <= 8 * len(first))
    ):
        raise ask_columns(table, layout.body, doubt, (h, t, r), (h, PAIRS, r), (h, r, t))
    if _shared(middle, last) > joined or (unsure and 10 < 10 * len(first) <= size <= 8 * len(last)):
        raise ask_columns(table, layout.body, doubt, (r, h, t), (h, r, t))


def check_first_row(table: Table, layout: Layout, facts: pd.DataFrame) -> None:
    """A first row of words that no other row uses may be a header, if the others are unlike it."""
    (number, cells), *below = layout.body.sample
    read = facts if len(layout.id_columns) == 3 else facts[["head", "tail"]]
    if len(facts) < _FEWEST or facts.index[0] != number or not read.iloc[0].is_unique:
        return
    if cells != ["0", "1", "2"]:
        names = all(map(_COLUMN_NAME.fullmatch, cells))
        if not names or any(read[own][1:].isin(read.iloc[0]).any() for own in read):
            return
        shared = pd.concat([read[own] for own in read]).duplicated(keep=False).to_numpy()
        alone = ~shared.reshape(-1, len(read)).any(axis=0)
        digits = (
            [any(map(str.isdigit, cell)) for cell in row]
            for row in (cells, *(own.cells for own in below))
        )
        wordier = any(all(rest) > own for own, *rest in zip(*digits, strict=False))
        if not wordier and alone[1:].mean() >= _RARE:
            return
    doubt = f"{quoted(cells)} could be a header or a fact"
    answers = {"--header": "if it is a header", "--no-header": "if it is a fact"}
    raise table.ask(doubt, facts.itertuples(index=False), answers)


def check_later_headers(table: Table, facts: pd.DataFrame, relations: set[str]) -> None:
    """A file that was joined to one with another header holds that header as a row."""
    words = [own for own in relations if Header([own]).relations() or Header(["head", own]).ends()]
    for number, *cells in facts[facts["relation"].isin(words)][:1000].itertuples():
        if Header(cells).ends() and Header(cells).relations():
            remedy = "Move it to the top, or split the file there."
            raise table.error(f"{quoted(cells)} looks like a header. {remedy}", number)


def _shared(values: set[str], others: set[str]) -> int:
    return sum(not MEASURE.fullmatch(value) or value[0].isalpha() for value in values & others)
