"""The further columns of a list of nodes, as their properties."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from kgstore.files.collection import Collection
from kgstore.files.layout import Layout
from kgstore.files.readings import content_columns
from kgstore.files.spreadsheet import GUARD_COLUMN
from kgstore.files.table import Table
from kgstore.files.values import file_marks, typed_column
from kgstore.properties import (
    MAX_NAME,
    Properties,
    Value,
    choose_name,
    could_name,
    unescaped,
    value_of,
)
from kgstore.sensitive import is_secret_name

MAX_PROPERTIES = 1000  # columns of one file
_SAMPLED_NODES = 1000
_OWN_COLUMNS = ("id", "name", "kind")  # with which an export starts


class NodeProperties:
    """Gathers them batch by batch, since a column's type depends on all of its values."""

    def __init__(self, table: Table, layout: Layout, found: Collection) -> None:
        self._table, self._found, self._titles = table, found, layout.body.header.cells
        self._ids: list[pd.Series[str]] = []
        self._texts: list[pd.DataFrame] = []
        self._columns = _property_columns(layout, found.notes)

    @property
    def text_columns(self) -> list[int]:
        return [] if self._table.is_typed else self._columns

    def add(self, ids: "pd.Series[str]", batch: pd.DataFrame) -> None:
        self._ids.append(ids)
        self._texts.append(batch[self.text_columns])

    def finish(self) -> None:
        """The first value that an id is given stands."""
        if not self._ids:
            return
        found, ids, texts = self._found, pd.concat(self._ids), pd.concat(self._texts)
        exported, entities, names = self._titles[:3] == _OWN_COLUMNS, ids.tolist(), set[str]()
        samples = (
            (self._titles[at], texts[at][:_SAMPLED_NODES].tolist()) for at in self.text_columns
        )
        marks = file_marks(samples, semicolons=self._table.has_semicolons)
        for at in self._columns:
            name, values = self._column(at, ids, texts, marks)
            name = (unescaped(name) if exported else name)[:MAX_NAME]
            names.add(name := f"{name}_{at + 1}" if name in names else name)
            for id_, value in zip(entities, values, strict=True):
                if value is not None:
                    found.properties.setdefault(id_, {}).setdefault(name, value)

    def _column(
        self, at: int, ids: "pd.Series[str]", texts: pd.DataFrame, marks: str
    ) -> tuple[str, list[Value | None]]:
        title = self._titles[at]
        if not self._table.is_typed:
            return typed_column(title, texts[at].tolist(), self._found.notes, marks)
        every = self._table.values(at)
        raw = [every[number - 1] for number in ids.index]
        if self._table.format == "GraphML":  # its values are text, and its titles say their type
            return typed_column(title, [own if isinstance(own, str) else "" for own in raw])
        return title, [*map(value_of, raw)]


def guess_names(properties: Properties, labels: Mapping[str, str]) -> dict[str, str]:
    """Each kind's best property, for nodes that get no name in any other way."""
    by_kind, found = defaultdict[str, list[str]](list), dict[str, str]()
    for id_ in properties:
        by_kind[labels.get(id_, "")].append(id_)
    for kind, ids in by_kind.items():
        sample = [properties[id_] for id_ in ids[:_SAMPLED_NODES]]
        names = filter(could_name, dict.fromkeys(name for own in sample for name in own))
        columns = {name: [own.get(name) for own in sample] for name in names}
        if best := choose_name(kind, columns, len(sample)):
            values = ((id_, properties[id_].get(best)) for id_ in ids)
            found |= {id_: name for id_, name in values if isinstance(name, str)}
    return found


def _property_columns(layout: Layout, notes: list[str]) -> list[int]:
    assert layout.nodes is not None
    nodes, header, found = layout.nodes, layout.body.header, []
    name = [at for at in header.named("name")[:1] if at in nodes.names]
    for at in content_columns(layout.body):
        title, taken = header.cells[at], at in (*layout.id_columns, nodes.id, nodes.kind, *name)
        if taken or title == GUARD_COLUMN or title.upper().endswith((":IGNORE", ":ACTION")):
            continue
        if is_secret_name(title) or is_secret_name(title.partition(":")[0]):
            notes.append(f"{title!r} is named as a secret, and is not read")
        else:
            found.append(at)
    if len(found) > MAX_PROPERTIES:
        notes.append(f"only the first {MAX_PROPERTIES:,} properties are read")
    return found[:MAX_PROPERTIES]
