"""Choosing the columns that hold facts, nodes and names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kgstore.errors import KgstoreError
from kgstore.files.headers import find_body
from kgstore.files.table import Body, Table, quoted
from kgstore.files.vocabulary import KIND_SUFFIXES, NAME_SUFFIXES, Header, word

Columns = str | Sequence[str | int] | None  # "H,R,T", or the three of them
USE_COLUMNS = "Choose with --columns HEAD,RELATION,TAIL, by name or by position from 1."

_DIRECTIONS = {"directed", "undirected", "mixed"}  # all that Gephi's `Type` says
_MEASURE = re.compile(r"[-+\d\s.,:/%eETZ]*")  # a weight or a date
_TRUTH_VALUES = ({"1", "-1"}, {"1", "0"})  # as in data sets for triple classification


@dataclass(frozen=True)
class Described:
    """A column of identifiers, and those that hold their names and kinds."""

    id: int
    names: tuple[int, ...] = ()  # the first that is filled counts
    kind: int | None = None

    @property
    def columns(self) -> list[int]:
        return [self.id, *self.names, *([] if self.kind is None else [self.kind])]


@dataclass(frozen=True)
class Edges:
    head: Described
    relation: Described | str  # text: the same relation for every row
    tail: Described
    chosen: bool = False  # by the user
    by_position: bool = False  # nothing in the file says which column is which


@dataclass(frozen=True)
class Layout:
    body: Body
    edges: Edges | None = None
    nodes: Described | None = None


def find_layout(table: Table, columns: Columns = None) -> Layout:
    """The facts or nodes in a table. APOC's export holds both."""
    chosen = _parse_columns(columns)
    names = [name for name in chosen if not name.isdecimal() and not name.startswith("=")]
    body = find_body(table, names)
    header = body.header
    nodes = _nodes(table, header) if header else None
    named = header and names and all(word(name) in header.words for name in names)
    if header and nodes and not named and not header.ends():
        return Layout(body, nodes=nodes)
    if chosen:
        edges = _chosen_edges(table, body, chosen)
    elif header and not header.is_numbered():
        edges = _named_edges(table, body, header)
    else:
        edges = _unnamed_edges(table, body)
    return Layout(body, edges, nodes if header and "_labels" in header.cells else None)


def find_names_layout(table: Table) -> Layout:
    """An id and its name in each row: a list of nodes, or else the first two columns."""
    body = find_body(table, ["name"])
    columns = _content_columns(body)
    if len(columns) < 2:
        raise table.error("a names file needs two columns. Give an id and its name in each row.")
    if body.header and (nodes := _nodes(table, body.header)):
        return Layout(body, nodes=nodes)
    name = next(iter(body.header.node_names() if body.header else ()), columns[1])
    return Layout(body, nodes=Described(next(at for at in columns if at != name), (name,)))


def _parse_columns(columns: Columns) -> list[str]:
    if not columns:
        return []
    given = columns.split(",") if isinstance(columns, str) else columns
    chosen = [str(column).strip() for column in given]
    if len(chosen) != 3 or not all(name.removeprefix("=") for name in chosen):
        raise KgstoreError(f"Three columns are needed, not {quoted(chosen)}. {USE_COLUMNS}")
    return chosen


def _nodes(table: Table, header: Header) -> Described | None:
    ids = header.node_ids()
    if not ids or (header.names_relation() and not header.marked("id")):
        return None
    if len(ids) > 1 and not header.ends():
        found = quoted([header.cells[at] for at in ids])
        raise table.error(f"there is more than one id column: {found}. Join them into one.")
    return Described(ids[0], tuple(header.node_names()), header.node_kind())


def _chosen_edges(table: Table, body: Body, chosen: list[str]) -> Edges:
    head, tail = (_position(table, body, name) for name in chosen[::2])
    relation = chosen[1][1:] if chosen[1].startswith("=") else _position(table, body, chosen[1])
    if len({head, relation, tail}) < 3:
        raise table.error(f"{quoted(chosen)} takes one column twice. {USE_COLUMNS}")
    return _edges(body, head, relation, tail, chosen=True)


def _position(table: Table, body: Body, name: str) -> int:
    cells = body.header.cells if body.header else body.sample[0].cells
    if name.isdecimal():
        found = [int(name) - 1] if 0 < int(name) <= body.width else []
    else:
        exact = [at for at, cell in enumerate(cells) if cell == name]
        found = (exact or body.header.named(word(name))) if body.header else []
    if len(found) != 1:
        count = "more than one" if found else "no"
        raise table.error(f"there is {count} column {name!r} in {quoted(cells)}. {USE_COLUMNS}")
    return found[0]


