"""Accepting and rejecting candidates, judging facts, and taking any of that back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from os import PathLike
from typing import Any, Literal, Unpack

from kgstore.errors import KgstoreError
from kgstore.files import read_review
from kgstore.files.options import Reading
from kgstore.files.review import Review, says_instead
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.records import Triple
from kgstore.service.arguments import Table
from kgstore.service.graph import require_write
from kgstore.service.session import Session
from kgstore.store import Store
from kgstore.store.batches import Batch
from kgstore.store.directions import reverses
from kgstore.store.feedback import Feedback
from kgstore.store.review import Decision
from kgstore.store.store import Counts
from kgstore.store.undo import Undone

Verdict = Literal["keep", "remove", "replace"]


@dataclass(frozen=True)
class Choice:
    """Which edges a decision is about: one `edge`, those in a `file`, or a range of confidence."""

    edge: Triple | None = None  # by id, bare key or display name
    file: Table | None = None
    min_confidence: float | None = None
    below: float | None = None
    relations: Sequence[str] = ()  # narrow a range of confidence

    def __post_init__(self) -> None:
        if (self.edge is not None) + (self.file is not None) + self.ranged != 1:
            raise KgstoreError(
                "Give exactly one of: HEAD RELATION TAIL, --file, or --min-confidence or --below."
            )
        if self.relations and not self.ranged:
            raise KgstoreError("--relation narrows --min-confidence or --below. Give one of those.")

    @property
    def ranged(self) -> bool:
        return self.min_confidence is not None or self.below is not None

    def __str__(self) -> str:
        if self.edge:
            return " ".join(self.edge)
        if self.file is not None:
            return f"--file {_title(self.file)}"
        bounds = {"--min-confidence": self.min_confidence, "--below": self.below}.items()
        options = [f"{option} {value:g}" for option, value in bounds if value is not None]
        return " ".join([*options, *(f"--relation {r}" for r in sorted(set(self.relations)))])


@dataclass(frozen=True)
class Outcome:
    decision: str  # accept, reject, keep, remove or replace
    undone: bool
    batch: str | None  # that records it. None if nothing changed, or if this took something back
    count: int
    edges: list[Triple]
    skipped: dict[str, list[Triple]]  # by reason
    feedback: Feedback | None = None  # on the candidates that remain after a decision


@dataclass(frozen=True)
class Reviewed:
    batch: str | None
    accepted: int
    rejected: int
    kept: int
    removed: int
    replaced: int
    undecided: int  # rows that were left blank
    skipped: dict[str, list[Triple]]
    feedback: Feedback


@dataclass(frozen=True)
class Cleared:
    removed: Counts
    remaining: Counts


def decide(
    session: Session,
    decision: Decision,
    choice: Choice,
    *,
    undo: bool = False,
    write: bool = False,
    **reading: Unpack[Reading],
) -> Outcome:
    """Accept or reject the chosen edges as one batch, or `undo` that."""
    named, unmarked = [choice.edge] if choice.edge else None, False
    if choice.file is not None:
        rows = read_review(choice.file, **reading).checked(session.graph)
        named, unmarked = _marked(rows, decision), rows.is_plain
    require_write(session, write, "record this decision")
    store = session.store
    with session.lock():
        if choice.ranged:
            store.recalibrate()  # a review page puts that off while its list is long
        listed = store.confidences()
        known = _vocabulary(store, listed)
        triples = None if named is None else _as_stored(store, known, listed, named)
        asked = (str(choice), session.selection) if triples is None else sorted(set(triples))
        batch = Batch(f"{decision} {choice}", sha256(repr((decision, asked)).encode()).hexdigest())
        if choice.edge and triples:
            _require_possible(store, decision, triples[0], listed, undo=undo)
        if undo:
            triples = _to_take_back(store, known, decision, choice, batch.request, triples)
            changes = store.undo_decisions(decision, triples)
        else:
            triples = _in_range(known, listed, choice) if triples is None else triples
            in_bulk = choice.ranged or (unmarked and _is_threshold(listed, decision, triples))
            accept, reject = (triples, []) if decision == "accept" else ([], triples)
            changes = getattr(
                store.review(batch, accept=accept, reject=reject, in_bulk=in_bulk), decision
            )
    recorded = batch.id if changes.changed and not undo else None
    edges = changes.changed
    return Outcome(decision, undo, recorded, len(edges), edges, changes.skipped, store.feedback())


def review(
    session: Session, edges: Table, *, write: bool = False, **reading: Unpack[Reading]
) -> Reviewed:
    """Make all of a file's decisions, in one transaction."""
    rows = read_review(edges, **reading).checked(session.graph)
    rows.require_marks()
    require_write(session, write, "record these decisions")
    store, batch = session.store, Batch(f"review {_title(edges)}")
    with session.lock():
        known = _vocabulary(store, listed := store.confidences())
        asked = {name: _as_stored(store, known, listed, own) for name, own in rows.decided.items()}
        marks = Counter(edge for own in asked.values() for edge in set(own))
        # Under its id in one row, and its name in another.
        if both := [edge for edge, count in marks.items() if count > 1]:
            raise KgstoreError(f"{_shown(min(both))} has two different decisions. Keep one row.")
        stored = {own.triple: own for own in store.suspects()} if rows.instead else {}
        for edge, cell in zip(asked["replace"], rows.instead, strict=False):
            if edge in stored and not says_instead(cell, stored[edge]):
                raise KgstoreError(
                    f"{_shown(edge)}: its `instead` is not the stored suggestion, so nothing was "
                    "changed. Export again, or name the right fact with `replace --with`."
                )
        given: dict[str, Any] = asked | {"replace": dict.fromkeys(asked["replace"])}
        done = store.review(batch, **given)
    accepted, rejected, kept, removed, replaced = counts = [len(own.changed) for own in done]
    skipped = defaultdict[str, list[Triple]](list)
    for reason, own in (pair for changes in done for pair in changes.skipped.items()):
        skipped[reason] += own
    recorded = batch.id if any(counts) else None
    figures = accepted, rejected, kept, removed, replaced, len(rows.undecided)
    return Reviewed(recorded, *figures, dict(skipped), store.feedback())


