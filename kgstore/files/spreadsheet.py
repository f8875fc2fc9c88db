"""Keeping text from being run as a formula when a spreadsheet opens it."""

import pandas as pd

GUARD_COLUMN = "formula_guard"  # its presence says that apostrophes were added

# Text that already has apostrophes gets one more, so that taking one off is always right.
_FORMULA = r"""'*(?:[\s"]*[=+\-@]|[\t\r])"""


def guard(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.mask(cells.str.match(_FORMULA), "'" + cells)


def unguard(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells.mask(cells.str.match("'" + _FORMULA), cells.str[1:])
