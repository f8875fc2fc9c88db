"""Facts that may be wrong, and those that a reviewer has kept. Both are nodes, and no edges."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kgstore.records import NamedEdge, Suspect, Triple
from kgstore.store import batches
from kgstore.store.batches import Batch
from kgstore.store.directions import reverses
from kgstore.store.properties import Properties, evidence_texts, to_evidence
from kgstore.store.review import Changes, existing_facts
from kgstore.store.selection import Scope
from kgstore.store.view import View


class _Record(NamedTuple):
    number: int  # of its node, within one transaction
    triple: Triple  # by today's ids
    stored: Properties


def write_suspects(view: View, suspects: Sequence[Suspect], scope: Scope) -> list[Suspect]:
    """Replace those in `scope`. Give the ones written, which are still facts and are not kept."""
    _delete(
        view, [own for own in _records(view, "suspects") if own.triple in scope or _gone(view, own)]
    )
    open_ = existing_facts(view, [own.triple for own in suspects]) - confirmed(view)
    written = [suspect for suspect in suspects if suspect.triple in open_]
    rows = [
        (view.address(own.head), view.address(own.tail), _properties(view, own, rank))
        for rank, own in enumerate(written, 1)
    ]
    view.run("suspects/add", suspects=rows)
    return written


def stored_suspects(view: View) -> list[Suspect]:
    """The worst first, and only those that are still facts."""
    records = _records(view, "suspects")
    facts = existing_facts(view, [record.triple for record in records])
    return [_suspect(view, record) for record in records if record.triple in facts]


def confirmed(view: View) -> set[Triple]:
    return _either_way(view, [record.triple for record in _records(view, "confirmations")])


def keep(view: View, triples: Sequence[Triple], batch: Batch) -> Changes:
    """Record that these facts are right. They need not be suspects."""
    facts, earlier = existing_facts(view, triples), confirmed(view)
    changes = Changes.of(
        triples, {"not a fact": set(triples) - facts, "already kept": facts & earlier}
    )
    rows = [_identity(view, triple) | {"batch": batch.id} for triple in changes.changed]
    view.run("suspects/confirm", confirmations=rows)
    set_aside(view, changes.changed, batch)
    batches.count(view, batch, "kept", len(rows))
    return changes


def set_aside(view: View, triples: Collection[Triple], batch: Batch) -> None:
    """These are suspects no longer, unless the batch is undone."""
    settled = _either_way(view, triples)
    if numbers := [own.number for own in _records(view, "suspects") if own.triple in settled]:
        view.run("suspects/set_aside", numbers=numbers, batch=batch.id)


def take_back(view: View, batch: Batch) -> list[Triple]:
    """Restore the suspects that a batch settled. Give the facts that it had kept."""
    kept = [own for own in _records(view, "confirmations") if own.stored["batch"] == batch.id]
    _delete(view, kept)
    newer = {own.triple: own.number for own in _records(view, "suspects")}
    view.run("suspects/bring_back", batch=batch.id)
    records = _records(view, "suspects")
    _delete(view, [own for own in records if newer.get(own.triple, own.number) != own.number])
    return [record.triple for record in kept]


def clear(view: View, scope: Scope, *, confirmations: bool) -> None:
    kept = _records(view, "confirmations") if confirmations else []
    kept = [record for record in kept if record.triple in scope]
    _delete(view, [*kept, *(own for own in _records(view, "suspects") if own.triple in scope)])
    batches.discount(view, "kept", [record.stored["batch"] for record in kept])


def _records(view: View, kind: str) -> list[_Record]:
    return [
        _Record(number, _renamed(view, own, own["head"], own["relation"], own["tail"]), own)
        for number, own in view.run(f"suspects/{kind}")
    ]


def _renamed(view: View, stored: Properties, head: str, relation: str, tail: str) -> Triple:
    return view.renamed(head, stored["keys"]), relation, view.renamed(tail, stored["keys"])


def _gone(view: View, record: _Record) -> bool:
    return not all(end in view.entities.numbers for end in record.triple[::2])


def _delete(view: View, records: Sequence[_Record]) -> None:
    if records:
        view.run("suspects/delete", numbers=[record.number for record in records])


def _either_way(view: View, triples: Collection[Triple]) -> set[Triple]:
    return {*triples, *reverses(triples, view.undirected)}


def _identity(view: View, triple: Triple) -> Properties:
    return dict(zip(("head", "relation", "tail"), triple, strict=True)) | {"keys": view.keys_text}


def _properties(view: View, suspect: Suspect, rank: int) -> Properties:
    instead = suspect.instead
    return _identity(view, suspect.triple) | {
        "type": view.type_of(suspect.relation),
        "relation_name": suspect.relation_name,
        "doubt": suspect.doubt,
        "rank": rank,
        "why": list(suspect.why),
        "instead": instead and list(instead.triple),
        "instead_relation_name": instead and instead.relation_name,
        "evidence": evidence_texts(suspect.evidence),
    }


def _suspect(view: View, record: _Record) -> Suspect:
    stored, names = record.stored, view.entities.names

    def named(triple: Triple, relation_name: str) -> NamedEdge:
        head, _, tail = triple
        return NamedEdge(*triple, names.get(head, head), relation_name, names.get(tail, tail))

    instead = stored.get("instead")
    return Suspect(
        **vars(named(record.triple, stored["relation_name"])),
        doubt=stored["doubt"],
        why=tuple(stored["why"]),
        instead=instead
        and named(_renamed(view, stored, *instead), stored["instead_relation_name"]),
        evidence=to_evidence(stored["evidence"]),
    )
