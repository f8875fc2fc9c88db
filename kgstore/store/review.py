"""Accepting and rejecting candidates, and undoing either."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from kgstore.records import Triple
from kgstore.store.entities import read_keyed
from kgstore.store.naming import relation_of
from kgstore.store.properties import Properties
from kgstore.store.view import View

Decision = Literal["accept", "reject"]


@dataclass(frozen=True)
class Edge:
    """A candidate, an accepted fact or a rejection."""

    triple: Triple
    number: int  # of its relationship or node, within one transaction
    confidence: float | None  # None: rejected without having been a candidate
    run: str | None
    undo: str = "[]"  # JSON: the properties of the candidates that it was made from


@dataclass(frozen=True)
class Reviewed:
    changed: list[Triple]
    skipped: dict[str, list[Triple]]  # by reason


def candidate_edges(view: View) -> list[Edge]:
    return [
        Edge((view.entity(head), relation, view.entity(tail)), number, *rest)
        for number, head, relation, tail, *rest in view.run("runs/candidate_edges")
    ]


def accepted_edges(view: View) -> list[Edge]:
    return [
        Edge((view.entity(head), relation_of(type_), view.entity(tail)), number, *rest)
        for number, head, type_, tail, *rest in view.run("review/accepted")
    ]


def rejected_edges(view: View) -> list[Edge]:
    """Rejections by today's ids, even those recorded when the graph had other keys."""
    rows = view.run("review/rejections")
    renamed = {keys: _renaming(view, keys) for keys in {row["keys"] for row in rows}}
    return [
        Edge(
            (renamed[keys].get(head, head), relation, renamed[keys].get(tail, tail)), number, *rest
        )
        for number, head, relation, tail, keys, *rest in rows
    ]


def existing_facts(view: View, triples: Sequence[Triple]) -> set[Triple]:
    edges = [(view.address(h), view.type_of(r), view.address(t)) for h, r, t in triples]
    [(places,)] = view.run("runs/existing_facts", edges=edges)
    return {triples[place] for place in places}


def accept(view: View, triples: Sequence[Triple]) -> Reviewed:
    """Turn candidates into facts. A rejected candidate may be accepted after all."""
    facts = existing_facts(view, triples)
    wanted = {triple for triple in triples if triple not in facts}
    origins = _take_candidates(view, wanted)
    overruled = [edge for edge in rejected_edges(view) if edge.triple in wanted and edge.run]
    view.run("review/unreject", numbers=[edge.number for edge in overruled])
    origins |= {edge.triple: json.loads(edge.undo) for edge in overruled}
    by_relation = defaultdict(list)
    for (head, relation, tail), origin in origins.items():
        record = {f"kg_{key}": value for key, value in _record(origin).items()}
        by_relation[relation].append((view.address(head), view.address(tail), record))
    for relation, rows in by_relation.items():
        view.run("review/accept", name=view.type_of(relation), facts=rows)
    return _outcome(triples, {"already a fact": facts, "not a candidate": wanted - set(origins)})


def reject(view: View, triples: Sequence[Triple]) -> Reviewed:
    """Remove candidates and remember them. An edge that no run has proposed yet may be named."""
    facts = existing_facts(view, triples)
    earlier = {edge.triple for edge in rejected_edges(view)}
    wanted = set(triples) - facts - earlier
    origins, keys = _take_candidates(view, wanted), json.dumps(view.keys)
    rejections = [
        {"head": h, "relation": r, "tail": t, "keys": keys, **_record(origins.get((h, r, t), []))}
        for h, r, t in wanted
    ]
    view.run("review/reject", rejections=rejections)
    return _outcome(triples, {"a fact": facts, "already rejected": earlier - facts})


def undo(view: View, triples: Sequence[Triple], *, accepted: bool) -> Reviewed:
    """Take back accepted facts or rejections. Their candidates return, if their runs remain."""
    wanted = set(triples)
    edges = [
        e for e in (accepted_edges if accepted else rejected_edges)(view) if e.triple in wanted
    ]
    file = "review/unaccept" if accepted else "review/unreject"
    view.run(file, numbers=[edge.number for edge in edges])
    runs = {row["run"]["id"] for row in view.run("runs/runs")}
    facts = existing_facts(view, [edge.triple for edge in edges])
    restored = [
        (view.address(edge.triple[0]), view.address(edge.triple[2]), candidate)
        for edge in edges
        for candidate in json.loads(edge.undo)
        if candidate["run"] in runs and edge.triple not in facts
    ]
    view.run("runs/add_candidates", candidates=restored)
    reason = "not an accepted candidate" if accepted else "not rejected"
    return _outcome(triples, {reason: wanted - {edge.triple for edge in edges}})


def _take_candidates(view: View, triples: set[Triple]) -> dict[Triple, list[Properties]]:
    """Delete these candidates and give their properties. Several sources may propose one edge."""
    found = {edge.number: edge.triple for edge in candidate_edges(view) if edge.triple in triples}
    taken: dict[Triple, list[Properties]] = {}
    for number, properties in view.run("runs/take_candidates", numbers=list(found)):
        taken.setdefault(found[number], []).append(properties)
    return taken


def _record(origins: list[Properties]) -> Properties:
    best = max(origins, key=lambda candidate: candidate["confidence"], default={})
    undo = json.dumps(origins, ensure_ascii=False)
    return {"run": best.get("run"), "confidence": best.get("confidence"), "undo": undo}


def _renaming(view: View, old_keys: str) -> dict[str, str]:
    if json.dumps(view.keys) == old_keys:
        return {}
    now = {n: id_ for id_, n in (view.entities.numbers | view.entities.unchosen).items()}
    before = read_keyed(view.transaction, json.loads(old_keys), ()).numbers
    return {id_: now[number] for id_, number in before.items() if number in now}


def _outcome(triples: Iterable[Triple], skipped: dict[str, set[Triple]]) -> Reviewed:
    ordered = dict.fromkeys(triples)
    listed = {why: [t for t in ordered if t in group] for why, group in skipped.items()}
    return Reviewed(
        [triple for triple in ordered if not any(triple in group for group in skipped.values())],
        {why: group for why, group in listed.items() if group},
    )
