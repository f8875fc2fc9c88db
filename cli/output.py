"""Text, tables and JSON. Users' text is never read as markup or as terminal codes."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from decimal import ROUND_FLOOR, Decimal
from numbers import Integral, Real

from kgstore.plain import plain

# Control characters, line separators, overrides of text direction, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 100_000


def printable(text: str) -> str:
    """Spell out, as `\\n` or `\\x1b`, whatever a terminal would obey and not show."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def line(text: str = "") -> None:
    print(printable(text))


def notice(text: str) -> None:
    """One line on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print rows. Numbers go on the right, and a cell that is a list takes a line for each item.

    A terminal gets wrapped cells, and a pipe gets whole ones. Neither loses any text.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, header in enumerate(headers):
        numeric = bool(body) and all(isinstance(row[column], Real | None) for row in body)
        grid.add_column(
            Text(printable(header)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in body:
        grid.add_row(*(Text(_cell(value)) for value in row))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED_WIDTH
    console = Console(width=width)
    with console.capture() as rendered:
        console.print(grid)
    if title:
        line(title)
    print("\n".join(text.rstrip() for text in rendered.get().splitlines()))


def chance(value: float) -> str:
    """Rounded down, so that whatever shows as 0.95 passes a threshold of 0.95."""
    return f"{Decimal(repr(float(value))).quantize(Decimal('0.01'), ROUND_FLOOR):>5}"


def as_json(document: object) -> str:
    """Standard JSON, in ASCII."""
    return json.dumps(plain(document), indent=2, allow_nan=False)


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(map(_cell, value))
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return f"{number:.2g}" if 0 < abs(number) < 0.001 else f"{number:.3f}"
    return "" if value is None else printable(str(value))