def _named_edges(table: Table, body: Body, header: Header) -> Edges:
    ends = header.ends()
    directions = [at for at in header.named("type") if _holds_directions(body, at)]
    relations = header.relations(without=directions)
    content = _content_columns(body)
    if len(ends) > 1:
        choices = " or ".join(f"({quoted([header.cells[at] for at in pair])})" for pair in ends)
        raise table.error(f"the head and tail could be {choices}. {USE_COLUMNS}")
    if len(relations) > 1 and not _are_id_and_name(header, relations):
        choices = " or ".join(repr(header.cells[at]) for at in relations)
        raise table.error(f"the relation could be {choices}. {USE_COLUMNS}")
    if not ends:
        in_order = len(content) == 3 and relations in ([], content[1:2])
        if not in_order or header.named("object", "tail", "target", "to")[:1] == content[:1]:
            found = quoted(header.cells)
            raise table.error(f"cannot tell the head and tail among {found}. {USE_COLUMNS}")
        return _edges(body, content[0], content[1], content[2], by_position=True)
    head, tail = ends[0]
    between = len(content) == 3 and content[::2] == [head, tail] and content[1] not in directions
    if not relations and between and not _holds_measures(body, content[1]):
        relations = [content[1]]
    if not relations:
        raise table.error(
            f"none of {quoted(header.cells)} is known as a relation. Name its column, or give "
            f"every row the same one, with --columns {head + 1},=RELATION,{tail + 1}."
        )
    return _edges(body, head, min(relations, key=lambda at: len(header.words[at])), tail)


def _are_id_and_name(header: Header, columns: list[int]) -> bool:
    shorter, longer = sorted((header.words[at] for at in columns[:2]), key=len)
    return len(columns) == 2 and longer == shorter + "id"


def _unnamed_edges(table: Table, body: Body) -> Edges:
    if not body.sample and not table.has_header:
        raise table.error("there is a header and no facts. Give a file with a fact in each row.")
    if body.sample and all(value.startswith("/a/[") for value in body.values(0)) and body.width > 3:
        return _edges(body, 2, 1, 3)  # ConceptNet: assertion, relation, start, end, details
    content = _content_columns(body)
    number, cells = (body.sample or table.top)[0]
    if len(content) < 3:
        raise table.error(
            f"expected a head, a relation and a tail, and found {quoted(cells)}. Separate three "
            "fields by tabs, commas or semicolons, or for pairs use --columns 1,=RELATION,2.",
            number,
        )
    head, relation, tail, *others = content
    if any(set(body.values(at)) in _TRUTH_VALUES for at in others):
        raise table.error(
            f"a further column of {quoted(cells)} seems to mark some rows as false. Remove those "
            "rows and that column, or take every row as a fact with --columns 1,2,3.",
            number,
        )
    distinct = [len(set(body.values(at))) for at in content[:3]]
    aside = all(_holds_measures(body, at) or len(set(body.values(at))) == 1 for at in others)
    if others and not (aside and body.sample and distinct[1] == min(distinct)):
        raise table.error(
            f"there are {len(content)} columns and no header with the usual names: "
            f"{quoted(cells)}. {USE_COLUMNS}",
            number,
        )
    return _edges(body, head, relation, tail, by_position=True)


def _content_columns(body: Body) -> list[int]:
    """The columns that are neither empty nor the row numbers that pandas and R put first."""
    if body.header:
        index = re.compile(r"(unnamed\d+|index|indexlevel\d+)?")
        return [at for at, own in enumerate(body.header.words) if not index.fullmatch(own)]
    # A gap in a narrow file is a broken row, which the read will name.
    used = range(body.used_width if body.width > 3 else body.width)
    columns = [at for at in used if len(used) <= 3 or any(body.values(at))]
    if len(columns) > 3 and not _holds_measures(body, columns[3]):
        first = body.values(columns[0])
        if any(first == [str(start + at) for at in range(len(first))] for start in (0, 1)):
            return columns[1:]
    return columns


def _holds_directions(body: Body, column: int) -> bool:
    values = {value.casefold() for value in body.values(column)}
    return bool(values) and values <= _DIRECTIONS


def _holds_measures(body: Body, column: int) -> bool:
    return all(_MEASURE.fullmatch(value) and not value.isalpha() for value in body.values(column))


def _edges(body: Body, head: int, relation: int | str, tail: int, **how: bool) -> Edges:
    def described(column: int) -> Described:
        if not (header := body.header):
            return Described(column)
        name, kind = (header.companion(column, ends) for ends in (NAME_SUFFIXES, KIND_SUFFIXES))
        if name is None and all(header.companion(end, [""]) is not None for end in (head, tail)):
            name = header.companion(column, [""])  # `source` beside `source_id`
        return Described(column, () if name is None else (name,), kind)

    if isinstance(relation, str):
        return Edges(described(head), relation, described(tail), **how)
    return Edges(
        described(head), Described(relation, described(relation).names), described(tail), **how
    )
