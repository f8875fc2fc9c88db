"""The columns that hold facts, nodes and names."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kgstore.files.headers import find_body
from kgstore.files.options import ReadOptions
from kgstore.files.readings import Parts, content_columns, directions, only_reading
from kgstore.files.table import Body, Table, quoted
from kgstore.files.vocabulary import KIND_SUFFIXES, NAME_SUFFIXES

USE_COLUMNS = "Choose with --columns HEAD,RELATION,TAIL, by name or by position from 1."
_FEW_NODES = 5  # so few may each refer to another entity by chance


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
    relation: Described | str
    tail: Described
    direction: int | None  # the column that says which are undirected


@dataclass(frozen=True)
class Layout:
    body: Body
    edges: Edges | None = None
    nodes: Described | None = None
    by_position: bool = False  # neither the file nor the user has said which column is which

    @property
    def id_columns(self) -> list[int]:
        parts = (self.edges.head, self.edges.relation, self.edges.tail) if self.edges else ()
        return [part.id for part in parts if isinstance(part, Described)]


def find_layout(table: Table, options: ReadOptions) -> Layout:
    """The facts or nodes in a table. APOC's export holds both."""
    names = options.column_names
    body = find_body(table, names, options.header)
    header, nodes = body.header, _nodes(table, body)
    if nodes and not (names and all(map(body.find, names))) and not header.ends():
        return Layout(body, nodes=nodes)
    if options.columns:
        body = replace(body, ragged=not header, by_name=bool(names))
        parts = _chosen(table, body, options.columns)
    else:
        parts = only_reading(table, body)
    nodes = nodes if "_labels" in header.cells else None
    return Layout(body, _edges(body, parts), nodes, not (options.columns or header.ends()))


def find_nodes_layout(table: Table, is_entity: Callable[[str], bool]) -> Layout:
    """A header, and then in each row an id and its properties."""
    body = find_body(table, headed=True)
    header, key = body.header, (body.header.marked("id") or [_id_column(table, body, is_entity)])[0]
    names = (at for at in header.named("name", "displayname", "fullname") if at != key)
    kinds = (at for at in [*header.marked("kind"), *header.named("kind")] if at != key)
    return Layout(body, nodes=Described(key, tuple(names), next(kinds, None)))


def find_names_layout(table: Table, ids: set[str]) -> Layout:
    """An id and its name in each row: a list of nodes, or else two columns in either order."""
    body = find_body(table, ["name"])
    if len(columns := content_columns(body)) < 2:
        raise table.error("a names file needs two columns. Give an id and its name in each row.")
    key = max(columns[:2], key=lambda at: len(ids.intersection(body.values(at))))
    name = next(at for at in [*body.header.node_names(), *columns] if at != key)
    return Layout(body, nodes=_nodes(table, body) or Described(key, (name,)))


def _id_column(table: Table, body: Body, is_entity: Callable[[str], bool]) -> int:
    """The first, unless the graph's entities are in another. New nodes may well refer to those."""
    first, *others = content_columns(body) or [0]
    if any(map(is_entity, body.values(first))):
        return first
    named = [at for at in body.header.named("id", "nodeid") if at in (first, *others)]
    if named and (first in named or any(map(is_entity, body.values(named[0])))):
        return first if first in named else named[0]
    distinct = (at for at in others if len({*body.values(at)}) == len(body.sample) > _FEW_NODES)
    if rivals := named or [at for at in distinct if all(map(is_entity, body.values(at)))]:
        titles = [body.title(first), body.title(rivals[0])]
        raise table.error(
            f"either of {quoted(titles)} could hold the ids. End the right one's name with :ID."
        )
    return first


def _nodes(table: Table, body: Body) -> Described | None:
    header, ids = body.header, body.header.node_ids()
    if not ids or (header.names_relation() and not header.marked("id")):
        return None
    if len(ids) > 1 and not header.ends():
        found = quoted([header.cells[at] for at in ids])
        raise table.error(f"there is more than one id column: {found}. Join them into one.")
    return Described(ids[0], tuple(header.node_names()), header.node_kind())


def _chosen(table: Table, body: Body, chosen: tuple[str, ...]) -> Parts:
    def position(name: str) -> int:
        if len(found := body.find(name)) != 1:
            count = "more than one" if found else "no"
            cells = body.header.cells or body.sample[0].cells
            raise table.error(f"there is {count} column {name!r} in {quoted(cells)}. {USE_COLUMNS}")
        return found[0]

    relation = chosen[1][1:] if chosen[1].startswith("=") else position(chosen[1])
    if len({*(parts := (position(chosen[0]), relation, position(chosen[2])))}) < 3:
        raise table.error(f"{quoted(chosen)} takes one column twice. {USE_COLUMNS}")
    return parts


def _edges(body: Body, parts: Parts) -> Edges:
    header, (head, relation, tail) = body.header, parts

    def described(column: int) -> Described:
        if not header:
            return Described(column)
        name, kind = (header.companion(column, ends) for ends in (NAME_SUFFIXES, KIND_SUFFIXES))
        if name is None and all(header.companion(end, [""]) is not None for end in (head, tail)):
            name = header.companion(column, [""])  # `source` beside `source_id`
        return Described(column, () if name is None or name in parts else (name,), kind)

    middle = relation if isinstance(relation, str) else replace(described(relation), kind=None)
    return Edges(described(head), middle, described(tail), next(iter(directions(body)), None))
