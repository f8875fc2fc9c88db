"""Checks on facts whose columns were taken by position alone."""

import re

import pandas as pd

from kgstore.files.layout import USE_COLUMNS
from kgstore.files.table import Table, quoted

_ROWS_CHECKED = 200_000
_FEWEST_ROWS = 5
_COLUMN_NAME = re.compile(r"[^\W\d][\w .()-]{0,39}")


def check_order(table: Table, facts: pd.DataFrame) -> None:
    """Refuse `head, tail, relation` and `head, tail, weight`, whose middle holds entities."""
    rows = facts.head(_ROWS_CHECKED)
    first, middle, last = (set(rows[column].unique()) for column in rows)
    if len(rows) < _FEWEST_ROWS or len(middle) < 3:
        return
    for few, many in ((last, first), (first, last)):
        shared = len(middle & many) / len(middle)
        if (
            (shared >= 0.3 and 2 * len(few) <= len(middle) and 4 * len(middle) >= len(many))
            or (shared >= 0.5 and not few & many and 2 * len(middle) >= len(many))
            or 10 * len(few) <= min(len(middle), len(many)) <= len(middle) <= len(rows) / 2
        ):
            raise table.error(
                f"the middle of {quoted(list(rows.iloc[0]))} seems to be an entity, not a "
                f"relation. {USE_COLUMNS}",
                rows.index[0],
            )


def check_first_row(table: Table, facts: pd.DataFrame) -> None:
    """Refuse a first row that may be a header in words that kgstore does not know."""
    first = list(facts.iloc[0]) if len(facts) >= _FEWEST_ROWS else []
    if first == ["0", "1", "2"] or (all(map(_COLUMN_NAME.fullmatch, first)) and _is_odd(facts)):
        raise table.error(
            f"{quoted(first)} could be a header or a fact. For a header, give its names to "
            "--columns or remove it; for a fact, use --columns 1,2,3.",
            facts.index[0],
        )


def _is_odd(facts: pd.DataFrame) -> bool:
    """Whether the first row shares nothing with any other, in a file whose rows hardly ever do."""
    if len(facts) < _FEWEST_ROWS or (facts["relation"] == facts["relation"].iloc[0]).sum() > 1:
        return False
    entities = pd.concat([facts["head"], facts["tail"]])
    shared = entities.duplicated(keep=False).to_numpy().reshape(2, -1).any(axis=0)
    alone = ~(shared | facts["relation"].duplicated(keep=False).to_numpy())
    return bool(alone[0] and alone[1:].mean() < 0.005)
