"""What the rest of kgstore asks of the database. Every change but `ingest` is one transaction."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from operator import sub
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kgstore.cypher import statement
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.progress import log, progress_bar
from kgstore.records import Candidate, Rule, Run, Step, Triple
from kgstore.store import reading, review, runs, walks
from kgstore.store.connection import Connection
from kgstore.store.keys import Keys, parse_keys, remember_keys
from kgstore.store.properties import rule_properties, to_candidate, to_rule, to_run
from kgstore.store.readonly import plain, require_harmless
from kgstore.store.review import Decision, Edge, Reviewed
from kgstore.store.selection import Selection
from kgstore.store.view import FORMAT, View

if TYPE_CHECKING:
    from kgstore.facts import Facts


@dataclass(frozen=True)
class Counts:
    candidates: int
    runs: int
    rules: int
    rejections: int


class Store:
    """One Neo4j database. Asking for `--write` on a user's own graph is up to the workflows."""

    def __init__(self, connection: Connection, selection: Selection, home: Path | None) -> None:
        self._connection, self._selection = connection, selection
        self._keys: Keys = {}
        self._reported: reading.Coverage | None = None
        with self._reading() as view:
            self.database_id: str = view.run("database/identify")[0]["id"]
            if view.owned and selection.keys:
                raise KgstoreError(
                    "--key is for a graph of your own, and this database is empty or was ingested. "
                    "Leave it out, or check NEO4J_URI."
                )
            if selection.keys:
                self._keys = parse_keys(view.transaction, selection.keys)
        if home:
            self._keys = remember_keys(home / "keys.json", self.database_id, self._keys)

    @classmethod
    def connect(
        cls,
        uri: str,
        username: str,
        password: str,
        database: str | None = None,
        selection: Selection | None = None,
        *,
        home: Path | None = None,
    ) -> Self:
        """With a workspace's `home`, keys that are given once are used from then on."""
        connection = Connection(uri, username, password, database)
        try:
            connection.verify()
            return cls(connection, selection or Selection(), home)
        except BaseException:
            connection.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @property
    def owned(self) -> bool:
        """True if the database is empty or kgstore ingested it; False for a user's own graph."""
        with self._reading() as view:
            return view.owned

    def ingest(self, facts: "Facts") -> int:
        """Add the facts that are new, and give their number. Safe to repeat after any failure."""
        from kgstore.store.ingestion import Write, plan  # pandas is slow to import

        with self._reading(Selection()) as view:
            if not (owned := view.owned):
                plan(view, facts)  # if that refuses, not even a marker has been written
        if owned:
            with self._writing() as view:
                view.run("ingest/claim")
            self._connection.change_schema(statement("ingest/constrain"))
        writes, revision, added = deque[Write](), -1, 0
        with progress_bar("Ingesting") as show:
            while writes or revision < 0:
                with self._writing() as view:
                    if view.revision != revision + 1 or revision < 0:  # another writer came between
                        writes = deque(plan(view, facts))
                    revision = view.revision
                    added += writes.popleft()(view) if writes else 0
                show(added / max(len(facts.frame), 1), f"{added:,} facts")
        return added

    def read_graph(self) -> Graph:
        with self._reading() as view:
            self._report(reading.coverage(view))
            return reading.read_graph(view)

    def read_vocabulary(self, more_relations: Sequence[str] = ()) -> Graph:
        """A graph with every name and no facts, for looking up what a user typed."""
        with self._reading() as view:
            return reading.read_vocabulary(view, more_relations)

    def coverage(self) -> reading.Coverage:
        with self._reading() as view:
            return reading.coverage(view)

    def counts(self) -> Counts:
        with self._reading() as view:
            return _counts(view)

    def query(self, cypher: str) -> list[dict[str, Any]]:
        """Run a user's Cypher, which can neither write nor reach files and URLs."""
        require_harmless(cypher)
        with self._connection.transaction(write=False) as transaction:
            return [plain(dict(row)) for row in transaction.run(cypher)]

    def content(self, path: Sequence[Step], *, top: int = 10) -> tuple[int, list[tuple[str, str]]]:
        """The size of a path's content set, and `top` of its pairs."""
        with self._reading() as view:
            return walks.content_set(view, path, top)

    def paths(self, head: str, tail: str, *, length: int = 2) -> list[walks.RelationPath]:
        with self._reading() as view:
            return walks.relation_paths(view, head, tail, length)

    def mine_rules(self, *, min_support: int, min_jaccard: float) -> list[Rule]:
        with self._reading() as view:
            return walks.mine_rules(view, min_support, min_jaccard)

    def write_rules(self, rules: Iterable[Rule]) -> None:
        """Replace the stored rules."""
        rows = [rule_properties(rule, rank) for rank, rule in enumerate(rules, 1)]
        with self._writing() as view:
            view.run("runs/replace_rules", rules=rows)

    def rules(self) -> list[Rule]:
        with self._reading() as view:
            return [to_rule(row["rule"]) for row in view.run("runs/stored_rules")]

    def write_run(self, run: Run, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Rank and write the candidates, except facts and rejected edges. Give those written."""
        with self._writing() as view:
            return runs.write_run(view, run, candidates)

    def candidates(
        self,
        *,
        run: str | None = None,
        source: str | None = None,
        relations: Sequence[str] | None = None,
        head: str | None = None,
        tail: str | None = None,
        min_confidence: float | None = None,
        limit: int | None = None,
    ) -> list[Candidate]:
        """The most confident first, and then by rank."""
        with self._reading() as view:
            rows = view.run(
                "runs/candidates",
                run=run,
                source=source,
                relations=list(relations or self._selection.types) or None,
                head=None if head is None else view.address(head),
                tail=None if tail is None else view.address(tail),
                min_confidence=min_confidence,
                limit=2**62 if limit is None else limit,
            )
            return [
                to_candidate(view.entity(h), view.entity(t), stored, view.entities.names)
                for h, t, stored in rows
            ]

    def runs(self) -> list[Run]:
        """Newest first."""
        with self._reading() as view:
            return [to_run(row["run"]) for row in view.run("runs/runs")]

    def rejections(self) -> list[Triple]:
        with self._reading() as view:
            return [edge.triple for edge in review.rejected_edges(view)]

    def reviewable(self, decision: Decision, *, undo: bool) -> list[Edge]:
        """The candidates, or with `undo` the edges that were given this decision."""
        decided = review.accepted_edges if decision == "accept" else review.rejected_edges
        with self._reading() as view:
            edges = (decided if undo else review.candidate_edges)(view)
            chosen, types = view.entities.numbers, self._selection.types
        return [
            edge
            for edge in edges
            if edge.triple[0] in chosen and edge.triple[2] in chosen
            if not types or edge.triple[1] in types
        ]

    def review(
        self, decision: Decision, triples: Sequence[Triple], *, undo: bool = False
    ) -> Reviewed:
        with self._writing() as view:
            if undo:
                return review.undo(view, triples, accepted=decision == "accept")
            return (review.accept if decision == "accept" else review.reject)(view, triples)

    def clear(self, *, run: str | None = None, rejections: bool = False) -> Counts:
        """Delete one run, or every run and rule, and count what went. Facts always stay."""
        if run is not None and run not in (known := [stored.id for stored in self.runs()]):
            raise UnknownNameError("run", run, known)
        with self._reading() as view:
            if not view.marked:  # kgstore never wrote here, and need not start now
                return Counts(0, 0, 0, 0)
        with self._writing() as view:
            before = _counts(view)
            view.run("runs/clear", run=run, rejections=rejections)
            if not view.owned:
                view.run("database/unmark")
            return Counts(*map(sub, astuple(before), astuple(_counts(view))))

    @contextmanager
    def _reading(self, selection: Selection | None = None) -> Iterator[View]:
        with self._connection.transaction(write=False) as transaction:
            yield View(transaction, selection or self._selection, self._keys)

    @contextmanager
    def _writing(self) -> Iterator[View]:
        """A view of the whole graph, which no other kgstore process is writing to."""
        with self._connection.transaction(write=True) as transaction:
            transaction.run(statement("database/mark"), format=FORMAT).consume()
        with self._connection.transaction(write=True) as transaction:
            transaction.run(statement("database/lock")).consume()
            yield View(transaction, Selection(), self._keys)

    def _report(self, coverage: reading.Coverage) -> None:
        if coverage == self._reported:
            return
        self._reported = coverage
        if coverage.keys:
            keys = ", ".join(f"{label}.{'/'.join(key)}" for label, key in coverage.keys.items())
            log.info("Using your own graph, with the keys %s.", keys)
        if coverage.nodes_left_out > 0:
            remedy = "Give each a key of its own, or choose one with --key Label.property."
            log.warning(
                "Left out %s nodes that have no key or share one, and their relationships. %s",
                f"{coverage.nodes_left_out:,}",
                remedy,
            )


def _counts(view: View) -> Counts:
    return Counts(**view.run("runs/counts")[0].data())
