"""Facts as they were read, before they are numbered or stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from kgstore.properties import Properties

COLUMNS = ["head", "relation", "tail"]


@runtime_checkable
class Network(Protocol):
    """A NetworkX graph of any class."""

    nodes: Any
    edges: Any

    def is_directed(self) -> bool: ...
    def is_multigraph(self) -> bool: ...


@dataclass(frozen=True)
class FileReport:
    """What one file gave."""

    path: str
    format: str
    columns: tuple[str, ...]  # the ones taken, as the file names them
    read: int  # facts, duplicates included
    duplicates: int  # of an earlier row, in this file or one before it
    skipped: dict[str, int] = field(default_factory=dict)  # rows, by reason
    notes: tuple[str, ...] = ()  # on how it was read
    nodes: int = 0  # that it lists or describes


@dataclass(frozen=True, eq=False)
class Facts:
    """Distinct facts, in the order that they were read."""

    frame: pd.DataFrame  # text columns: head, relation, tail
    names: dict[str, str] = field(default_factory=dict)
    relation_names: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # each entity's kind, where stated
    reports: tuple[FileReport, ...] = ()
    undirected: frozenset[str] = frozenset()  # relations whose facts stand for their reverses too
    nodes: Sequence[str] = ()  # entities that are listed, whether or not they are in a fact
    properties: Properties = field(default_factory=dict)
    guessed_names: dict[str, str] = field(default_factory=dict)  # for entities that have no other
