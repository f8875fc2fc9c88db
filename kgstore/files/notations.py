"""The ways in which tools wrap their values, and tell a literal from an entity."""

import re

import pandas as pd

from kgstore.facts import COLUMNS
from kgstore.files.collection import Collection
from kgstore.files.layout import Described, Edges, Layout
from kgstore.files.spreadsheet import GUARD_COLUMN, unguard
from kgstore.files.table import Body

_TEXT_LITERAL = r"""^(?:"(.*)"|'(.*)')(?:@[\w-]+|\^\^.*)?$"""
_TAGGED_LITERAL = r"""["'].*["'](@[a-z]{2,3}(-\w+)*|\^\^.+)|\^\d{4}-.*"""
_NUMBER = r"[-+]?\.?\d[\d.]*([eE][-+]?\d+)?"
# Quoted text, a date, a place, a truth value, or a number with its tolerance and unit.
_KGTK_LITERAL = rf"""["'].*|[\^@][-+\d].*|True|False|{_NUMBER}(\[.*\])?(Q\d+|[a-z/]+)?"""


def is_sparql(body: Body) -> bool:
    return bool(body.header) and all(cell.startswith("?") for cell in body.header.cells)


def unwrapped(found: Collection, layout: Layout, batch: pd.DataFrame) -> pd.DataFrame:
    """The rows that join two entities, without what a tool has put around every value."""
    if layout.edges and GUARD_COLUMN not in layout.body.header.cells:
        batch = _without_literals(found, layout.body, layout.edges, batch)
    return bare(layout.body, batch)


def bare(body: Body, batch: pd.DataFrame) -> pd.DataFrame:
    if GUARD_COLUMN in (cells := body.header.cells):
        return batch.apply(unguard)
    if is_sparql(body):
        return _replaced(_replaced(batch, r"^<(.*)>$"), r'^"(.*)"(?:@[\w-]+|\^\^<.*>)?$')
    if any(re.fullmatch(r"type\(\w+\)", cell) for cell in cells):  # Neo4j Browser
        return _replaced(batch, r'^"(.*)"$')
    return batch


def _without_literals(
    found: Collection, body: Body, edges: Edges, batch: pd.DataFrame
) -> pd.DataFrame:
    heads, tails = batch[edges.head.id], batch[edges.tail.id]
    if is_sparql(body):
        literal = ~tails.str.match("<|_:|$")
    elif {"node1", "label", "node2"} <= set(body.header.cells):
        literal = tails.str.fullmatch(_KGTK_LITERAL) & ~heads.str.fullmatch(_NUMBER)
        if isinstance(edges.relation, Described):
            named = literal & (batch[edges.relation.id] == "label")
            _remember_labels(found, heads[named], tails[named])
    elif all(own.startswith("<") for own in body.values(edges.head.id)):  # RDF's terms, in a table
        literal = tails.str.match(_TEXT_LITERAL) & heads.str.endswith(">")
    elif list(body.header.cells[:3]) != COLUMNS:  # kgstore's own exports hold only entities
        literal = tails.str.fullmatch(_TAGGED_LITERAL)
    else:
        return batch
    found.skipped["literal"] += int(literal.sum())
    return batch[~literal] if literal.any() else batch


def _remember_labels(found: Collection, ids: "pd.Series[str]", labels: "pd.Series[str]") -> None:
    texts = labels.str.replace(_TEXT_LITERAL, r"\1\2", regex=True).str.replace(
        r"\\(.)", r"\1", regex=True
    )
    for id_, label, text in zip(ids, labels, texts, strict=True):
        if id_ not in found.names or label.endswith("@en"):
            found.names[id_] = text


def _replaced(batch: pd.DataFrame, pattern: str) -> pd.DataFrame:
    return pd.DataFrame({at: batch[at].str.replace(pattern, r"\1", regex=True) for at in batch})