def judge(
    session: Session,
    verdict: Verdict,
    edge: Triple | None = None,
    file: Table | None = None,
    *,
    instead: Triple | None = None,
    write: bool = False,
    **reading: Unpack[Reading],
) -> Outcome:
    """Keep, remove or replace one fact, or those in a file, as one batch."""
    if (edge is None) == (file is None):
        raise KgstoreError("Give exactly one of: HEAD RELATION TAIL, or --file.")
    if instead and not edge:
        raise KgstoreError("--with replaces one fact, so it cannot go with --file.")
    named = [edge] if edge else []
    if file is not None:
        named = read_review(file, **reading).checked(session.graph).facts(verdict)
    require_write(session, write, "record this" if verdict == "keep" else "remove facts from it")
    store, batch = session.store, Batch(f"{verdict} {Choice(edge, file)}")
    with session.lock():
        known = store.read_vocabulary()
        known = known.renumbered([], list(known.relation_names))  # whose last fact has gone
        triples = [_resolve(known, fact) for fact in named]
        if edge and not store.is_fact(triples[0]):
            remedy = "accept" if verdict == "keep" else "reject"
            raise KgstoreError(
                f"{_shown(triples[0])} is not a fact. For a candidate, use `{remedy}`."
            )
        if (other := instead and _resolve(known, instead)) in triples:
            raise KgstoreError("--with names the same fact. To say that it is right, use `keep`.")
        asked: dict[str, Any] = {
            verdict: dict.fromkeys(triples, other) if verdict == "replace" else triples
        }
        changes = getattr(store.review(batch, **asked), verdict)
    if edge and verdict == "replace" and not changes.changed:
        raise KgstoreError(
            f"{_shown(triples[0])} stays, as {next(iter(changes.skipped))}. Name the right fact "
            "with --with, or use `remove`."
        )
    recorded, edges = batch.id if changes.changed else None, changes.changed
    return Outcome(verdict, False, recorded, len(edges), edges, changes.skipped)


def undo(session: Session, batch: str | None = None, *, write: bool = False) -> Undone:
    """Take back the batch with this id, or else the latest."""
    require_write(session, write, "undo a batch in it")
    with session.lock():
        return session.store.undo(batch)


def clear(
    session: Session, *, run: str | None = None, rejections: bool = False, history: bool = False
) -> Cleared:
    """Remove candidates, suspects, runs and rules. Decisions and batches stay, unless asked."""
    store = session.store
    with session.lock():
        removed = store.clear(run=run, rejections=rejections, history=history)
    return Cleared(removed, store.counts())


