"""The table of candidates that a reviewer fills in, and reading it back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from urllib.parse import quote, unquote

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files.formats import open_table
from kgstore.files.headers import find_body
from kgstore.files.streams import open_bytes
from kgstore.files.table import Table, quoted
from kgstore.records import Candidate, Triple

_ACCEPT = {"accept", "accepted", "yes", "y", "true", "1"}
_REJECT = {"reject", "rejected", "no", "n", "false", "0"}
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
    """The edges in an edited export, by what its `decision` column says."""

    accepted: list[Triple] = field(default_factory=list)
    rejected: list[Triple] = field(default_factory=list)
    undecided: list[Triple] = field(default_factory=list)  # blank, or the file has no such column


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
    names = [f"{column}_name" for column in COLUMNS]
    columns = ["rank", *COLUMNS, *names, "confidence", "score", "why", "decision", "key"]
    return pd.DataFrame(rows, columns=columns)


def read_review(path: str | PathLike[str]) -> Review:
    """Read an export of candidates after editing, or any file of triples."""
    review, decided = Review(), dict[Triple, bool]()
    with open_table(Path(path)) as table:
        for number, head, relation, tail, decision, key in _rows(table):
            edge = _restore(table, number, (head, relation, tail), key)
            if not decision:
                review.undecided.append(edge)
                continue
            if decision.casefold() not in _ACCEPT | _REJECT:
                message = f"{quoted([decision])} is no decision. Write accept, reject or nothing."
                raise table.error(message, number)
            accepted = decision.casefold() in _ACCEPT
            if edge not in decided:
                (review.accepted if accepted else review.rejected).append(edge)
            if decided.setdefault(edge, accepted) != accepted:
                message = f"{quoted(edge)} is both accepted and rejected. Keep one of the rows."
                raise table.error(message, number)
    return review


def holds_decisions(path: Path) -> bool:
    """Whether a file is a review that someone has worked on, even one that no longer reads."""
    if not path.is_file():
        return False
    try:
        review = read_review(path)
    except KgstoreError:
        with open_bytes(path) as stream:
            return b"decision" in stream.read(4096).replace(b"\0", b"")
    return bool(review.accepted or review.rejected)


def _rows(table: Table) -> list[tuple[int, str, str, str, str, str]]:
    wanted = [*COLUMNS, "decision", "key"]
    body = find_body(table, COLUMNS)
    if body.header:
        places = {name: at for name in wanted for at in body.header.named(name)[:1]}
    else:
        places = dict(zip(wanted[:4], range(body.used_width), strict=False))
    if missing := [name for name in COLUMNS if name not in places]:
        raise table.error(
            f"there is no column {missing[0]!r}. Keep the header of `kgstore export candidates`."
        )
    columns = [places.get(name, -1) for name in wanted]
    return [
        row
        for batch in table.batches(body, sorted(places.values()))
        for row in batch.reindex(columns=sorted({*columns}), fill_value="")[columns].itertuples()
    ]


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
