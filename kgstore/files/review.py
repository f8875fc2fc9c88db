"""The table of candidates that a reviewer fills in, and reading it back."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack
from urllib.parse import quote, unquote

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files.formats import Source, open_tables, rdf_format
from kgstore.files.headers import find_body
from kgstore.files.kinds import prefixed
from kgstore.files.layout import find_layout
from kgstore.files.marks import meets
from kgstore.files.options import Reading, ReadOptions
from kgstore.files.readings import columns_option
from kgstore.files.spellings import may_vary
from kgstore.files.spreadsheet import GUARD_COLUMN, unguard
from kgstore.files.table import TEXT, Body, Table, question, quoted
from kgstore.files.triples import better_order, read_triples, respelled
from kgstore.files.vocabulary import Header, word
from kgstore.graph import Graph
from kgstore.records import Candidate, NamedEdge, Suspect, Triple

_ACCEPT = {"accept", "accepted", "yes", "y", "true", "1"}
_REJECT = {"reject", "rejected", "no", "n", "false", "0"}
_PLAIN_WORDS = {
    **{own: own for own in ("accept", "reject", "keep", "remove", "replace")},
    **{"accepted": "accept", "rejected": "reject", "kept": "keep"},
    **{"removed": "remove", "replaced": "replace"},
}
_DECISIONS = dict.fromkeys(_ACCEPT, "accept") | dict.fromkeys(_REJECT, "reject") | _PLAIN_WORDS
_GROUPS = ("accepted", "rejected", "undecided", "kept", "removed", "replaced")
_NAMES = [f"{column}_name" for column in COLUMNS]
_EXPORTED = ["rank", *COLUMNS, *_NAMES, "confidence", "score", "why", "decision", "key"]
_OF_SUSPECTS = ["rank", *COLUMNS, *_NAMES, "doubt", "instead", "why", "decision", "key"]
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
    places: tuple[int, ...] = ()  # of the head, relation and tail, if no header names them
    kept: list[Triple] = field(default_factory=list)  # these three are facts, and not candidates
    removed: list[Triple] = field(default_factory=list)
    replaced: list[Triple] = field(default_factory=list)
    instead: list[str] = field(default_factory=list)  # what each of those says, if a column does

    @property
    def decided(self) -> dict[str, list[Triple]]:
        facts = {"keep": self.kept, "remove": self.removed, "replace": self.replaced}
        return {"accept": self.accepted, "reject": self.rejected} | facts

    def checked(self, graph: Callable[[], Graph]) -> "Review":
        """With the graph's spellings. Refused if its columns seem to be in another order."""
        groups = {name: getattr(self, name) for name in _GROUPS}
        rows = [row for group in groups.values() for row in group]
        if self.places and rows and (order := better_order(graph(), rows)):
            answer = {columns_option(*(self.places[at] for at in order)): "to read them so"}
            doubt = f"{self.source}: its columns fit the graph only in another order"
            raise KgstoreError(question(doubt, rows, answer))
        if not any(may_vary(id_) for row in rows for id_ in row):
            return self
        spelled: dict[str, Any] = {
            name: respelled(graph(), own, None) for name, own in groups.items()
        }
        return replace(self, **spelled)

    @property
    def is_plain(self) -> bool:
        """Whether it is only a list of triples, so that every row is meant."""
        return not (self.other_columns or any(self.decided.values()))

    def require_marks(self) -> None:
        if any(self.decided.values()):
            return
        if "doubt" in self.other_columns:
            raise KgstoreError(
                f"{self.source}: no row has a decision, so nothing was changed. Write keep, remove "
                "or replace in the column named decision."
            )
        unknown = [name for name in self.other_columns if name not in _EXPORTED]
        rename = f" If they are in {quoted(unknown)}, rename that column." if unknown else ""
        raise KgstoreError(
            f"{self.source}: no row has a decision, so nothing was changed. Write accept or reject "
            f"in a column named decision.{rename} To mean every row, give `accept` or "
            "`reject` only the columns head, relation and tail."
        )

    def facts(self, verdict: str = "remove") -> list[Triple]:
        """Every row of a list of facts, provided that no column could say which are meant."""
        others = [name for name in self.other_columns if name not in _NAMES]
        if others or any(self.decided.values()):
            columns, done = (
                quoted(others or ["decision"]),
                "kept" if verdict == "keep" else f"{verdict}d",
            )
            raise KgstoreError(
                f"{self.source}: every row would be {done}, whatever {columns} says of it. Keep "
                "just the rows that you mean, and only their head, relation and tail, or apply the "
                "file's decisions with `kgstore review`."
            )
        return self.undecided


