"""A graph's properties by column. A *field* is one property of one label."""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from kgstore.adjacency import Doubles, Ints
from kgstore.engine.sparse_rows import Matrix, matrix
from kgstore.graph import Graph
from kgstore.properties import Point, Scalar, as_text
from kgstore.sensitive import look_secret

Derived = TypeVar("Derived")

ID, NAME = "id", "name"  # stand for an entity's own, where no property has them
_LONGEST_VALUE = 200  # characters. A longer text is never equal to another by design
_NO_VALUES = {"", "null", "none", "n/a", "nan", "unknown"}
_LONGEST_DOCUMENT = 4000
_OPENING = re.compile(r"(?:[^\s,;:.(]+ ?){0,6}")


class Field(NamedTuple):
    label: str
    name: str


class Cells(NamedTuple):
    """A list's items are cells of their own."""

    entities: list[int]
    values: list[Scalar]


class Fields:
    """All that rests only on the entities, and so is shared by every split of the facts."""

    _latest: "Fields | None" = None

    def __init__(self, graph: Graph) -> None:
        self._sources, self.count = _sources(graph), graph.entity_count
        self._derived: dict[object, Any] = {}
        self.cells = defaultdict[Field, Cells](lambda: Cells([], []))
        self.names = [graph.names.get(entity, "") for entity in graph.entities]
        labels = [graph.labels.get(entity, "") for entity in graph.entities]
        self.labels: Ints = pd.factorize(np.array(labels, object))[0]
        for number, (entity, label) in enumerate(zip(graph.entities, labels, strict=True)):
            own = dict(graph.properties.get(entity, {}))
            if self.names[number] and self.names[number] not in own.values():
                own.setdefault(NAME, self.names[number])
            if not graph.namespaced:
                own.setdefault(ID, entity.removeprefix(f"{label}:"))
            for name, value in own.items():
                cells, items = (
                    self.cells[Field(label, name)],
                    value if isinstance(value, list) else [value],
                )
                cells.entities.extend([number] * len(items))
                cells.values.extend(items)
        self.cells.default_factory = None

    @classmethod
    def of(cls, graph: Graph) -> "Fields":
        latest = cls._latest
        if latest is None or any(
            a is not b for a, b in zip(latest._sources, _sources(graph), strict=True)
        ):
            latest = cls._latest = cls(graph)
        return latest

    def derived(self, build: Callable[..., Derived], *settings: object) -> Derived:
        """What `build` makes of these fields, which it is asked only once."""
        if (key := (build, *settings)) not in self._derived:
            self._derived[key] = build(self, *settings)
        return self._derived[key]  # type: ignore[no-any-return]

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """Each short value by entity and field, as a code that equal values share."""
        parts = [
            pd.DataFrame({"entity": own.entities, "field": at, "text": [*map(_token, own.values)]})
            for at, own in enumerate(self.cells.values())
        ]
        nothing = pd.DataFrame({"entity": [0], "field": 0, "text": ""})
        every = pd.concat([nothing, *parts], ignore_index=True)
        folded = every["text"].str.casefold()
        every["value"] = pd.factorize(folded)[0]
        return every[~folded.isin(_NO_VALUES)].drop_duplicates(["entity", "field", "value"])

    def values_of(self, field: Field) -> Matrix:
        """Entities by the codes of their values."""
        return self.derived(Fields._values_of, field)

    def numbers_of(self, field: Field) -> Doubles:
        """By entity, with NaN for none. A date is in days."""
        return self.derived(Fields._numbers_of, field)

    @cached_property
    def numeric(self) -> list[Field]:
        """The fields that mostly hold numbers or dates, the fullest first."""
        counts = {
            field: np.isfinite([*map(_number, own.values[:200])]).mean() * len(own.values)
            for field, own in self.cells.items()
        }
        found = (
            field for field, count in counts.items() if 2 * count > len(self.cells[field].values)
        )
        return sorted(found, key=lambda field: -counts[field])

    @cached_property
    def textual(self) -> list[Field]:
        """The fields that hold words, the shortest first, as a title comes before a body."""
        lengths = {}
        for field, own in self.cells.items():
            texts = [value[:200] for value in own.values[:200] if isinstance(value, str)]
            if (
                field.name != ID
                and any(map(str.isalpha, "".join(texts)))
                and not look_secret(texts)
            ):
                lengths[field] = np.mean([*map(len, texts)])
        return sorted(lengths, key=lengths.__getitem__)

    @cached_property
    def documents(self) -> list[str]:
        """Each entity's name and texts."""
        parts = [[name] * bool(name) for name in self.names]
        for field in self.textual:
            for entity, value in zip(*self.cells[field], strict=True):
                if isinstance(value, str) and value != self.names[entity]:
                    parts[entity].append(value[:_LONGEST_DOCUMENT])
        return ["; ".join(own)[:_LONGEST_DOCUMENT] for own in parts]

    @cached_property
    def headings(self) -> list[str]:
        """Each entity's name, or for want of one the first words of its text."""
        openings = (_OPENING.match(document) for document in self.documents)
        return [
            name or (own[0] if own else "") for name, own in zip(self.names, openings, strict=True)
        ]

    def texts_of(self, entity: int) -> dict[str, str]:
        """Those of its properties that its document was made from."""
        entities, properties, _, labels = self._sources
        values = {NAME: self.names[entity], **properties.get(entities[entity], {})}
        own = (key for label, key in self.textual if label == labels.get(entities[entity], ""))
        return {key: as_text(values[key]) for key in own if values.get(key)}

    def _values_of(self, field: Field) -> Matrix:
        place = [*self.cells].index(field) if field in self.cells else -1
        own = self.tokens[self.tokens["field"] == place]
        return matrix(
            own["entity"],
            own["value"],
            (self.count, 1 + self.tokens["value"].to_numpy().max(initial=0)),
        )

    def _numbers_of(self, field: Field) -> Doubles:
        found, (entities, values) = (
            np.full(self.count, np.nan),
            self.cells.get(field, Cells([], [])),
        )
        found[entities[::-1]] = [*map(_number, values[::-1])]
        return found


def _sources(graph: Graph) -> tuple[Any, ...]:
    return graph.entities, graph.properties, graph.names, graph.labels


def _token(value: Scalar) -> str:
    if isinstance(value, str):
        return value.strip() if len(value) <= _LONGEST_VALUE else ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if isinstance(value, Point) else as_text(value)


def _number(value: Scalar) -> float:
    if isinstance(value, datetime):
        since = value.replace(tzinfo=value.tzinfo or UTC) - datetime(1, 1, 1, tzinfo=UTC)
        return 1 + since.total_seconds() / 86_400
    if isinstance(value, date):
        return value.toordinal()
    return value if isinstance(value, int | float) and not isinstance(value, bool) else np.nan
