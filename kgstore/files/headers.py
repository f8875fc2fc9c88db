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
        named = names and {*map(word, names)} <= {*header.words}
        if named or (whole and (row.number <= first.number or not is_fact)):
            return _under(table, row)
    numbers = [all(map(NUMBER.fullmatch, column)) for column in zip(*below, strict=False)]
    if any(map(NUMBER.fullmatch, first.cells)):
        is_header = Header(first.cells).is_numbered() and not (numbers and all(numbers))
    else:
        is_header = Header(first.cells).is_known() or (len(below) > 3 and any(numbers))
    return (
        _under(table, first) if headed or (is_header and not is_fact) else Body(Header(), table.top)
    )


def _under(table: Table, row: Row) -> Body:
    below = [own for own in table.top if own.number > row.number]
    # R's write.table numbers each row, and gives that column no name or place in the header.
    numbers = {c[0] for _, c in below if len(c) == len(row.cells) + 1 and c[0].isdigit() and c[-1]}
    return Body(Header([""] * (len(numbers) == len(below) > 1) + row.cells), below, row.number)
