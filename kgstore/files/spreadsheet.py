"""Keeping text from being run as a formula when a spreadsheet opens it."""

import pandas as pd
from pandas.api.types import is_numeric_dtype

GUARD_COLUMN = "formula_guard"  # its presence says that apostrophes were added

# Text that already has apostrophes gets one more, so that taking one off is always right.
_FORMULA = r"""'*(?:[\s"]*[=+\-@]|[\t\r])"""


def guard(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.mask(cells.str.match(_FORMULA), "'" + cells)


def unguard(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.mask(cells.str.match("'" + _FORMULA), cells.str[1:])


def inert(frame: pd.DataFrame, format: str, *, ids: bool = False) -> pd.DataFrame:
    """With every column of text guarded. A negative number stays one, unless these are `ids`."""

    def guarded(cells: "pd.Series[str]") -> "pd.Series[str]":
        if is_numeric_dtype(cells):
            return cells
        cells = cells.where(cells.str.fullmatch(r"-[\d.]+") & (not ids), guard(cells))
        # A spreadsheet takes a leading quote in a TSV to open a field, and runs on into more.
        return cells.mask(cells.str.startswith('"') & (format == ".tsv"), "'" + cells)

    return frame.apply(guarded)
