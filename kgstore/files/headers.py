"""Finding the header among a table's first rows, or deciding that it has none."""

from collections.abc import Sequence

from kgstore.files.table import NUMBER, Body, Row, Table, usual
from kgstore.files.vocabulary import Header, word

_MAX_TITLE_ROWS = 40


def find_body(table: Table, names: Sequence[str] = (), headed: bool | None = None) -> Body:
    """The header holds these `names`, or names all three parts, or is a first row of no facts."""
    if table.has_header or headed is False:
        return _under(table, table.top[0]) if table.has_header else Body(Header(), table.top)
    width = min(usual([row.filled for row in table.top if row.filled > 1]), 3)
    rows = sorted([*table.top[:_MAX_TITLE_ROWS], *table.comments[:_MAX_TITLE_ROWS]])
    first = next((row for row in table.top if row.filled >= width), table.top[0])  # below a title
    below = [row.cells for row in table.top if row.number > first.number]
    # `head, antonym, tail` is a fact if other rows use `antonym` too.
    others = (cells for cells in below if cells != first.cells and first.cells[0])
    is_fact = first.filled > 2 and any(cells[1:2] == first.cells[1:2] for cells in others)
    for row in rows:
        header = Header(row.cells)
        whole = header.ends() and header.relations()
        named = names and {*map(word, names)} <= {*header.words} and (names[1:] or row <= first)
        if named or (whole and (row <= first or not is_fact)):
            return _under(table, row)
    numbers = [all(map(NUMBER.fullmatch, own)) for own in zip(*below, strict=False)]
    if any(map(NUMBER.fullmatch, first.cells)):
        made_up = Header(first.cells).is_numbered() or first.cells == ["0", "1"]
        is_header = made_up and not (numbers and all(numbers))
    else:
        above_numbers = numbers[:2] == [True, True] and all(first.cells[:2])
        is_header = (
            Header(first.cells).is_known() or above_numbers or has_row_names(first.cells, below)
        )
    return (
        _under(table, first) if headed or (is_header and not is_fact) else Body(Header(), table.top)
    )


def has_row_names(header: list[str], rows: Sequence[list[str]]) -> bool:
    """R's write.table numbers each row, and gives that column no name or place in the header."""
    wider = (cells[0].strip('"') for cells in rows if len(cells) == len(header) + 1 and cells[-1])
    return len({*filter(str.isdigit, wider)}) == len(rows) > 1


def _under(table: Table, row: Row) -> Body:
    below = [own for own in table.top if own.number > row.number]
    unnamed = [""] * has_row_names(row.cells, [own.cells for own in below])
    return Body(Header(unnamed + row.cells), below, row.number)
