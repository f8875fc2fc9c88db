"""Turning a table's rows into facts, names and kinds."""

from hashlib import sha256

import pandas as pd

from kgstore.facts import COLUMNS
from kgstore.files.collection import Collection
from kgstore.files.kinds import kinds_of_ends, kinds_of_nodes, prefixed, refuse_two_kinds
from kgstore.files.layout import Described, Edges, Layout
from kgstore.files.marks import RowFilter
from kgstore.files.nodes import NodeProperties
from kgstore.files.notations import is_sparql, unwrapped
from kgstore.files.options import ReadOptions
from kgstore.files.readings import content_columns
from kgstore.files.table import TEXT, Body, Table
from kgstore.files.vocabulary import id_space


def collect_table(table: Table, layout: Layout, options: ReadOptions) -> Collection:
    body, edges, nodes = layout.body, layout.edges, layout.nodes
    parts = [edges.head, edges.relation, edges.tail] if edges else []
    described = [part for part in (*parts, nodes) if isinstance(part, Described)]
    columns = {column for part in described for column in part.columns}
    columns |= {edges.direction} if edges and edges.direction is not None else set()
    spare = [at for at in content_columns(body) if at not in columns]
    rows = RowFilter(table, body, spare, options) if edges else None
    found = Collection(table.name, table.format, _titles(layout), table.error, table.skipped)
    found.format += "" if edges else " nodes"
    columns.update(rows.columns if rows else ())
    properties = NodeProperties(table, layout, found) if nodes and not options.names_only else None
    columns.update(properties.text_columns if properties else ())
    for raw in table.batches(body, sorted(columns), {part.id for part in described}):
        batch = unwrapped(found, layout, raw)
        if nodes:
            is_node = batch[edges.head.id] == "" if edges else pd.Series(True, batch.index)
            ids = _add_nodes(found, body, nodes, batch[is_node], options)
            if properties:
                properties.add(ids, batch[is_node])
            batch = batch[~is_node]
        if edges and rows:
            _add_edges(found, body, edges, rows.apply(batch), options)
    if properties:
        properties.finish()
    if rows:
        found.filtered = rows.chooser is not None
        found.notes += rows.check()
    if not table.has_header:
        _drop_comments(found)
    if is_sparql(body):
        _scope_blank_nodes(found)
    return found


def triples_of(body: Body, edges: Edges, batch: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    ends, kinds = (edges.head, edges.tail), kinds_of_ends(body, edges, batch, options)
    heads, tails = (_ids(body, end, batch, kind) for end, kind in zip(ends, kinds, strict=True))
    if isinstance(edges.relation, str):
        relations = pd.Series(edges.relation, batch.index, dtype=TEXT)
    else:
        relations = batch[edges.relation.id]
    return pd.concat([heads, relations, tails], axis=1, keys=COLUMNS)


def _titles(layout: Layout) -> tuple[str, ...]:
    title = layout.body.title
    if edges := layout.edges:
        parts = edges.head, edges.relation, edges.tail
        return tuple(f"={part}" if isinstance(part, str) else title(part.id) for part in parts)
    nodes = layout.nodes
    return (
        tuple(map(title, Described(nodes.id, nodes.names[:1], nodes.kind).columns)) if nodes else ()
    )


def _add_edges(
    found: Collection, body: Body, edges: Edges, batch: pd.DataFrame, options: ReadOptions
) -> None:
    ends, kinds = (edges.head, edges.tail), kinds_of_ends(body, edges, batch, options)
    facts = triples_of(body, edges, batch, options)
    heads, relations, tails = (facts[name] for name in COLUMNS)
    if not isinstance(edges.relation, str):
        _remember(found.relation_names, relations, *(batch[at] for at in edges.relation.names))
    undirected = (
        None if edges.direction is None else batch[edges.direction].str.lower() == "undirected"
    )
    found.add(facts, undirected)
    for ids, end, kind in zip((heads, tails), ends, kinds, strict=True):
        _describe(found, end, ids, batch, kind)
        if end.kind is not None and not (options.kinds or options.same_kind):
            columns = [body.title(own.id if own.kind is None else own.kind) for own in ends]
            refuse_two_kinds(found, ids[ids.str.isdigit()], _kinds(batch[end.kind]), columns)


def _add_nodes(
    found: Collection, body: Body, nodes: Described, batch: pd.DataFrame, options: ReadOptions
) -> "pd.Series[str]":
    stated = None if nodes.kind is None else _kinds(batch[nodes.kind])
    kind = kinds_of_nodes(stated, options)
    ids = _ids(body, nodes, batch, kind)
    found.check_identifiers(ids.to_frame("id"))
    found.nodes.update(ids.tolist())
    _describe(found, nodes, ids, batch, kind)
    if nodes.kind is None and (space := id_space(body.title(nodes.id))):
        found.labels.update(dict.fromkeys(ids.tolist(), space))
    if stated is not None and nodes.names and not (options.kinds or options.same_kind):
        renamed = ids.map(found.names).astype(TEXT).fillna("") != batch[nodes.names[0]]
        refuse_two_kinds(found, ids[renamed & (batch[nodes.names[0]] != "")], stated)
    return ids


def _ids(
    body: Body, part: Described, batch: pd.DataFrame, kind: "pd.Series[str] | None"
) -> "pd.Series[str]":
    ids, space = batch[part.id], id_space(body.title(part.id))
    if space:
        return ids.where(ids == "", f"{space}:" + ids)
    return ids if kind is None else prefixed(ids, kind)


def _describe(
    found: Collection,
    part: Described,
    ids: "pd.Series[str]",
    batch: pd.DataFrame,
    kind: "pd.Series[str] | None",
) -> None:
    _remember(found.names, ids, *(batch[at] for at in part.names))
    if kind is not None:
        _remember(found.labels, ids, kind)
    elif part.kind is not None:
        _remember(found.labels, ids, _kinds(batch[part.kind]))


def _kinds(cells: "pd.Series[str]") -> "pd.Series[str]":
    """The first of several: `A;B` (neo4j-admin), `:A:B` (APOC) or `A|B` (KGX)."""
    specific = cells.str.replace(r"^(biolink:(NamedThing|Entity)\|)+", "", regex=True)
    return specific.str.replace(r"^:([^:]*).*$|^([^;|]*).*$", r"\1\2", regex=True)


def _remember(known: dict[str, str], ids: "pd.Series[str]", *columns: "pd.Series[str]") -> None:
    """The first value that an id is given stands."""
    for values in columns:
        fresh = (values != "") & ~(ids.where(values != "", "").duplicated())
        for id_, value in zip(ids[fresh].tolist(), values[fresh].tolist(), strict=True):
            known.setdefault(id_, value)


def _drop_comments(found: Collection) -> None:
    """`#made by Ann, May 3, 2024` has three fields, but unlike `#1 Hit` no relation of the file."""
    facts = found.facts()
    if (hashed := facts["head"].str.startswith("#")).any():
        prose = facts["head"].str.match(r"#+\pL.* ") & ~facts["relation"].isin(
            facts["relation"][~hashed]
        )
        if prose.any() and found.format != "TSV" and not hashed.all():
            found.skipped["comment"] += int(prose.sum())
            found.keep(facts[~prose])


def _scope_blank_nodes(found: Collection) -> None:
    """Keeps one file's `_:b0` apart from another's, and the same each time that it is read."""
    facts = found.facts()
    digest = sha256(facts.to_csv(index=False).encode()).hexdigest()[:12]
    blank = {id_ for id_ in found.entities() if id_.startswith("_:")}
    found.rename({id_: f"_:{digest}-{id_[2:]}" for id_ in blank})
