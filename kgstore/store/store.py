"""What the rest of kgstore asks of the database. Every change but `ingest` is one transaction."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import astuple, dataclass
from operator import sub
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from kgstore import properties
from kgstore.errors import UnknownNameError
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.recalibration import Review
from kgstore.records import Candidate, Rule, Run, Step, Suspect, Triple
from kgstore.sampling import MeasuredPrecision
from kgstore.store import (
    directions,
    feedback,
    listing,
    reading,
    removal,
    review,
    runs,
    suspects,
    undo,
    walks,
)
from kgstore.store.batches import Batch, stored_batches
from kgstore.store.candidates import find_candidates, proposed, stored_candidates
from kgstore.store.choices import Choices, parse_choices, remember
from kgstore.store.connection import Connection
from kgstore.store.feedback import Feedback
from kgstore.store.listing import Proposed
from kgstore.store.node_properties import read_properties
from kgstore.store.properties import (
    rule_properties,
    to_candidate,
    to_rule,
)
from kgstore.store.readonly import plain, require_harmless
from kgstore.store.review import Changes, Decided, Decision
from kgstore.store.selection import Scope, Selection
from kgstore.store.transactions import Transactions
from kgstore.store.view import View

if TYPE_CHECKING:
    from kgstore.facts import Facts


@dataclass(frozen=True)
class Counts:
    candidates: int
    runs: int
    rules: int
    rejections: int
    suspects: int = 0


class ChangesByDecision(NamedTuple):
    accept: Changes
    reject: Changes
    keep: Changes
    remove: Changes
    replace: Changes


class Store:
    """One Neo4j database. Asking for `--write` on a user's own graph is up to the workflows."""

    def __init__(self, connection: Connection, selection: Selection, home: Path | None) -> None:
        self._connection, self._selection = connection, selection
        self._reported: reading.Coverage | None = None
        with Transactions(connection, selection, Choices()).reading() as view:
            [identity] = view.run("database/identify")
            self.database_id: str = identity["id"]
            self.database_name: str = identity["name"]
            self.choices = parse_choices(view.transaction, selection, owned=view.owned)
        if home:
            self.choices = remember(home, self.database_id, self.choices)
        self._transactions = Transactions(connection, selection, self.choices)
        self._reading, self._writing = self._transactions.reading, self._transactions.writing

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

    @property
    def is_empty(self) -> bool:
        with self._reading() as view:
            return view.node_count <= 0

    def version(self) -> frozenset[str]:
        """A value that changes whenever anyone commits to the database."""
        return self._connection.last_transaction()

    def ingest(self, facts: "Facts") -> int:
        """Add the facts that are new, and give their number. Safe to repeat after any failure."""
        from kgstore.store.ingestion import ingest  # pandas is slow to import

        return ingest(self._transactions, facts)[0]

    def replace(self, facts: "Facts", batch: Batch) -> tuple[int, int]:
        """Ingest, and remove the ingested facts that `facts` lacks. Count the added and removed."""
        from kgstore.store.ingestion import Replacement, ingest

        with self._reading() as view:
            scope = reading.scope_of(view)
        return ingest(self._transactions, facts, Replacement(batch, scope))

    def stale_facts(self, facts: "Facts") -> list[Triple]:
        """What `replace` would remove."""
        from kgstore.store.ingestion import stale_facts

        with self._reading() as view:
            return stale_facts(view.afresh(Selection()), facts, reading.scope_of(view))

    def undirected(self) -> frozenset[str]:
        with self._reading() as view:
            return view.undirected

    def set_directions(self, undirected: Mapping[str, bool]) -> None:
        """Remember whether these relations are undirected, and tidy the candidates of all such."""
        if any(undirected.values()) or self.undirected():
            with self._writing() as view:
                directions.set_directions(view, undirected)

    def read_graph(self) -> Graph:
        with self._reading() as view:
            reading.require_keys(view)
            self._report(reading.coverage(view))
            return reading.read_graph(view)

    def read_properties(self, *, whole: bool = False) -> properties.Properties:
        """By entity. Unless `whole`, a long text or list is cut to what models read of it."""
        with self._reading() as view:
            return read_properties(view, whole=whole)

    def read_vocabulary(self, more_relations: Sequence[str] = ()) -> Graph:
        """A graph with every name and no facts, for looking up what a user typed."""
        with self._reading() as view:
            reading.require_keys(view)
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

    def write_rules(self, rules: Iterable[Rule], relations: Sequence[str] | None = None) -> None:
        """Replace the stored rules, or only those that are about no other than these relations."""
        rows = [rule_properties(rule, rank) for rank, rule in enumerate(rules, 1)]
        with self._writing() as view:
            view.run("runs/replace_rules", rules=rows, relations=relations)

    def rules(self) -> list[Rule]:
        with self._reading() as view:
            return [to_rule(row["rule"]) for row in view.run("runs/stored_rules")]

    def write_run(
        self, run: Run, candidates: Iterable[Candidate], scope: Scope | None = None
    ) -> list[Candidate]:
        """Rank and write the candidates, except facts and rejected edges. Give those written.

        They replace their source's candidates within `scope`, or else of the run's relations.
        """
        scope = scope or Scope(relations=set(run.relations or ()) or None)
        with self._writing() as view:
            written = runs.write_run(view, run, candidates, scope)
            feedback.recalibrate(view)  # someone may have reviewed since these were predicted
            return written

    def candidates(
        self,
        *,
        run: str | None = None,
        relations: Sequence[str] | None = None,
        head: str | None = None,
        tail: str | None = None,
        min_confidence: float | None = None,
        limit: int | None = None,
        sample: int | None = None,
    ) -> list[Candidate]:
        """The most confident first, and then by rank. With a `run`, as that run proposed them.

        A `sample` is the first so many in the order in which they are best reviewed.
        """
        with self._reading() as view:
            found = listing.proposals(view, run, relations, head, tail, min_confidence, limit)
            if sample:
                found.sort(key=lambda row: listing.place_in_sample(row[2]))
            return [to_candidate(*row, view.entities.names) for row in found[:sample]]

    def brief_candidates(self, run: str | None = None) -> list[Proposed]:
        """As `candidates` gives them, without their reasons."""
        with self._reading() as view:
            return listing.proposals(view, run, brief=True)

    def find_candidates(self, triples: Sequence[Triple]) -> dict[Triple, Candidate]:
        """Those that are candidates, with ids for names."""
        with self._reading() as view:
            found = find_candidates(view, triples)
        return {edge: to_candidate(edge[0], edge[2], own, {}) for edge, own in found.items()}

    def confidences(self) -> dict[Triple, float]:
        """The candidates in brief."""
        with self._reading() as view:
            scope, edges = reading.scope_of(view), stored_candidates(view)
        listed = (e for e in edges[::-1] if not e.is_fact and e.addressable and e.triple in scope)
        return {edge.triple: edge.confidence for edge in listed}

    def runs(self) -> list[Run]:
        """Newest first."""
        with self._reading() as view:
            return runs.stored_runs(view)

    def is_fact(self, triple: Triple) -> bool:
        with self._reading() as view:
            return bool(review.existing_facts(view, [triple]))

    def rejections(self) -> list[Triple]:
        with self._reading() as view:
            return [edge.triple for edge in review.rejected_edges(view)]

    def decided(self, decision: Decision) -> list[Decided]:
        """The edges on which this decision can be taken back."""
        with self._reading() as view:
            scope = reading.scope_of(view)
            return [edge for edge in undo.decided_edges(view, decision) if edge.triple in scope]

    def review(
        self,
        batch: Batch,
        *,
        accept: Sequence[Triple] = (),
        reject: Sequence[Triple] = (),
        keep: Sequence[Triple] = (),
        remove: Sequence[Triple] = (),
        replace: Mapping[Triple, Triple | None] | None = None,
        in_bulk: bool = False,
        recalibrate: bool = True,
        undecided_only: bool = False,
    ) -> ChangesByDecision:
        """Make every kind of decision at once, and give what became of each.

        Unless they were made `in_bulk`, with nobody looking, they correct the other confidences:
        at once, or else at the next `recalibrate`. With `undecided_only`, an edge to accept or
        reject must still be a candidate.
        """
        nothing = Changes([], {})
        with self._writing() as view:
            if undecided_only:
                still = proposed(view, {*accept, *reject})
                accept, reject = ([e for e in own if e in still] for own in (accept, reject))
            done = ChangesByDecision(
                review.accept(view, accept, batch, in_bulk=in_bulk) if accept else nothing,
                review.reject(view, reject, batch, in_bulk=in_bulk) if reject else nothing,
                suspects.keep(view, keep, batch) if keep else nothing,
                removal.remove(view, remove, batch) if remove else nothing,
                removal.replace(view, replace, batch) if replace else nothing,
            )
            if accept or reject:
                feedback.recalibrate(view, now=recalibrate)
            return done

    def recalibrate(self) -> None:
        """Correct the stored confidences, if that was put off."""
        with self._reading() as view:
            if not view.uncorrected:
                return
        with self._writing() as view:
            feedback.recalibrate(view)

    def write_suspects(self, found: Sequence[Suspect], scope: Scope) -> list[Suspect]:
        with self._writing() as view:
            return suspects.write_suspects(view, found, scope)

    def suspects(self) -> list[Suspect]:
        """The worst first."""
        with self._reading() as view:
            scope = reading.scope_of(view)
            return [own for own in suspects.stored_suspects(view) if own.triple in scope]

    def confirmations(self) -> set[Triple]:
        """The facts that a reviewer has kept."""
        with self._reading() as view:
            return suspects.confirmed(view)

    def reviews(self) -> list[Review]:
        with self._reading() as view:
            return feedback.stored_reviews(view)

    def feedback(self) -> Feedback:
        with self._reading() as view:
            return feedback.feedback(view)

    def measure(
        self, reviews: Sequence[Review], runs: Set[str], *, only: bool
    ) -> MeasuredPrecision | None:
        with self._reading() as view:
            return feedback.measure(view, reviews, runs, only=only)

    def batches(self) -> list[Batch]:
        """Those that can be undone, newest first."""
        with self._reading() as view:
            return stored_batches(view)

    def undo(self, batch: str | None = None, *, recalibrate: bool = True) -> undo.Undone:
        """Take back the batch with this id, or else the latest."""
        with self._reading() as view:  # a refusal must not leave even a marker
            chosen = undo.choose_batch(view, batch)
        return undo.undo_batch(chosen, self._writing, recalibrate=recalibrate)

    def undo_decisions(self, decision: Decision, triples: Sequence[Triple]) -> Changes:
        with self._writing() as view:
            return undo.undo_decisions(view, decision, triples)

    def clear(
        self, *, run: str | None = None, rejections: bool = False, history: bool = False
    ) -> Counts:
        """Delete one run, or every run, rule and suspect, and count what went. Facts stay."""
        if run is not None and run not in (known := [stored.id for stored in self.runs()]):
            raise UnknownNameError("run", run, known)
        with self._reading() as view:
            if view.format is None:  # kgstore never wrote here, and need not start now
                return Counts(0, 0, 0, 0)
            scope, partial = reading.scope_of(view), self._selection.partial
            relations = reading.read_graph(view).relations if partial else None
        with self._writing() as view:
            before = _counts(view)
            runs.clear_runs(view, run, scope)
            if run is None:
                view.run("runs/replace_rules", rules=[], relations=relations)
                suspects.clear(view, scope, confirmations=rejections)
            if rejections:
                runs.clear_rejections(view, run, scope)
                feedback.recalibrate(view)
            if history:
                view.run("batches/forget")
            if not view.owned:
                view.run("database/unmark")
            return Counts(*map(sub, astuple(before), astuple(_counts(view))))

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
