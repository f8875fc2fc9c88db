"""Storing the page's decisions, and keeping its list in step with the database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from secrets import token_hex
from threading import RLock, Timer
from typing import Any, Literal

from kgstore.errors import KgstoreError, explaining_faults
from kgstore.progress import log
from kgstore.records import Triple
from kgstore.service.graph import require_write
from kgstore.service.page.board import Board, Document
from kgstore.service.page.details import describe_edge, describe_entity, shown_values
from kgstore.service.session import Session
from kgstore.store.batches import Batch

Decision = Literal["accept", "reject", "keep", "remove", "replace"]
SOURCE = "review page"  # the request of each batch that it makes
RECALIBRATED_AT_ONCE = 2000  # in a longer list, the stored confidences follow after...
IDLE_SECONDS = 30  # ...this long with no decision


class Desk:
    """It serves one request at a time."""

    def __init__(self, session: Session, *, write: bool) -> None:
        self.session, self.write, self._turn = session, write, RLock()
        self.writable = write or session.store.owned
        self._timer: Timer | None = None
        self._read()
        self._settle_later()  # in case an earlier page was killed before it had

    @contextmanager
    def current(self) -> Iterator[Board]:
        """The board, read again if anyone else has written to the database."""
        with self._turn, explaining_faults():
            if self.session.store.version() != self._version:
                self._read()
            yield self._board

    def state(self, seen: str | None = None) -> Document:
        with self.current() as board:
            return {} if seen == self._revision else board.state() | {"revision": self._revision}

    def details(self, triples: Sequence[Triple]) -> Document:
        with self.current() as board:
            found: dict[Triple, Any] = {own.triple: own for own in board.suspects}
            found |= self.session.store.find_candidates(triples)
            ends = {end for triple in triples for end in triple[::2]}
            values = shown_values({e: self._values.get(e, {}) for e in ends}, shared_only=False)
            return {
                "edges": [describe_edge(board, found[e]) if e in found else None for e in triples],
                "entities": [(end, describe_entity(board, end, values[end])) for end in ends],
            }

    def decide(
        self, decision: Decision, triples: Sequence[Triple], seen: str, *, in_bulk: bool
    ) -> Document:
        """Only a row that is still open is decided, so a repeated request changes nothing."""
        with self._writing() as board:
            if decision == "replace" and seen != board.id:
                raise KgstoreError("The list has changed, and so may its suggestion. Look again.")
            of_candidates, store = decision in ("accept", "reject"), self.session.store
            rows = (board.rows[triple] for triple in triples if triple in board.rows)
            rows = (r for r in rows if board.open[r] and (r < board.candidates) == of_candidates)
            wanted = [board.triples[row] for row in rows]
            named = " ".join(wanted[0]) if len(wanted) == 1 else f"{len(wanted):,} edges"
            batch = Batch(f"{decision} {named}", SOURCE)
            asked: dict[str, Any] = {
                decision: dict.fromkeys(wanted) if decision == "replace" else wanted
            }
            done = store.review(
                batch, **asked, in_bulk=in_bulk, recalibrate=self._short, undecided_only=True
            )
            changes = getattr(done, decision)
            board.mark(changes.changed, is_open=False)
            board.decided[decision] += len(changes.changed)
            if decision == "replace":  # the right fact may have been a candidate
                replaced = (own for own in board.suspects if own.triple in changes.changed)
                board.mark((own.instead.triple for own in replaced if own.instead), is_open=False)
        refusal = next(iter(changes.skipped), "it has been decided elsewhere")
        outcome = (
            {"batch": batch.id, "count": len(changes.changed)}
            if changes.changed
            else {"refusal": refusal}
        )
        return outcome | {"state": self.state()}

    def undo(self, batch: str) -> Document:
        with self._writing() as board:
            done = self.session.store.undo(batch, recalibrate=self._short)
            back = [*done.deleted, *done.unrejected]
            known = all(edge in board.rows for edge in back) and not (done.restored or done.unkept)
            if known and len(self.session.store.find_candidates(back)) == len(back):
                board.mark(back, is_open=True)
                board.decided.subtract(
                    {"accept": len(done.deleted), "reject": len(done.unrejected)}
                )
            else:
                self._read()
        return {"count": done.count, "state": self.state()}

    def settle(self) -> None:
        """Store the corrected confidences, if that was put off."""
        with self._turn:
            if self._timer is None:
                return
            self._timer.cancel()
            try:
                with self.current(), self.session.lock():
                    self.session.store.recalibrate()
                    self._version, self._timer = self.session.store.version(), None
            except KgstoreError as error:
                log.warning("The stored confidences will follow the next decision. %s", error)

    @property
    def _short(self) -> bool:
        return self._board.candidates <= RECALIBRATED_AT_ONCE

    def _read(self) -> None:
        version = self.session.store.version()
        self._board, self._values = Board(self.session), self.session.properties()
        self._version, self._revision = version, self._board.id

    @contextmanager
    def _writing(self) -> Iterator[Board]:
        with self._turn, explaining_faults():
            require_write(self.session, self.write, "decide in the page")
            with self.session.lock(), self.current() as board:
                yield board
                self._version, self._revision = self.session.store.version(), token_hex(4)
            self._settle_later()

    def _settle_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self.writable and not self._short:
            self._timer = Timer(IDLE_SECONDS, self.settle)
            self._timer.daemon = True
            self._timer.start()
