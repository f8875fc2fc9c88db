"""Finding the header among a table's first rows, or deciding that it has none."""

from collections.abc import Sequence

from kgstore.files.table import Body, Row, Table, quoted
from kgstore.files.vocabulary import Header, word

_MAX_TITLE_ROWS = 40


def find_body(table: Table, names: Sequence[str] = ()) -> Body:
    """Split off the header: the row that holds these column names, or else the usual ones."""
    if table.has_header:
        return _under(table, 0)
    rows = table.top[:_MAX_TITLE_ROWS]
    wanted = {word(name) for name in names}
    for at, row in enumerate(rows if wanted else ()):
        if wanted <= set(map(word, row.cells)):
            return _under(table, at)
    for at, row in enumerate(rows):
        header, below = Header(row.cells), table.top[at + 1 :]
        if row.filled < 2:
            continue
        # Rows as wide as this one are more likely facts than a title.
        wide = [above for above in rows[:at] if above.filled >= min(row.filled, 3)]
        if header.ends() and header.names_relation():
            if facts := [above for above in wide if _relation_recurs(above, below)]:
                raise table.error(
                    f"this looks like a header, but line {facts[0].number} above it looks like a "
                    f"fact: {quoted(facts[0].cells)}. Move the header to the top.",
                    row.number,
                )
            return _under(table, at)
        if not wide and _could_be_header(header, below) and not _relation_recurs(row, below):
            return _under(table, at)
    return Body(None, table.top)


def _could_be_header(header: Header, below: Sequence[Row]) -> bool:
    if header.is_numbered():
        return not header.cells[0].isdigit() or not any(map(_is_numeric, below))
    return bool(header.ends() or header.names_relation() or header.node_ids())


def _is_numeric(row: Row) -> bool:
    return "".join(row.cells).isdigit()


def _relation_recurs(row: Row, below: Sequence[Row]) -> bool:
    """`head, antonym, tail` is a fact if other rows use `antonym` too."""
    if row.filled < 3 or not row.cells[0]:
        return False
    return any(other.cells[1:2] == row.cells[1:2] and other.cells != row.cells for other in below)


def _under(table: Table, at: int) -> Body:
    (number, cells), below = table.top[at], table.top[at + 1 :]
    if _has_row_names(cells, below):
        cells = ["", *cells]
    return Body(Header(cells), below, number)


def _has_row_names(header: list[str], rows: Sequence[Row]) -> bool:
    """R's write.table numbers each row, and gives that column no name or place in the header."""
    numbered = all(
        len(cells) == len(header) + 1 and cells[0].isdigit() and cells[-1] for _, cells in rows
    )
    return numbered and len({cells[0] for _, cells in rows}) == len(rows) > 1
