"""The further columns of a list of nodes, as their properties."""

import pandas as pd

from kgstore.files.collection import Collection
from kgstore.files.layout import Layout
from kgstore.files.readings import content_columns
from kgstore.files.spreadsheet import GUARD_COLUMN
from kgstore.files.table import Table
from kgstore.files.values import typed_column
from kgstore.properties import MAX_NAME, Value, choose_name, unescaped, value_of
from kgstore.sensitive import is_secret_name

MAX_PROPERTIES = 1000  # columns of one file
_OWN_COLUMNS = ("id", "name", "kind")  # with which an export starts


class NodeProperties:
    """Gathers them batch by batch, since a column's type depends on all of its values."""

    def __init__(self, table: Table, layout: Layout, found: Collection) -> None:
        self._table, self._found, body = table, found, layout.body
        self._titles, self._ids, self._texts = (
            body.header.cells,
            list["pd.Series[str]"](),
            list[pd.DataFrame](),
        )
        taken = {
            *layout.id_columns,
            *([layout.nodes.id, layout.nodes.kind] if layout.nodes else ()),
        }
        taken |= set(body.header.named("name")[:1]).intersection(
            layout.nodes.names if layout.nodes else ()
        )
        free = (
            [
                at
                for at in content_columns(body)
                if at not in taken and not _is_unread(self._titles[at])
            ]
            if body.header
            else []
        )
        secret = [
            self._titles[at] for at in free if is_secret_name(self._titles[at].partition(":")[0])
        ]
        found.notes += [f"{name!r} is named as a secret, and is not read" for name in secret]
        free = [at for at in free if self._titles[at] not in secret]
        found.notes += [f"only {MAX_PROPERTIES:,} properties are read"] * (
            len(free) > MAX_PROPERTIES
        )
        self._columns = free[:MAX_PROPERTIES]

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
        exported, entities, columns = self._titles[:3] == _OWN_COLUMNS, ids.tolist(), {}
        for at in self._columns:
            name, values = self._column(at, ids, texts)
            columns[name := (unescaped(name) if exported else name)[:MAX_NAME]] = values
            for id_, value in zip(entities, values, strict=True):
                if value is not None:
                    found.properties.setdefault(id_, {}).setdefault(name, value)
        if not found.names and (naming := choose_name("", columns, len(entities))):
            named = ((id_, own.get(naming)) for id_, own in found.properties.items())
            found.names = {id_: name for id_, name in named if isinstance(name, str)}

    def _column(
        self, at: int, ids: "pd.Series[str]", texts: pd.DataFrame
    ) -> tuple[str, list[Value | None]]:
        title = self._titles[at]
        if not self._table.is_typed:
            return typed_column(title, texts[at].tolist())
        every = self._table.values(at)
        raw = [every[number - 1] for number in ids.index]
        if (
            self._table.format == "GraphML"
        ):  # whose values are text, and whose titles say their type
            return typed_column(title, [own if isinstance(own, str) else "" for own in raw])
        return title, [*map(value_of, raw)]


def _is_unread(title: str) -> bool:
    return title == GUARD_COLUMN or title.upper().endswith((":IGNORE", ":ACTION"))
