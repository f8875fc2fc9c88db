"""The table of candidates that a reviewer fills in, and reading it back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files import rdf
from kgstore.files.columnar import FrameTable, ParquetTable
from kgstore.files.formats import open_table
from kgstore.files.headers import find_body
from kgstore.files.reading import read_triples
from kgstore.files.spreadsheet import GUARD_COLUMN, unguard
from kgstore.files.streams import extension
from kgstore.files.table import Body, Table, quoted
from kgstore.files.vocabulary import word
from kgstore.records import Candidate, Triple

_ACCEPT = {"accept", "accepted", "yes", "y", "true", "1"}
_REJECT = {"reject", "rejected", "no", "n", "false", "0"}
_PLAIN_WORDS = {"accept": True, "accepted": True, "reject": False, "rejected": False}
_NAMES = [f"{column}_name" for column in COLUMNS]
_EXPORTED = ["rank", *COLUMNS, *_NAMES, "confidence", "score", "why", "decision", "key"]
_KEY_PREFIX = "edge:"
# What a spreadsheet rewrites: 007, 1e5, 1/2, a long number, TRUE, and genes such as SEPT2.
_FRAGILE = re.compile(
    r"(?![1-9]\d{0,10}$|0$)(?=.*\d)(?:[-+\d\s.,:/%$€£()et]|[ap]m|"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\b|"
    r"(?:jan|feb|mar|march|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)(?=\d))+|true|false",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Review:
    """The edges in an edited export or a list of triples, by what its `decision` column says."""

    source: str
    other_columns: tuple[str, ...]  # beside the head, relation and tail
    accepted: list[Triple] = field(default_factory=list)
    rejected: list[Triple] = field(default_factory=list)
    undecided: list[Triple] = field(default_factory=list)  # blank, or the file has no such column

    @property
    def is_plain(self) -> bool:
        """Whether it is only a list of triples, so that every row is meant."""
        return not (self.other_columns or self.accepted or self.rejected)

    def require_marks(self) -> None:
        if self.accepted or self.rejected:
            return
        unknown = [name for name in self.other_columns if name not in _EXPORTED]
        rename = f" If they are in {quoted(unknown)}, rename that column." if unknown else ""
        raise KgstoreError(
            f"{self.source}: no row has a decision, so nothing was changed. Write accept or reject "
            f"in a column named decision.{rename} To mean every row, give `accept --file` or "
            "`reject --file` only the columns head, relation and tail."
        )

    def facts(self) -> list[Triple]:
        """Every row of a list of facts, provided that no column could say which are meant."""
        others = [name for name in self.other_columns if name not in _NAMES]
        if others or self.accepted or self.rejected:
            columns = quoted(others or ["decision"])
            raise KgstoreError(
                f"{self.source}: every row would be removed, whatever {columns} says of it. Keep "
                "just the rows that you mean, and only their head, relation and tail."
            )
        return self.undecided


def review_table(candidates: Sequence[Candidate]) -> pd.DataFrame:
    """A row for each candidate. `key` repeats its ids in a form that no spreadsheet alters."""
    rows = [
        (
            *(rank, edge.head, edge.relation, edge.tail),
            edge.head_name or edge.head,
            edge.relation_name or edge.relation,
            edge.tail_name or edge.tail,
            *(edge.confidence, edge.score, " ".join(" | ".join(edge.why).split()), ""),
            _KEY_PREFIX + "|".join(map(quote, (edge.head, edge.relation, edge.tail))),
        )
        for rank, edge in enumerate(candidates, 1)
    ]
    return pd.DataFrame(rows, columns=_EXPORTED)


def read_review(source: str | PathLike[str] | pd.DataFrame) -> Review:
    """Read an export of candidates after editing, or any file or frame of triples."""
    if isinstance(source, pd.DataFrame):
        # Its rows were chosen in Python, so only decisions that someone wrote in it count.
        kept = [name for name in source if name in (*COLUMNS, "key") or _has_marks(source[name])]
        return replace(_read(FrameTable(source[kept])), other_columns=())
    if extension(Path(source)) in rdf.FORMATS:
        return Review(str(source), (), undecided=read_triples(source))
    with open_table(Path(source)) as table:
        return _read(table)


def _has_marks(column: "pd.Series[Any]") -> bool:
    words = column.dropna().astype(str).str.strip().str.casefold()
    return word(str(column.name)) == "decision" or bool(words.isin(_PLAIN_WORDS).any())


def _read(table: Table) -> Review:
    body, places = _find_columns(table)
    titles = {at: body.title(at) for at in _filled_columns(body) if at not in places[:3]}
    # Parquet's other columns may hold anything, so only their names are looked at.
    unknown = [at for at in titles if titles[at] not in _EXPORTED and at not in places]
    unknown = [] if isinstance(table, ParquetTable) else unknown
    review, decided = Review(table.name, tuple(titles.values())), dict[Triple, bool]()
    for number, head, relation, tail, decision, key, *notes in _rows(table, body, places + unknown):
        edge = _restore(table, number, (head, relation, tail), key)
        if decision and decision.casefold() not in _ACCEPT | _REJECT:
            message = f"{quoted([decision])} is no decision. Write accept, reject or nothing."
            raise table.error(message, number)
        accepted = decision.casefold() in _ACCEPT if decision else None
        for at, note in zip(unknown, notes, strict=True):
            if _PLAIN_WORDS.get(note.casefold(), accepted) != accepted:
                raise table.error(
                    f"{titles[at]!r} says {note}, but only a column named decision is read. "
                    "Rename it, or move its decisions there.",
                    number,
                )
        if accepted is None:
            review.undecided.append(edge)
            continue
        if edge not in decided:
            (review.accepted if accepted else review.rejected).append(edge)
        if decided.setdefault(edge, accepted) != accepted:
            message = f"{quoted(edge)} is both accepted and rejected. Keep one of the rows."
            raise table.error(message, number)
    return review


def _find_columns(table: Table) -> tuple[Body, list[int]]:
    """Where the head, relation, tail, decision and key are. -1 is for one that is absent."""
    body = find_body(table, COLUMNS)
    if header := body.header:
        (head, tail), relation = (header.ends() or [(-1, -1)])[0], header.relations()
        places = [head, *(header.named("relation") or relation or [-1])[:1], tail]
        # An export's names must not stand in for its ids, since two entities may share one.
        places = [-1 if at >= 0 and header.cells[at] in _NAMES else at for at in places]
        places += [(header.named(name) or [-1])[0] for name in ("decision", "key")]
    else:
        places = [at if at < body.used_width else -1 for at in range(4)] + [-1]
    for name, at in zip(COLUMNS, places, strict=False):
        if at < 0:
            raise table.error(
                f"there is no column {name!r}. Keep the header of `kgstore export candidates`."
            )
    return body, places


def _filled_columns(body: Body) -> Iterator[int]:
    """The columns with a name or any text, but for row numbers and kgstore's own guard."""
    for at in range(body.width):
        title, values = body.header.cells[at] if body.header else "", body.values(at)
        numbering = at == 0 and word(title) in ("", "unnamed0") and "".join(values).isdigit()
        if (title or "".join(values).strip()) and title != GUARD_COLUMN and not numbering:
            yield at