def review_table(candidates: Sequence[Candidate]) -> pd.DataFrame:
    return _table(candidates, [(edge.confidence, edge.score) for edge in candidates], _EXPORTED)


def suspects_table(suspects: Sequence[Suspect]) -> pd.DataFrame:
    instead = (_names(own.instead) if own.instead else () for own in suspects)
    figures = [(own.doubt, " ".join(n)) for own, n in zip(suspects, instead, strict=True)]
    return _table(suspects, figures, _OF_SUSPECTS)


def says_instead(cell: str, suspect: Suspect) -> bool:
    """Whether this cell of an export is the suspect's suggestion."""
    return _bare(cell) == _bare("".join(_names(suspect.instead) if suspect.instead else ()))


def _table(
    edges: Sequence[Candidate | Suspect], figures: Sequence[Sequence[object]], titles: list[str]
) -> pd.DataFrame:
    """`key` repeats an edge's ids in a form that no spreadsheet alters."""
    rows = [
        (
            *(rank, edge.head, edge.relation, edge.tail, *_names(edge), *own),
            *(" ".join(" | ".join(edge.why).split()), ""),
            _KEY_PREFIX + "|".join(map(quote, (edge.head, edge.relation, edge.tail))),
        )
        for rank, (edge, own) in enumerate(zip(edges, figures, strict=True), 1)
    ]
    return pd.DataFrame(rows, columns=titles)


def _names(edge: Candidate | NamedEdge) -> Triple:
    return (
        edge.head_name or edge.head,
        edge.relation_name or edge.relation,
        edge.tail_name or edge.tail,
    )


def read_review(source: Source, **reading: Unpack[Reading]) -> Review:
    """Read an export of candidates after editing, or any file or frame of triples."""
    options = ReadOptions.of(**reading)
    if len(options.sheets) > 1:
        raise KgstoreError("Decisions are read from one sheet at a time. Give --sheet once.")
    for table in () if rdf_format(source) else open_tables(source, options):
        if table.has_header and Header(table.top[0].cells).marked("head"):
            break
        review, others = _read(table, options)
        if not isinstance(source, pd.DataFrame):
            return review
        # Its rows were chosen in Python, so only the columns that may hold decisions count.
        marked = [name for name, cells in others if word(name) == "decision" or _are_marks(cells)]
        return replace(review, other_columns=tuple(name for name in marked if name != "joined"))
    return Review(str(source), (), undecided=read_triples(source, **reading))


def _are_marks(cells: "pd.Series[str]") -> bool:
    values = set(cells.str.casefold())
    return len(values) > 1 and values <= {*_ACCEPT, *_REJECT, "x", ""}


