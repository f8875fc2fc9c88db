"""A list of edges, a batch at a time, with whatever else its rows say."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kgstore.facts import COLUMNS
from kgstore.files.formats import Source, open_tables, rdf_format
from kgstore.files.layout import Described, Edges, Layout, find_layout
from kgstore.files.marks import meets
from kgstore.files.notations import bare
from kgstore.files.options import ReadOptions
from kgstore.files.rdf import collect_rdf
from kgstore.files.spreadsheet import GUARD_COLUMN
from kgstore.files.table import Table, quoted
from kgstore.files.tabular import triples_of
from kgstore.files.triples import better_order
from kgstore.graph import Graph
from kgstore.progress import log


def read_listed(
    source: Source, options: ReadOptions, graph: Graph, reserved: Collection[str]
) -> Iterator[pd.DataFrame]:
    """`COLUMNS`, and then the file's others. One whose name is `reserved` gets another."""
    if format := rdf_format(source):
        yield collect_rdf(Path(str(source)), format).facts()
    for table in () if format else open_tables(source, options):
        layout = find_layout(table, options)
        if layout.edges:
            yield from _rows(table, layout, _ordered(layout, graph), options, {*COLUMNS, *reserved})


def _ordered(layout: Layout, graph: Graph) -> Edges:
    """Where no header says which column is which, the graph does."""
    edges, places, body = layout.edges, layout.id_columns, layout.body
    assert edges
    if not layout.by_position or len(places) < len(COLUMNS):
        return edges
    rows = [(head, relation, tail) for head, relation, tail in body.rows(*places)]
    if not rows or not (order := better_order(graph, rows)):
        return edges
    log.info("Read the file as it fits the graph: %s.", quoted([rows[0][at] for at in order]))
    head, relation, tail = (Described(places[at]) for at in order)
    return replace(edges, head=head, relation=relation, tail=tail)


def _rows(
    table: Table, layout: Layout, edges: Edges, options: ReadOptions, taken: set[str]
) -> Iterator[pd.DataFrame]:
    body, ids, others = layout.body, layout.id_columns, {}
    for at in range(body.width):
        used = at < body.used_width or any(body.values(at))
        if used and at not in ids and (title := body.title(at)) != GUARD_COLUMN:
            while title in taken or title in others:
                title = f"input_{title}"
            others[title] = at
    tested = body.find(options.where.column)[:1] if options.where else []
    if options.where and not tested:
        raise table.error(f"there is no column {options.where.column!r}. Check --where.")
    kinds = [end.kind for end in (edges.head, edges.tail) if end.kind is not None]
    for text, whole in table.whole_batches(body, sorted({*ids, *kinds, *tested}), ids):
        cells = (
            whole if table.is_typed or GUARD_COLUMN not in body.header.cells else bare(body, whole)
        )
        kept = cells.iloc[:, [*others.values()]].set_axis([*others], axis=1).set_axis(text.index)
        rows = pd.concat([triples_of(body, edges, bare(body, text), options), kept], axis=1)
        yield rows[meets(text[tested[0]], options.where)] if options.where else rows
