"""Doubts about a table's columns that only its facts, once read, can raise."""

import re

import pandas as pd

from kgstore.files.layout import Layout
from kgstore.files.readings import MEASURE, PAIRS, ask_columns
from kgstore.files.table import Table, quoted
from kgstore.files.vocabulary import COLUMN_WORD, Header, word

_ROWS_CHECKED = 200_000
_FEWEST = 5  # rows or values that can show a pattern
_RARE = 0.05  # a share of rows so small that the first is unlikely to be one by chance
_MANY = 0.4  # of the middle column's values, if they are at an end too
_WEIGHT = re.compile(r"-?\d*\.\d+|\d{9,}")  # or a time in seconds
_DIGIT, _KEY_NAME = re.compile(r"\d"), re.compile(r"[_ ](id|ID)\b|[a-z](Id|ID)$")
_COLUMN_NAME = re.compile(r"[#?:~]?[^\W\d][\w .()/:#\[\]-]{0,39}|")


def check_order(table: Table, layout: Layout, facts: pd.DataFrame) -> None:
    """Entities meet each other, and relations are few. Neither may point away from the middle."""
    first, middle, last = (set(facts[own][:_ROWS_CHECKED].unique().tolist()) for own in facts)
    numbered, several = all(map(MEASURE.fullmatch, middle)), len(middle) > _FEWEST
    if numbered:  # numbers meet by chance, so numbered relations must be clearly the fewest
        crowded = min(len(first), len(last)) < (2 * len(middle) if several else len(middle) + 1)
    else:
        crowded = len(last) < len(middle) <= 2 * len(first)
    measure = MEASURE if several and not numbered else _WEIGHT
    weighted = all(map(measure.fullmatch, last)) and not all(map(measure.fullmatch, first))
    joined, (h, r, t) = _shared(first, last), layout.id_columns
    unsure = not joined and len(facts) >= _FEWEST and len(middle) > 1
    met = max(joined + 1, _MANY * len(middle))
    if _shared(middle, first) >= met or (unsure and (crowded or weighted)):
        likelier = h, t, r
    elif _shared(middle, last) >= met or (
        unsure and 10 < 10 * len(first) <= len(middle) <= 10 * len(last)
    ):
        likelier = r, h, t
    else:
        return
    doubt = "the middle column seems not to hold the relations"
    raise ask_columns(table, layout.body, doubt, likelier, (h, PAIRS, r), (h, r, t))


def check_first_row(table: Table, layout: Layout, facts: pd.DataFrame) -> None:
    """A first row of words that no other row uses may be a header, if the others are unlike it."""
    (number, cells), *below = layout.body.sample
    if not all(map(_COLUMN_NAME.fullmatch, cells)) and cells != ["0", "1", "2"]:
        return
    read = facts if len(layout.id_columns) == 3 else facts[["head", "tail"]]
    others = read[(read != read.iloc[0]).any(axis=1)]  # joined files repeat their header
    if facts.index[0] != number or others.empty or not read.iloc[0].is_unique:
        return
    if cells != ["0", "1", "2"] or len(facts) < _FEWEST:
        if any(others[own].isin(read.iloc[0]).any() for own in read):
            return
        shared = pd.concat([others[own] for own in read]).duplicated(keep=False).to_numpy()
        alone = ~shared.reshape(-1, len(others)).any(axis=0)
        columns = zip(cells, *(row.cells for row in below), strict=False)
        wordier = any(
            all(map(_DIGIT.search, rest)) and not _DIGIT.search(own) for own, *rest in columns
        )
        unlike = len(facts) >= _FEWEST and (wordier or alone.mean() < _RARE)
        if not (unlike or any(map(_KEY_NAME.search, cells))):
            return
    doubt = f"{quoted(cells)} could be a header or a fact"
    answers = {"--header": "if it is a header", "--no-header": "if it is a fact"}
    raise table.ask(doubt, facts.itertuples(index=False), answers)


def check_later_headers(table: Table, facts: pd.DataFrame, relations: set[str]) -> None:
    """A file that was joined to one with another header holds that header as a row."""
    words = [own for own in relations if COLUMN_WORD.fullmatch(word(own))]
    for number, *cells in facts[facts["relation"].isin(words)][:1000].itertuples():
        if Header(cells).ends() and Header(cells).relations():
            remedy = "Move it to the top, or split the file there."
            raise table.error(f"{quoted(cells)} looks like a header. {remedy}", number)


def _shared(values: set[str], others: set[str]) -> int:
    return sum(not MEASURE.fullmatch(value) or value[0].isalpha() for value in values & others)
