"""Deleting facts, with a copy from which they can be restored."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from secrets import token_hex

from kgstore.records import Triple
from kgstore.store import batches, review, suspects
from kgstore.store.batches import Batch
from kgstore.store.candidates import Proposals, take_candidates_of
from kgstore.store.directions import reverses
from kgstore.store.review import Changes
from kgstore.store.view import View

END_GONE = "an end is no longer in the graph"


def remove(
    view: View, triples: Sequence[Triple], batch: Batch, *, ingested_only: bool = False
) -> Changes:
    """Delete every relationship that states one of these facts."""
    undirected = frozenset() if ingested_only else view.undirected  # a file says which way round
    distinct = list(dict.fromkeys([*triples, *sorted(reverses(triples, undirected))]))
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
        record = {"id": token_hex(8), "batch": batch.id, "keys": view.keys_text}
        record |= {"relation": relations[0], "type": view.type_of(relations[0])}
        records.append((numbers[0], record | {"heads": heads, "tails": tails}))
    view.run("removal/record", groups=records)
    view.run("review/delete_relationships", numbers=[row["number"] for row in found])
    removed = {distinct[row["place"]] for row in found}
    batches.count(view, batch, "removed", len(removed))
    suspects.set_aside(view, removed, batch)
    absent = set(triples) - removed - reverses(removed, undirected)
    return Changes.of(
        (own for own in distinct if own in removed or own in absent), {"not a fact": absent}
    )


def replace(view: View, replacements: Mapping[Triple, Triple | None], batch: Batch) -> Changes:
    """Delete each fact, and accept the edge given for it, or else the one `check` suggested."""
    stored = suspects.stored_suspects(view) if replacements else []
    suggested = {own.triple: own.instead.triple for own in stored if own.instead}
    suggested |= {(t, r, h): own for (h, r, t), own in suggested.items() if r in view.undirected}
    wanted = {
        fact: own for fact, given in replacements.items() if (own := given or suggested.get(fact))
    }
    rejected = {edge.triple for edge in review.rejected_edges(view)} if wanted else set()
    barred, entities = rejected | reverses(rejected, view.undirected), view.entities.numbers
    absent = replacements.keys() - review.existing_facts(view, [*replacements])
    faults = {
        "not a fact": absent,
        "nothing is suggested in its place": replacements.keys() - wanted.keys() - absent,
        "its replacement was rejected": {fact for fact, own in wanted.items() if own in barred},
        END_GONE: {fact for fact, (h, _, t) in wanted.items() if not {h, t} <= entities.keys()},
    }
    if (changes := Changes.of(replacements, faults)).changed:
        remove(view, changes.changed, batch)
        added = [wanted[fact] for fact in changes.changed]
        review.accept(view, added, batch, in_bulk=True, unproposed=True)
    return changes


def set_aside_unused(
    view: View, triples: Sequence[Triple], listed: Set[str] = frozenset()
) -> Proposals:
    """Take out those ends of these former facts that kgstore made, and that are now in no fact.

    Any that a file has `listed` stay. The others' candidates go too, and are given.
    """
    ends = list(
        {view.address(end) for triple in triples for end in triple[::2] if end not in listed}
    )
    unused = [row["id"] for row in view.run("removal/unused", label=view.own_label, entities=ends)]
    proposals = take_candidates_of(view, set(map(view.entity, unused)))
    view.run("removal/set_aside", name=view.own_label, entities=unused)
    return proposals


def keep_candidates(view: View, batch: Batch, proposals: Proposals) -> None:
    if proposals:
        view.run(
            "removal/keep_candidates", batch=batch.id, candidates=json.dumps([*proposals.items()])
        )


def restore_candidates(view: View, batch: Batch) -> None:
    for (text,) in view.run("removal/take_candidates", batch=batch.id):
        review.propose_again(view, {tuple(edge): own for edge, own in json.loads(text)})


def restore(view: View, ids: Sequence[str]) -> Changes:
    """Bring back the facts of these records. One whose end has gone stays in its record."""
    records = view.run("removal/read", ids=ids)
    ends = {end for record in records for end in (*record["heads"], *record["tails"])}
    absent = [view.own_id(end) for end in ends if end not in view.entities.numbers]
    view.run("removal/bring_back", name=view.own_label, ids=absent)
    view = view.afresh()
    restorable, left, triples, stranded = [], [], [], set()
    for number, relation, heads, tails, keys in records:
        pairs, kept = [], []
        for pair in zip(heads, tails, strict=True):
            head, tail = (view.renamed(end, keys) for end in pair)
            triples.append((head, relation, tail))
            if head in view.entities.numbers and tail in view.entities.numbers:
                pairs.append((view.address(head), view.address(tail)))
            else:
                stranded.add(triples[-1])
                kept.append(pair)
        restorable.append((number, pairs))
        left.append((number, [head for head, _ in kept], [tail for _, tail in kept]))
    changes = Changes.of(triples, {END_GONE: stranded})
    review.settle(view, set(changes.changed))
    view.create_facts("removal/restore", records=restorable)
    view.run("removal/shorten", records=left)
    return changes
