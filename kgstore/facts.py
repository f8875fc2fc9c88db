"""Facts as they were read, before they are numbered or stored."""

from dataclasses import dataclass, field

import pandas as pd

COLUMNS = ["head", "relation", "tail"]


@dataclass(frozen=True)
class FileReport:
    """What one file gave."""

    path: str
    format: str
    columns: tuple[str, ...]  # the ones taken, as the file names them
    read: int  # facts, duplicates included
    duplicates: int  # of an earlier row, in this file or one before it
    skipped: dict[str, int] = field(default_factory=dict)  # rows, by reason


@dataclass(frozen=True, eq=False)
class Facts:
    """Distinct facts, in the order that they were read."""

    frame: pd.DataFrame  # text columns: head, relation, tail
    names: dict[str, str] = field(default_factory=dict)
    relation_names: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # each entity's kind, where stated
    reports: tuple[FileReport, ...] = ()
