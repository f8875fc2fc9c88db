"""Turning a table's rows into facts, names and kinds."""

import re

import pandas as pd

from kgstore.facts import COLUMNS
from kgstore.files.collection import Collection
from kgstore.files.layout import USE_COLUMNS, Described, Edges, Layout
from kgstore.files.spreadsheet import GUARD_COLUMN, unguard
from kgstore.files.table import TEXT, Body, Table, quoted
from kgstore.files.vocabulary import id_space


def collect_table(table: Table, layout: Layout) -> Collection:
    body, edges, nodes = layout.body, layout.edges, layout.nodes
    parts = [edges.head, edges.relation, edges.tail] if edges else []
    described = [part for part in (*parts, nodes) if isinstance(part, Described)]
    negated = body.header.named("negated")[:1] if body.header and edges else []
    columns = sorted({*negated, *(column for part in described for column in part.columns)})
    titles = [f"={part}" if isinstance(part, str) else body.title(part.id) for part in parts]
    if nodes and not edges:
        titles = [body.title(column) for column in Described(nodes.id, nodes.names[:1]).columns]
        titles += [] if nodes.kind is None else [body.title(nodes.kind)]
    format = table.format if edges else f"{table.format} nodes"
    found = Collection(table.name, format, tuple(titles), table.error, table.skipped)
    for raw in table.batches(body, columns):
        batch = _unwrapped(found, layout, raw)
        for column in negated:  # KGX marks statements that are known to be false
            batch = _skip(found, batch, batch[column].str.lower() == "true", "negated")
        if nodes and edges:
            is_node = batch[edges.head.id] == ""
            _add_nodes(found, body, nodes, batch[is_node])
            batch = batch[~is_node]
        if edges:
            _add_edges(found, body, edges, batch)
        elif nodes:
            _add_nodes(found, body, nodes, batch)
    return found


def _unwrapped(found: Collection, layout: Layout, batch: pd.DataFrame) -> pd.DataFrame:
    """Take off the wrapping that the header shows a tool to have put around every value."""
    cells = layout.body.header.cells if layout.body.header else ()
    if GUARD_COLUMN in cells:
        return batch.apply(unguard)
    if cells and all(cell.startswith("?") for cell in cells):  # SPARQL results
        if layout.edges:
            batch = _skip(found, batch, ~batch[layout.edges.tail.id].str.match("<|_:|$"), "literal")
        return _replaced(_replaced(batch, r"^<(.*)>$"), r'^"(.*)"(?:@[\w-]+|\^\^<.*>)?$')
    if any(re.fullmatch(r"type\(\w+\)", cell) for cell in cells):  # Neo4j Browser
        return _replaced(batch, r'^"(.*)"$')
    return batch


def _replaced(batch: pd.DataFrame, pattern: str) -> pd.DataFrame:
    return pd.DataFrame({at: batch[at].str.replace(pattern, r"\1", regex=True) for at in batch})


def _skip(
    found: Collection, batch: pd.DataFrame, unwanted: "pd.Series[bool]", reason: str
) -> pd.DataFrame:
    found.skipped[reason] += int(unwanted.sum())
    return batch[~unwanted]


def _add_edges(found: Collection, body: Body, edges: Edges, batch: pd.DataFrame) -> None:
    heads, tails = _ids(body, edges.head, batch), _ids(body, edges.tail, batch)
    if isinstance(edges.relation, str):
        relations = pd.Series(edges.relation, batch.index, dtype=TEXT)
    else:
        relations = batch[edges.relation.id]
        _remember(found.relation_names, relations, batch, edges.relation.names)
    found.add(pd.concat([heads, relations, tails], axis=1, keys=COLUMNS))
    for ids, end in ((heads, edges.head), (tails, edges.tail)):
        _describe(found, body, end, ids, batch)
        if end.kind is not None and not edges.chosen:
            _refuse_shared_numbers(found, ids, _kinds(batch[end.kind]))


def _add_nodes(found: Collection, body: Body, nodes: Described, batch: pd.DataFrame) -> None:
    ids = _ids(body, nodes, batch)
    found.check_identifiers(ids.to_frame("id"))
    found.nodes.update(ids.tolist())
    _describe(found, body, nodes, ids, batch)


def _ids(body: Body, part: Described, batch: pd.DataFrame) -> "pd.Series[str]":
    ids, space = batch[part.id], id_space(body.title(part.id))
    return ids.where(ids == "", f"{space}:" + ids) if space else ids


def _describe(
    found: Collection, body: Body, part: Described, ids: "pd.Series[str]", batch: pd.DataFrame
) -> None:
    _remember(found.names, ids, batch, part.names)
    if part.kind is not None:
        _remember(found.labels, ids, _kinds(batch[part.kind]).to_frame(0), (0,))
    elif found.nodes and (space := id_space(body.title(part.id))):
        found.labels.update(dict.fromkeys(ids.tolist(), space))


def _kinds(cells: "pd.Series[str]") -> "pd.Series[str]":
    """The first of several: `A;B` (neo4j-admin), `:A:B` (APOC) or `A|B` (KGX)."""
    specific = cells.str.replace(r"^(biolink:(NamedThing|Entity)\|)+", "", regex=True)
    return specific.str.replace(r"^:([^:]*).*$|^([^;|]*).*$", r"\1\2", regex=True)


def _remember(
    known: dict[str, str], ids: "pd.Series[str]", batch: pd.DataFrame, columns: tuple[int, ...]
) -> None:
    """The first value that an id is given stands."""
    for column in columns:
        fresh = (batch[column] != "") & ~(ids.where(batch[column] != "", "").duplicated())
        for id_, value in zip(ids[fresh].tolist(), batch[column][fresh].tolist(), strict=True):
            known.setdefault(id_, value)


def _refuse_shared_numbers(
    found: Collection, ids: "pd.Series[str]", kinds: "pd.Series[str]"
) -> None:
    """Where each kind is numbered apart, gene 7 and drug 7 must not become one entity."""
    pairs = pd.DataFrame({"id": ids, "kind": kinds})[ids.str.isdigit() & (kinds != "")]
    for number, id_, kind in pairs.drop_duplicates().itertuples():
        if kind != found.labels[id_]:
            raise found.complain(
                f"the id {id_!r} is used for two kinds, {quoted([found.labels[id_], kind])}. Make "
                f"the ids unique, or take other columns or these as they are. {USE_COLUMNS}",
                number,
            )
