"""Any sequence of commands leaves in Neo4j what a plain model of sets says."""

from dataclasses import dataclass, field

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from store_helpers import candidate, facts, rows, run, stored_candidates

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.service import ingestion, review

# Few edges, so that commands meet on them. The user's own facts keep every name in the graph.
EDGES = [("a", "r", "b"), ("b", "r", "a"), ("a", "s", "b"), ("b", "r", "b"), ("b", "s", "a")]
OWN = {("a", "r", "a"), ("b", "s", "b")}
some_edges = st.sets(st.sampled_from(EDGES), min_size=1, max_size=3)


@dataclass
class Fact:
    ingested: bool = False
    batch: str | None = None  # whose undo deletes it
    proposals: dict | None = None  # if it was accepted: the runs that proposed it, by source
    overruled: str | None = None  # the batch of the rejection that it replaced


@dataclass
class Batch:
    replacing: bool = False
    standing: int = 0  # edges that it has changed
    removed: dict = field(default_factory=dict)
    displaced: dict = field(default_factory=dict)  # candidates that its facts took the place of


class Commands(RuleBasedStateMachine):
    def __init__(self, workspace, driver, label):
        super().__init__()
        self.workspace, self.store, self.driver = workspace, workspace.store, driver
        self.prefix = "" if label == "Entity" else f"{label}:"
        rows(driver, "MATCH (n) DETACH DELETE n")
        if label == "Entity":
            rows(driver, "CREATE (:KgStore {format: 2, revision: 0, ingested: true})")
        rows(driver, f"CREATE (a:{label} {{id: 'a'}})-[:r]->(a), (b:{label} {{id: 'b'}})-[:s]->(b)")
        self.facts = {edge: Fact() for edge in OWN}
        self.candidates = {}  # edge: {source: run}
        self.rejections = {}  # edge: (batch, proposals)
        self.batches = {}  # oldest first
        self.runs, self.written = set(), 0

    def ids(self, edges):
        return [(self.prefix + h, relation, self.prefix + t) for h, relation, t in sorted(edges)]

    def frame(self, edges):
        return pd.DataFrame(self.ids(edges), columns=COLUMNS)

    def record(self, id_, batch):
        assert (id_ is not None) == (batch.standing > 0)
        if id_:
            self.batches[id_] = batch

    def state(self, edges, *, keeping_added=False):
        """Something other than their batch now vouches for these facts."""
        for edge in edges:
            self.candidates.pop(edge, None)
            if (fact := self.facts.get(edge)) and not (keeping_added and fact.ingested):
                fact.batch = None

    @rule(edges=some_edges, replace=st.booleans())
    def ingest(self, edges, replace):
        done = ingestion.ingest_facts(
            self.workspace, facts(self.ids(edges)), {}, replace=replace, write=True
        )
        displaced = {edge: own for edge, own in self.candidates.items() if edge in edges}
        self.state(edges, keeping_added=replace)
        added = edges - self.facts.keys()
        stale = {e for e, fact in self.facts.items() if replace and fact.ingested} - edges
        self.facts |= {edge: Fact(ingested=True, batch=done.batch) for edge in added}
        assert (done.added, done.removed) == (len(added), len(stale))
        removed = {edge: self.facts.pop(edge) for edge in stale}
        self.record(done.batch, Batch(True, replace * len(added | stale), removed, displaced))

    @rule(edges=some_edges)
    def remove(self, edges):
        done = review.judge(self.workspace, "remove", file=self.frame(edges), write=True)
        removed = {edge: self.facts.pop(edge) for edge in edges & self.facts.keys()}
        assert done.edges == self.ids(removed)
        self.record(done.batch, Batch(standing=len(removed), removed=removed))

    @rule(edges=some_edges, source=st.sampled_from(["complete", "predict"]))
    def write(self, edges, source):
        self.written += 1
        self.runs.add(id_ := f"run {self.written:03}")
        self.store.write_run(run(id_, source), [candidate(*edge) for edge in self.ids(edges)])
        for proposals in self.candidates.values():
            proposals.pop(source, None)
        for edge in edges - self.facts.keys() - self.rejections.keys():
            self.candidates.setdefault(edge, {})[source] = id_
        self.candidates = {edge: own for edge, own in self.candidates.items() if own}

    @rule(marks=st.dictionaries(st.sampled_from(EDGES), st.booleans(), min_size=1, max_size=4))
    def review(self, marks):
        words = ["accept" if marks[edge] else "reject" for edge in sorted(marks)]
        frame = self.frame(marks).assign(decision=words)
        done = review.review(self.workspace, frame, write=True)
        accepted = self.accepting({edge for edge in marks if marks[edge]}, done.batch)
        rejected = self.rejecting({edge for edge in marks if not marks[edge]}, done.batch)
        assert (done.accepted, done.rejected) == (len(accepted), len(rejected))
        self.record(done.batch, Batch(standing=len(accepted | rejected)))

    @rule(decision=st.sampled_from(["accept", "reject"]), edges=st.none() | some_edges)
    def decide(self, decision, edges):
        """No edges stands for every candidate, by a threshold."""
        choice = review.Choice(file=self.frame(edges)) if edges else review.Choice(below=1)
        done = review.decide(self.workspace, decision, choice, write=True)
        deciding = self.accepting if decision == "accept" else self.rejecting
        changed = deciding(edges or set(self.candidates), done.batch)
        assert sorted(done.edges) == self.ids(changed)
        self.record(done.batch, Batch(standing=len(changed)))

    def accepting(self, edges, batch):
        proposed = {edge for edge, (_, proposals) in self.rejections.items() if proposals}
        accepted = edges & (proposed | self.candidates.keys()) - self.facts.keys()
        for edge in accepted:
            overruled, proposals = self.rejections.pop(edge, None) or (
                None,
                self.candidates.pop(edge),
            )
            self.facts[edge] = Fact(batch=batch, proposals=proposals, overruled=overruled)
        return accepted

    def rejecting(self, edges, batch):
        rejected = edges - self.facts.keys() - self.rejections.keys()
        self.rejections |= {edge: (batch, self.candidates.pop(edge, {})) for edge in rejected}
        return rejected

    @rule(back=st.integers(0, 2))
    def undo(self, back):
        ids = list(self.batches)[::-1]
        id_ = ids[back] if back < len(ids) else "none"
        blocked = id_ != "none" and self.batches[id_].replacing
        if id_ == "none" or (blocked and any(self.batches[i].replacing for i in ids[:back])):
            with pytest.raises(KgstoreError):
                review.undo(self.workspace, id_, write=True)
            return
        done = review.undo(self.workspace, id_ if back else None, write=True)
        deleted = {e: self.facts.pop(e) for e in [*self.facts] if self.facts[e].batch == id_}
        freed = {e: own for e, (batch, own) in self.rejections.items() if batch == id_}
        self.rejections = {e: own for e, own in self.rejections.items() if e not in freed}
        batch = self.batches.pop(id_)
        self.state(batch.removed)
        self.facts = batch.removed | self.facts
        undone = (
            batch.displaced | {e: f.proposals for e, f in deleted.items() if f.proposals} | freed
        )
        for edge, proposals in undone.items():
            if not proposals or edge in self.facts or edge in self.rejections:
                continue
            if edge in deleted and deleted[edge].overruled:
                self.rejections[edge] = deleted[edge].overruled, proposals
            elif stored := {source: run for source, run in proposals.items() if run in self.runs}:
                self.candidates.setdefault(edge, stored)
        assert (done.batch, done.count) == (id_, len(deleted) + len(freed) + len(batch.removed))

    @rule(rejections=st.booleans())
    def clear(self, rejections):
        review.clear(self.workspace, rejections=rejections)
        self.candidates, self.runs = {}, set()
        for edge in [*self.rejections] if rejections else ():
            if batch := self.batches.get(self.rejections.pop(edge)[0]):
                batch.standing -= 1
        self.batches = {id_: batch for id_, batch in self.batches.items() if batch.standing}

    @invariant()
    def neo4j_agrees(self):
        query = (
            "MATCH (h)-[e]->(t) RETURN e:KG_CANDIDATE, h.id, coalesce(e.relation, type(e)), t.id"
        )
        expected = [(False, *edge) for edge in self.facts] + [(True, *e) for e in self.candidates]
        assert sorted(rows(self.driver, query)) == sorted(expected)
        assert sorted(stored_candidates(self.store)) == self.ids(self.candidates)
        assert sorted(self.store.rejections()) == self.ids(self.rejections)
        assert [batch.id for batch in self.store.batches()] == list(self.batches)[::-1]


@pytest.mark.parametrize("label", ["Entity", "Person"], ids=["ingested", "own"])
def test_commands_agree_with_a_model_of_sets(workspace, driver, label):
    limits = settings(
        max_examples=8,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Commands(workspace, driver, label), settings=limits)
