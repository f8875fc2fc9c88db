"""Opening a view to read or to write. A write first brings an older format up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kgstore.cypher import statement
from kgstore.progress import log
from kgstore.store.candidates import revise_candidates
from kgstore.store.choices import Choices
from kgstore.store.connection import Connection
from kgstore.store.selection import Selection
from kgstore.store.view import FORMAT, View


@dataclass(frozen=True)
class Transactions:
    connection: Connection
    selection: Selection
    choices: Choices

    @contextmanager
    def reading(self) -> Iterator[View]:
        with self.connection.transaction(write=False) as transaction:
            yield View(transaction, self.selection, self.choices)

    @contextmanager
    def writing(self) -> Iterator[View]:
        """A view of the whole graph, which no other kgstore process is writing to."""
        with self.connection.transaction(write=True) as transaction:
            transaction.run(statement("database/mark"), format=FORMAT).consume()
            view = View(transaction, Selection(), self.choices)
        if view.format != FORMAT:
            self._upgrade(first=view.format == 1, owned=view.owned)
        with self._locked() as view:
            yield view

    @contextmanager
    def _locked(self) -> Iterator[View]:
        with self.connection.transaction(write=True) as transaction:
            transaction.run(statement("database/lock")).consume()
            yield View(transaction, Selection(), self.choices)

    def _upgrade(self, *, first: bool, owned: bool) -> None:
        """Older formats can be read as they are, so this waits for a write. Format 3 only adds."""
        log.info("Upgrading the database to kgstore's format %d...", FORMAT)
        if first and owned:
            self.connection.run_in_steps(statement("migration/mark_ingested"))
        with self._locked() as view:
            if first:
                view.run("migration/mark_unreviewed")
                revise_candidates(view, {})  # merges the edges that were stored twice
            view.run("migration/set_format", format=FORMAT)
