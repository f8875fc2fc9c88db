"""Deleting facts, with a copy from which they can be restored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from kgstore.records import Triple
from kgstore.store import batches, review
from kgstore.store.batches import Batch
from kgstore.store.review import Changes
from kgstore.store.view import View

END_GONE = "an end is no longer in the graph"


def remove(
    view: View, triples: Sequence[Triple], batch: Batch, *, ingested_only: bool = False
) -> Changes:
    """Delete every relationship that states one of these facts."""
    distinct = list(dict.fromkeys(triples))
    found = view.run("removal/find", edges=view.addresses(distinct), ingested_only=ingested_only)
    # Facts of one relation that have equal properties share a record.
    groups: dict[object, list[tuple[int, Triple]]] = defaultdict(list)
    for place, number, marks in found:
        triple = distinct[place]
        groups[(triple[1], *marks) if marks else number].append((number, triple))
    records = []
    for group in groups.values():
        numbers, facts = zip(*group, strict=True)
        heads, relations, tails = zip(*facts, strict=True)
        about = {"relation": relations[0], "type": view.type_of(relations[0]), "batch": batch.id}
        records.append(
            (numbers[0], about | {"heads": heads, "tails": tails, "keys": view.keys_text})
        )
    view.run("removal/record", groups=records)
    view.run("review/delete_relationships", numbers=[row["number"] for row in found])
    removed = {distinct[row["place"]] for row in found}
    batches.count(view, batch, "removed", len(removed))
    return Changes.of(distinct, {"not a fact": set(distinct) - removed})


def set_aside_unused(view: View, triples: Sequence[Triple]) -> None:
    """Take out those ends of these former facts that kgstore made, and that are now in no fact."""
    ends = {view.address(end) for triple in triples for end in triple[::2]}
    view.run("removal/set_aside", name=view.own_label, label=view.own_label, entities=list(ends))


def restore(view: View, batch: Batch) -> Changes:
    """Bring back what a batch removed. A fact whose end has gone stays in the batch's copy."""
    records = view.run("removal/records", batch=batch.id)
    ends = {end for record in records for end in (*record["heads"], *record["tails"])}
    absent = [view.own_id(end) for end in ends if end not in view.entities.numbers]
    view.run("removal/bring_back", name=view.own_label, ids=absent)
    view = view.afresh()
    by_type, left, triples, stranded = defaultdict(list), [], [], set()
    for number, relation, type_, heads, tails, keys in records:
        kept_heads, kept_tails = [], []
        for pair in zip(heads, tails, strict=True):
            head, tail = (view.renamed(end, keys) for end in pair)
            triples.append((head, relation, tail))
            if head in view.entities.numbers and tail in view.entities.numbers:
                by_type[type_].append((number, view.address(head), view.address(tail)))
            else:
                stranded.add(triples[-1])
                kept_heads.append(pair[0])
                kept_tails.append(pair[1])
        left.append((number, kept_heads, kept_tails))
    changes = Changes.of(triples, {END_GONE: stranded})
    review.settle(view, set(changes.changed))
    for type_, facts in by_type.items():
        view.run("removal/restore", name=type_, facts=facts)
    view.run("removal/shorten", records=left)
    return replace(changes, changed=sorted(changes.changed))