def _rows(table: Table, body: Body, columns: list[int]) -> Iterator[tuple[Any, ...]]:
    guarded = body.header is not None and GUARD_COLUMN in body.header.cells
    for batch in table.batches(body, sorted({*columns} - {-1})):
        cells = batch.apply(unguard) if guarded else batch
        yield from cells.reindex(columns=sorted({*columns}), fill_value="")[columns].itertuples()


def _restore(table: Table, number: int, cells: Triple, key: str) -> Triple:
    """The edge that a row stood for, whatever a spreadsheet made of its cells."""
    ids = [unquote(part) for part in key.removeprefix(_KEY_PREFIX).split("|")]
    if not key.startswith(_KEY_PREFIX) or len(ids) != 3:
        if not all(cells):
            raise table.error(f"{quoted(cells)} has a gap. Fill it in, or remove the row.", number)
        return cells
    for cell, id_ in zip(cells, ids, strict=True):
        if _bare(cell) != _bare(id_) and not _FRAGILE.fullmatch(id_[:40]):
            raise table.error(
                f"this row was exported for {quoted([id_])} and now says {quoted([cell])}. "
                "Sort whole rows only, or empty its key if you meant another edge.",
                number,
            )
    return ids[0], ids[1], ids[2]


def _bare(text: str) -> str:
    return re.sub(r"[\s'\"]", "", text)
