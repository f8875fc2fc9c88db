"""Rows that a further column marks as false, and choosing rows with --where."""

import operator
import re
from collections.abc import Sequence

import pandas as pd

from kgstore.files.options import EVERY_ROW, Condition, ReadOptions
from kgstore.files.table import Body, Table, option, quoted
from kgstore.files.vocabulary import word

_TRUE = {"1", "+1", "1.0", "true", "t", "yes", "y", "positive", "pos", "accept", "accepted"}
_TRUE |= {"correct", "valid", "add", "create", "insert", "update"}
_FALSE = {
    "0",
    "-1",
    "0.0",
    "-1.0",
    "false",
    "f",
    "no",
    "n",
    "negative",
    "neg",
    "reject",
    "rejected",
}
_FALSE |= {"incorrect", "wrong", "invalid", "remove", "delete"}
TRUTH_VALUES = _TRUE | _FALSE
NO_VALUES = {"", "na", "n/a", "nan", "null", "none", "unknown", "?", "-"}
_OF_TRUTH = re.compile(
    r"label|tru[et]|valid|correct|exist|verif|gold|posit|negat|weight|score|conf|prob|belie"
    r"|^(y|p|w|ok|class|holds|fact|interaction)$"
)
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MOST_WATCHED = 20  # columns


class RowFilter:
    """Leaves out the rows that are known to be unwanted, and watches for any that may be."""

    def __init__(
        self, table: Table, body: Body, spare: Sequence[int], options: ReadOptions
    ) -> None:
        self._table, self._body, self._options, header = table, body, options, body.header
        self._stated = {at: ("negated", [*_TRUE]) for at in header.named("negated")}  # by KGX
        actions = (at for at, cell in enumerate(header.cells) if cell.upper().endswith(":ACTION"))
        self._stated |= dict.fromkeys(actions, ("deleted", ["d", "delete"]))  # by neo4j-admin
        self.chooser = next(iter(body.find(options.where.column)), None) if options.where else None
        settled = options.every_row or self.chooser is not None
        watched = [at for at in spare if at not in self._stated and self._could_mark(at)]
        self._seen = {at: set[str]() for at in ([] if settled else watched[:_MOST_WATCHED])}

    @property
    def columns(self) -> list[int]:
        return [*self._stated, *self._seen, *([] if self.chooser is None else [self.chooser])]

    def apply(self, batch: pd.DataFrame) -> pd.DataFrame:
        for column, (reason, values) in self._stated.items():
            batch = self._skip(batch, batch[column].str.lower().isin(values), reason)
        if self.chooser is not None and self._options.where:
            wanted = meets(batch[self.chooser], self._options.where) ^ self._options.false_rows
            batch = self._skip(batch, ~wanted, "left out by --where")
        for column, seen in self._seen.items():
            seen.update(batch[column].str.lower().unique().tolist())
        return batch

    def check(self) -> list[str]:
        """Refuse a table in which some rows may be false, or give notes if the user has chosen."""
        body, options = self._body, self._options
        for column, seen in self._seen.items():
            if tests := self._tests(column, seen):
                doubt = f"{quoted([body.title(column)])} seems to mark some rows as false"
                # Choosing the obvious columns can only have been meant to take every row.
                if not body.header and options.columns == ("1", "2", "3"):
                    return [f"{doubt}, but --columns 1,2,3 takes every row"]
                name = body.title(column) if body.header else column + 1
                whens = zip(tests, ("to keep only such rows", "to keep the others"), strict=False)
                answers = {option("where", f"{name}{test}"): when for test, when in whens if test}
                answers[option("where", EVERY_ROW)] = "to keep every row"
                raise self._table.ask(doubt, body.rows(), answers)
        return []

    def _could_mark(self, column: int) -> bool:
        values = {own.lower() for own in self._body.values(column)} - TRUTH_VALUES
        # An id is no mark, and nor is any property of a format that has its own words for all else.
        other = word(self._body.title(column)).endswith("id") or self._body.header.marked("head")
        return (self._is_of_truth(column) or not other) and bool(
            _numbers(values).between(-1, 1).all()
        )

    def _is_of_truth(self, column: int) -> bool:
        header = self._body.header
        return bool(_OF_TRUTH.search(header.words[column])) if header else column == 3

    def _tests(self, column: int, seen: set[str]) -> list[str]:
        """Conditions that may pick the true rows, if this column's values say that some are not."""
        true, false, named = sorted(seen & _TRUE), sorted(seen & _FALSE), self._is_of_truth(column)
        if false and seen <= TRUTH_VALUES | NO_VALUES:
            if len(seen) == 1:
                return [""] * (named and not self._options.false_rows)
            if self._body.header and self._options.columns and not named:
                return []  # the user has seen its name, and passed it over
            return [f"={true[0]}" if len(true) == 1 else f"!={false[0]}", f"={false[0]}"]
        numbers = _numbers(seen)
        return [">0"] * bool(named and numbers.between(-1, 1).all() and numbers.min() <= 0)

    def _skip(self, batch: pd.DataFrame, unwanted: "pd.Series[bool]", reason: str) -> pd.DataFrame:
        self._table.skipped[reason] += int(unwanted.sum())
        return batch[~unwanted]


def _numbers(values: set[str]) -> "pd.Series[float]":
    return pd.to_numeric(
        pd.Series([own.replace(",", ".") for own in values - NO_VALUES], dtype=object),
        errors="coerce",
    )


def meets(cells: "pd.Series[str]", condition: Condition) -> "pd.Series[bool]":
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    number = float(pd.to_numeric(condition.value, errors="coerce"))
    if compare := _COMPARISONS.get(condition.operator):
        met: pd.Series[bool] = compare(numbers, number)
        return met
    equal = (cells.str.lower() == condition.value.lower()).astype(bool) | (numbers == number)
    return equal ^ (condition.operator == "!=")
