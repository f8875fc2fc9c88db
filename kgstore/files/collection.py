"""Gathering one file's facts, batch by batch, within the limits."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files.table import TEXT, quoted
from kgstore.limits import MAX_IDENTIFIER_BYTES, MAX_RELATIONS, require_memory
from kgstore.properties import Value

Kept = TypeVar("Kept")
Complaint = Callable[[str, object], KgstoreError]  # from a message and a row's number

_COPIES_IN_MEMORY = 5  # the batches, the joined frame, and the tables that find duplicates


@dataclass
class Collection:
    """What one file holds. Its facts are in order, with duplicates."""

    path: str
    format: str
    columns: tuple[str, ...]
    complain: Complaint
    skipped: Counter[str] = field(default_factory=Counter)
    names: dict[str, str] = field(default_factory=dict)
    relation_names: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    nodes: Counter[str] = field(default_factory=Counter)  # rows in a list of nodes, by id
    properties: dict[str, dict[str, Value]] = field(default_factory=dict)  # by id
    relations: set[str] = field(default_factory=set)
    undirected: set[str] = field(default_factory=set)  # relations that the file says are
    notes: list[str] = field(default_factory=list)
    is_rdf: bool = False  # so its ids mean the same in any file
    filtered: bool = False  # it has the column that --where tests
    _undirected: list[pd.DataFrame] = field(default_factory=list)  # edges that the file says are
    _batches: list[pd.DataFrame] = field(default_factory=list)
    _bytes: int = 0

    def add(self, facts: pd.DataFrame, undirected: "pd.Series[bool] | None" = None) -> None:
        """Keep a batch of facts, indexed by row number, unless one is past a limit."""
        self.check_identifiers(facts)
        self.relations.update(facts["relation"].unique().tolist())
        if len(self.relations) > MAX_RELATIONS:
            raise self.complain(
                f"more relations than the limit of {MAX_RELATIONS:,}. Keep fewer, or use "
                "--columns if the wrong column was taken as the relation.",
                None,
            )
        self._bytes += int(facts.memory_usage(deep=True).sum())
        require_memory(f"Reading {self.path}", _COPIES_IN_MEMORY * self._bytes, "Load less of it.")
        self._batches.append(facts)
        if undirected is not None:
            self._undirected.append(facts[undirected])

    def settle_directions(self) -> None:
        """A relation is undirected if all its edges are. Any other such edge goes both ways."""
        if not self._undirected:
            return
        edges, self._undirected = pd.concat(self._undirected), []
        counts = edges["relation"].value_counts()
        whole = counts[counts == self.facts()["relation"].value_counts()[counts.index]].index
        self.undirected.update(whole)
        self.add(edges[~edges["relation"].isin(whole)].iloc[:, ::-1].set_axis(COLUMNS, axis=1))

    def keep(self, facts: pd.DataFrame) -> None:
        self._batches, self.relations = [facts], set(facts["relation"].unique().tolist())

    def drop_node(self, id_: str, reason: str) -> None:
        self.skipped[reason] += self.nodes.pop(id_)
        for described in (self.names, self.labels, self.properties):
            described.pop(id_, None)

    def rename(
        self, entities: Mapping[str, str], relations: Mapping[str, str] | None = None
    ) -> None:
        """Give some entities, and some relations, other ids."""
        relations, facts = relations or {}, self.facts()
        if not entities and not relations:
            return
        for column, ids in zip(COLUMNS, (entities, relations, entities), strict=True):
            facts[column] = facts[column].map(ids).astype(TEXT).fillna(facts[column])
        self.keep(facts)
        self.names, self.labels = (_rekeyed(own, entities) for own in (self.names, self.labels))
        self.properties = _rekeyed(self.properties, entities)
        self.nodes = Counter(entities.get(id_, id_) for id_ in self.nodes.elements())
        self.relation_names = _rekeyed(self.relation_names, relations)
        self.undirected = {relations.get(id_, id_) for id_ in self.undirected}

    def entities(self) -> set[str]:
        """Those in its facts."""
        facts = self.facts()
        return {*facts["head"].unique().tolist(), *facts["tail"].unique().tolist()}

    def check_identifiers(self, batch: pd.DataFrame) -> None:
        faults = []
        for role, values in batch.items():
            sizes = pc.binary_length(pa.array(values)).to_numpy(zero_copy_only=False)
            too_long = f"is longer than the limit of {MAX_IDENTIFIER_BYTES:,} bytes. Shorten it."
            for wrong, fault in (
                (sizes == 0, "is empty. Fill it in, or remove the row."),
                (sizes > MAX_IDENTIFIER_BYTES, too_long),
                (values.str.contains("\0", regex=False), "holds a null byte. Remove it."),
            ):
                if wrong.any():
                    faults.append((int(wrong.argmax()), f"the {role} {fault}"))
        if faults:
            at, fault = min(faults)
            raise self.complain(f"in {quoted(list(batch.iloc[at]))} {fault}", batch.index[at])

    def facts(self) -> pd.DataFrame:
        if not self._batches:
            return pd.DataFrame(columns=COLUMNS, dtype=TEXT)
        self._batches = [pd.concat(self._batches)] if self._batches[1:] else self._batches
        return self._batches[0]


def _rekeyed(values: dict[str, Kept], ids: Mapping[str, str]) -> dict[str, Kept]:
    return {ids.get(id_, id_): value for id_, value in reversed(values.items())}