def _require_possible(
    store: Store, decision: Decision, edge: Triple, listed: Mapping[Triple, float], *, undo: bool
) -> None:
    """A row of a file would be skipped, but an edge that is named on its own is a mistake."""
    fault = None
    if undo:
        if all(decided.triple != edge for decided in store.decided(decision)):
            fault = f"was not {decision}ed, so there is nothing to undo."
    elif decision == "reject":
        if store.is_fact(edge):
            fault = "is a fact, which cannot be rejected. Take it out with `kgstore remove`."
    elif edge not in listed and not store.is_fact(edge):
        overrulable = {rejected.triple for rejected in store.decided("reject") if rejected.run}
        remedy = "Write it with `predict --write`, or `ingest` it."
        fault = None if edge in overrulable else f"is not a candidate. {remedy}"
    if fault:
        raise KgstoreError(f"{_shown(edge)} {fault}")


def _marked(rows: Review, decision: Decision) -> list[Triple]:
    """The rows marked with this decision, or every row of a plain list of triples."""
    if rows.is_plain:
        return rows.undecided
    rows.require_marks()
    own, others = (rows.accepted, rows.rejected)[:: 1 if decision == "accept" else -1]
    if others:
        log.info("%d rows have the other decision. `kgstore review FILE` makes both.", len(others))
    return own


def _is_threshold(
    listed: Mapping[Triple, float], decision: Decision, triples: Sequence[Triple]
) -> bool:
    """Whether this accepts just the best of its relations' candidates, or rejects just the worst.

    A filter on the confidence column makes such a list, which only repeats what the model said.
    """
    chosen, sign = listed.keys() & triples, 1 if decision == "accept" else -1
    relations = {relation for _, relation, _ in chosen}
    others = [sign * listed[edge] for edge in listed.keys() - chosen if edge[1] in relations]
    return len(chosen) > 1 and min(sign * listed[edge] for edge in chosen) >= max(
        others, default=-1
    )


def _to_take_back(
    store: Store,
    known: Graph,
    decision: Decision,
    choice: Choice,
    request: str,
    named: list[Triple] | None,
) -> list[Triple]:
    """What the latest command with this request decided, and nothing that an earlier one did."""
    if choice.edge and named:
        return named
    edges = store.decided(decision)
    if same := next((batch.id for batch in store.batches() if batch.request == request), None):
        return sorted(edge.triple for edge in edges if edge.batch == same)
    # Format 1 recorded no batches, so its decisions still go by their names or confidence.
    old = {e.triple: -1.0 if e.confidence is None else e.confidence for e in edges if not e.batch}
    triples = _in_range(known, old, choice) if named is None else [t for t in named if t in old]
    if not triples:
        log.info("No batch was made by this command. `kgstore undo --list` shows those there are.")
    return triples


def _vocabulary(store: Store, candidates: Mapping[Triple, float]) -> Graph:
    """A composed relation is known only from the candidates and rejections that carry it."""
    return store.read_vocabulary(sorted({edge[1] for edge in (*candidates, *store.rejections())}))


def _resolve(known: Graph, edge: Triple) -> Triple:
    head, tail = (known.entities[known.entity(end)] for end in edge[::2])
    return head, known.relations[known.relation(edge[1])], tail


def _as_stored(
    store: Store, known: Graph, listed: Mapping[Triple, float], edges: Sequence[Triple]
) -> list[Triple]:
    """By id. An undirected pair goes the way round in which it was proposed or decided."""
    triples = [_resolve(known, edge) for edge in edges]
    if not known.undirected:
        return triples
    stored = {*listed, *(edge.triple for edge in store.decided("accept")), *store.rejections()}
    turned = reverses(stored, known.undirected) - stored
    return [(t, r, h) if (h, r, t) in turned else (h, r, t) for h, r, t in triples]


def _in_range(known: Graph, confidences: Mapping[Triple, float], choice: Choice) -> list[Triple]:
    relations = {known.relations[known.relation(relation)] for relation in choice.relations}
    low, high = choice.min_confidence or 0.0, float("inf") if choice.below is None else choice.below
    chosen = (edge for edge in confidences if not relations or edge[1] in relations)
    within = (edge for edge in chosen if low <= confidences[edge] < high)
    return sorted(within, key=lambda edge: (-confidences[edge], edge))


def _title(file: Table) -> str:
    return str(file) if isinstance(file, str | PathLike) else "(a frame)"


def _shown(edge: Triple) -> str:
    return " ".join(map(repr, edge))
