"""Taking back a whole batch, or chosen decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.records import Triple
from kgstore.store import batches, removal, review
from kgstore.store.batches import REPLACE, Batch
from kgstore.store.review import Changes, Decided, Decision
from kgstore.store.view import View


@dataclass(frozen=True)
class Undone:
    batch: str
    command: str
    count: int  # of the edges in the three lists below
    deleted: list[Triple]  # facts that the batch had accepted or added
    unrejected: list[Triple]
    restored: list[Triple]  # facts that it had removed
    superseded: int  # edges that have been loaded, edited, decided or removed since, and so stay
    stranded: list[Triple]  # removed facts that have lost an end. The batch keeps them


def choose_batch(view: View, wanted: str | None) -> Batch:
    """The batch with this id, or else the latest."""
    stored = batches.stored_batches(view)
    if wanted is None and not stored:
        raise KgstoreError("There is nothing to undo in this database.")
    for place, batch in enumerate(stored):
        if wanted not in (None, batch.id):
            continue
        later = [other for other in stored[:place] if other.request == REPLACE]
        if batch.request == REPLACE and later:
            raise KgstoreError(
                f"The graph has been replaced again since the batch {batch.id}. "
                f"Run `kgstore undo {later[0].id}` first."
            )
        return batch
    raise UnknownNameError("batch to undo called", wanted or "", [batch.id for batch in stored])


def undo_batch(view: View, batch: Batch) -> Undone:
    facts = review.undoable_facts(view, accepted_only=False, batch=batch.id)
    rejections = [edge for edge in review.rejected_edges(view) if edge.batch == batch.id]
    review.take_back(view, facts, rejections)
    restored = removal.restore(view, batch) if batch.removed else Changes([], {})
    deleted, unrejected = (sorted({e.triple for e in edges}) for edges in (facts, rejections))
    if batch.added:
        removal.set_aside_unused(view, deleted)
    stranded = restored.skipped.get(removal.END_GONE, [])
    batches.reset(view, batch, removed=len(stranded))
    undone = len(deleted) + len(unrejected)
    return Undone(
        batch.id,
        batch.command,
        undone + len(restored.changed),
        deleted,
        unrejected,
        restored.changed,
        max(batch.accepted + batch.rejected + batch.added - undone, 0),
        stranded,
    )


def decided_edges(view: View, decision: Decision) -> list[Decided]:
    if decision == "accept":
        return review.undoable_facts(view, accepted_only=True)
    return review.rejected_edges(view)


def undo_decisions(view: View, decision: Decision, triples: Sequence[Triple]) -> Changes:
    """Take back this decision on these edges, whichever batches made it."""
    wanted = set(triples)
    edges = [edge for edge in decided_edges(view, decision) if edge.triple in wanted]
    accepted = decision == "accept"
    review.take_back(view, edges if accepted else [], [] if accepted else edges)
    batches.discount(view, "accepted" if accepted else "rejected", [e.batch for e in edges])
    reason = "not an accepted candidate" if accepted else "not rejected"
    return Changes.of(triples, {reason: wanted - {edge.triple for edge in edges}})