def _read(table: Table, options: ReadOptions) -> tuple[Review, list[tuple[str, "pd.Series[str]"]]]:
    """The review, and the name and cells of each column beside the head, relation and tail."""
    body, places = _find_columns(table, options)
    batches = table.batches(body, range(body.width), [at for at in places[:3] if at >= 0])
    cells = pd.concat([*batches] or [_no_rows(body.width)])
    if GUARD_COLUMN in body.header.cells:
        cells = cells.apply(unguard)
    if places[1] < 0:
        cells[body.width], places[1] = options.columns[1][1:], body.width
    for at, kind in zip(places[:3:2], options.kinds, strict=False):
        cells[at] = prefixed(cells[at], pd.Series(kind, cells.index, TEXT))
    taken = places[:3]
    if options.where:
        if not (tested := body.find(options.where.column)):
            raise table.error(f"there is no column {options.where.column!r}. Check --where.")
        cells, taken = cells[meets(cells[tested[0]], options.where)], [*taken, tested[0]]
        places[3] = -1 if places[3] == tested[0] and not body.header else places[3]
    others = [at for at in range(body.width) if at not in taken and _counts(body, at, cells[at])]
    notes = [at for at in others if at != places[3] and body.title(at) not in _NAMES]
    guessed = () if body.header.ends() or options.columns else tuple(places[:3])
    review = Review(table.name, tuple(map(body.title, others)), places=guessed)
    decided: dict[Triple, str] = {}
    rows = cells.reindex(columns=[*cells, -1], fill_value="")[places + notes].itertuples()
    for number, head, relation, tail, decision, key, *remarks in rows:
        edge = _restore(table, number, (head, relation, tail), key)
        meant = _DECISIONS.get(decision.casefold())
        # Of a suspect, "yes" could mean that the fact is right, or that the suspicion is.
        of_suspects = {"doubt", "instead"} <= {*body.header.cells}
        if decision and (not meant or (of_suspects and meant in ("accept", "reject"))):
            words = "keep, remove, replace" if of_suspects else "accept, reject"
            message = f"{quoted([decision])} is no decision. Write {words} or nothing."
            raise table.error(message, number)
        for at, remark in zip(notes, remarks, strict=True):
            said = _PLAIN_WORDS.get(remark.casefold(), meant)
            if said != meant and of_suspects != (said in ("accept", "reject")):
                raise table.error(
                    f"{body.title(at)!r} says {remark}, but only the first column named decision "
                    "is read. Rename it, or move its decisions there.",
                    number,
                )
        if meant is None:
            review.undecided.append(edge)
            continue
        if edge not in decided:
            review.decided[meant].append(edge)
            if meant == "replace" and of_suspects:
                review.instead.append(str(cells.at[number, body.header.cells.index("instead")]))
        if (first := decided.setdefault(edge, meant)) != meant:
            message = f"{quoted(edge)} is marked both {first} and {meant}. Keep one of the rows."
            raise table.error(message, number)
    return review, [(body.title(at), cells[at]) for at in others]


def _find_columns(table: Table, options: ReadOptions) -> tuple[Body, list[int]]:
    """Where the head, relation, tail, decision and key are. -1 is for one that is absent."""
    body = find_body(table, COLUMNS, options.header)
    exported = body.header.named("key") and body.header.named("decision")
    layout = find_layout(table, options) if options.columns and not exported else None
    if layout and (edges := layout.edges):
        body, middle = layout.body, -1 if isinstance(edges.relation, str) else edges.relation.id
        places = [edges.head.id, middle, edges.tail.id]
        spare = [at for at in range(body.width) if at not in places]
        decisions = body.header.named("decision") if body.header else spare
        return body, [*places, next(iter(decisions), -1), -1]
    if (header := body.header) and not header.is_numbered():
        (head, tail), relation = (header.ends() or [(-1, -1)])[0], header.relations()
        places = [head, *(header.named("relation") or relation or [-1])[:1], tail]
        # An export's names must not stand in for its ids, since two entities may share one.
        places = [-1 if at >= 0 and header.cells[at] in _NAMES else at for at in places]
        places += [(header.named(name) or [-1])[0] for name in ("decision", "key")]
    else:
        places = [at if at < body.width else -1 for at in range(4)] + [-1]
    for name, at in zip(COLUMNS, places, strict=False):
        if at < 0:
            raise table.error(
                f"there is no column {name!r}. Keep the header of `kgstore export candidates`."
            )
    return body, places


def _no_rows(width: int) -> pd.DataFrame:
    return pd.DataFrame(columns=range(width), dtype=TEXT)


def _counts(body: Body, column: int, cells: "pd.Series[str]") -> bool:
    """Whether a column has a name or any text, and is neither row numbers nor kgstore's guard."""
    title = body.header.cells[column] if body.header else ""
    numbers = cells.str.isdigit().all() and cells.is_unique and cells.tolist() != ["1", "0"]
    numbering = column == 0 and word(title) in ("", "unnamed0") and numbers
    return bool(title or (cells != "").any()) and title != GUARD_COLUMN and not numbering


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
    return re.sub(r"[\s'\"]", "", unicodedata.normalize("NFC", text))
