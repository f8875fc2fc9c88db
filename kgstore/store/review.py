"""Accepting and rejecting candidates, and taking either back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from kgstore.records import Triple
from kgstore.store import batches
from kgstore.store.batches import Batch
from kgstore.store.candidates import (
    Proposals,
    add_candidates,
    proposed,
    take_candidates,
)
from kgstore.store.feedback import forget_reviews, record_reviews
from kgstore.store.naming import relation_of
from kgstore.store.properties import Properties
from kgstore.store.view import NO_LIMIT, View

Decision = Literal["accept", "reject"]


@dataclass(frozen=True)
class Decided:
    """A rejection, or a fact that a batch added."""

    triple: Triple
    number: int  # of its relationship or node, within one transaction
    confidence: float | None  # None: it was never a candidate
    batch: str | None  # None: it was decided in format 1
    undo: str  # JSON: the proposals that it was made from
    overruled: str | None = None  # the batch of the rejection that it replaced, or "" for none

    @property
    def proposals(self) -> list[Properties]:
        return list(json.loads(self.undo))

    @property
    def run(self) -> str | None:
        return next((proposal["run"] for proposal in self.proposals), None)


@dataclass(frozen=True)
class Changes:
    """What became of the edges that a command was given."""

    changed: list[Triple]
    skipped: dict[str, list[Triple]]  # by reason

    @classmethod
    def of(cls, triples: Iterable[Triple], skipped: Mapping[str, Set[Triple]]) -> "Changes":
        ordered = dict.fromkeys(triples)
        listed = {why: [t for t in ordered if t in group] for why, group in skipped.items()}
        return cls(
            [triple for triple in ordered if not any(triple in g for g in skipped.values())],
            {why: group for why, group in listed.items() if group},
        )


def undoable_facts(
    view: View, *, accepted_only: bool, batch: str | None = None, limit: int = NO_LIMIT
) -> list[Decided]:
    rows = view.run("review/undoable_facts", accepted_only=accepted_only, batch=batch, limit=limit)
    return [
        Decided((view.entity(head), relation_of(type_), view.entity(tail)), number, *rest)
        for number, head, type_, tail, *rest in rows
    ]


def rejected_edges(view: View) -> list[Decided]:
    """Rejections by today's ids, even those recorded when the graph had other keys."""
    return [
        Decided((view.renamed(head, keys), relation, view.renamed(tail, keys)), number, *rest)
        for number, head, relation, tail, keys, *rest in view.run("review/rejections")
    ]


def existing_facts(view: View, triples: Sequence[Triple]) -> set[Triple]:
    [(places,)] = view.run("runs/existing_facts", edges=view.addresses(triples))
    return {triples[place] for place in places}


def accept(
    view: View, triples: Sequence[Triple], batch: Batch, *, in_bulk: bool, unproposed: bool = False
) -> Changes:
    """Turn candidates, or even `unproposed` edges, into facts. A rejection may be overruled."""
    facts = existing_facts(view, triples)
    wanted = set(triples) - facts
    origins: Proposals = {triple: [] for triple in wanted if unproposed}
    origins |= take_candidates(view, wanted)
    overruled = {e.triple: e for e in rejected_edges(view) if e.triple in wanted and e.run}
    view.run("review/unreject", numbers=[edge.number for edge in overruled.values()])
    origins |= {triple: edge.proposals for triple, edge in overruled.items()}
    by_relation = defaultdict(list)
    for triple, proposals in origins.items():
        record = _record(proposals, batch.id)
        if triple in overruled:
            record["overruled"] = overruled[triple].batch or ""
        properties = {f"kg_{key}": value for key, value in record.items()}
        head, relation, tail = triple
        by_relation[relation].append((view.address(head), view.address(tail), properties))
    for relation, rows in by_relation.items():
        view.run("review/accept", name=view.type_of(relation), facts=rows)
    record_reviews(view, {} if in_bulk else origins, batch.id, right=True)
    batches.count(view, batch, "accepted", len(origins))
    return Changes.of(triples, {"already a fact": facts, "not a candidate": wanted - set(origins)})


def reject(view: View, triples: Sequence[Triple], batch: Batch, *, in_bulk: bool) -> Changes:
    """Remove candidates and remember them. An edge that no run has proposed yet may be named."""
    facts = existing_facts(view, triples)
    earlier = {edge.triple for edge in rejected_edges(view)}
    wanted = set(triples) - facts - earlier
    origins = take_candidates(view, wanted)
    _add_rejections(view, {triple: _record(origins.get(triple, []), batch.id) for triple in wanted})
    record_reviews(view, {} if in_bulk else origins, batch.id, right=False)
    batches.count(view, batch, "rejected", len(wanted))
    return Changes.of(triples, {"a fact": facts, "already rejected": earlier - facts})


def take_back(view: View, facts: Sequence[Decided], rejections: Sequence[Decided]) -> None:
    """Delete these, and put back what each replaced: a rejection, or a stored run's candidate."""
    view.run("review/delete_relationships", numbers=[edge.number for edge in facts])
    view.run("review/unreject", numbers=[edge.number for edge in rejections])
    edges = [edge for edge in (*facts, *rejections) if edge.run]
    undone = {(edge.triple, edge.batch) for edge in edges}
    forget_reviews(view, lambda edge, review: (edge, review["batch"]) in undone)
    decided = _decided(view, [edge.triple for edge in edges])
    overruling = [e for e in edges if e.overruled is not None and e.triple not in decided]
    _add_rejections(view, {e.triple: _record(e.proposals, e.overruled or None) for e in overruling})
    propose_again(view, {edge.triple: edge.proposals for edge in edges})


def propose_again(view: View, proposals: Proposals) -> None:
    """Restore those whose runs are still stored, unless the edge is decided or proposed anew."""
    runs = {row["run"]["id"] for row in view.run("runs/runs")}
    taken = _decided(view, list(proposals)) | proposed(view, proposals.keys())
    kept = {edge: [p for p in own if p["run"] in runs] for edge, own in proposals.items()}
    add_candidates(view, {edge: own for edge, own in kept.items() if own and edge not in taken})


def _decided(view: View, triples: Sequence[Triple]) -> set[Triple]:
    return existing_facts(view, triples) | {edge.triple for edge in rejected_edges(view)}


def settle(view: View, stated: Set[Triple], *, accepted_only: bool = False) -> Proposals:
    """These facts no longer rest on the batch that added them. Take and give their candidates."""
    edges = undoable_facts(view, accepted_only=accepted_only) if stated else []
    view.run("review/keep_facts", numbers=[e.number for e in edges if e.triple in stated])
    return take_candidates(view, stated)


def _add_rejections(view: View, records: dict[Triple, Properties]) -> None:
    rejections = [
        {"head": head, "relation": relation, "tail": tail, "keys": view.keys_text, **record}
        for (head, relation, tail), record in records.items()
    ]
    view.run("review/reject", rejections=rejections)


def _record(proposals: list[Properties], batch: str | None) -> Properties:
    shown = proposals[0] if proposals else {}
    return {
        "run": shown.get("run"),
        "confidence": shown.get("confidence"),
        "batch": batch,
        "undo": json.dumps(proposals, ensure_ascii=False),
    }
