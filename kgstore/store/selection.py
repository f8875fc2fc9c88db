"""The part of a database that a command works on."""

from collections.abc import Iterable, Set
from dataclasses import dataclass

from kgstore.records import Triple

Query = tuple[str | None, str, str | None]  # head, relation, tail; None stands for any entity


@dataclass(frozen=True)
class Selection:
    """Nothing chosen means every label and type, with keys that kgstore finds for itself."""

    keys: tuple[str, ...] = ()  # each is `Label.property`
    labels: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # display names, written like keys
    ignored: tuple[str, ...] = ()  # properties that are not read, likewise

    @property
    def partial(self) -> bool:
        return bool(self.labels or self.types)

    def scope(
        self, entities: Iterable[str], relations: Iterable[str], only: Iterable[str] | None
    ) -> "Scope":
        """What a command covers, if it read these entities and relations and asked for `only`."""
        if self.partial:
            return Scope(set(entities), set(relations if only is None else only))
        return Scope(relations=None if only is None else set(only))


@dataclass(frozen=True)
class Scope:
    """The edges that a command covers, and so may replace. None puts no limit."""

    entities: Set[str] | None = None
    relations: Set[str] | None = None
    queries: Set[Query] | None = None

    def __contains__(self, edge: Triple) -> bool:
        head, relation, tail = edge
        if self.entities is not None and not (head in self.entities and tail in self.entities):
            return False
        if self.relations is not None and relation not in self.relations:
            return False
        asked = ((h, relation, t) for h in (head, None) for t in (tail, None))
        return self.queries is None or any(query in self.queries for query in asked)
