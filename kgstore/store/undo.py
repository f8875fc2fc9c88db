"""Taking back a whole batch, or chosen decisions."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import accumulate

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.records import Triple
from kgstore.store import batches, feedback, removal, review, suspects
from kgstore.store.batches import REPLACE, Batch
from kgstore.store.review import Changes, Decided, Decision
from kgstore.store.view import NO_LIMIT, View

STEP = 50_000  # facts in a transaction, which Neo4j holds in its heap


@dataclass(frozen=True)
class Undone:
    batch: str
    command: str
    count: int  # of the edges in the four lists below
    deleted: list[Triple]  # facts that the batch had accepted or added
    unrejected: list[Triple]
    restored: list[Triple]  # facts that it had removed
    unkept: list[Triple]  # facts that may be suspected again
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


def undo_batch(
    batch: Batch, writing: Callable[[], AbstractContextManager[View]], *, recalibrate: bool
) -> Undone:
    """Take a batch back, in one transaction unless it holds very many facts.

    Facts are restored before any is deleted, and the batch goes last, so this is safe to repeat.
    """
    deleted, restored, stranded, tried = set[Triple](), set[Triple](), set[Triple](), set[str]()
    while True:
        with writing() as view:
            ids, more = _next_records(view, batch, tried)
            if ids:
                tried.update(ids)
                changes = removal.restore(view, ids)
                restored.update(changes.changed)
                stranded.update(changes.skipped.get(removal.END_GONE, ()))
            if more:
                continue
            view, limit = view.afresh(), STEP if batch.added else NO_LIMIT
            facts = review.undoable_facts(view, accepted_only=False, batch=batch.id, limit=limit)
            rejections = [edge for edge in review.rejected_edges(view) if edge.batch == batch.id]
            review.take_back(view, facts, rejections)
            deleted.update(edge.triple for edge in facts)
            if batch.added:
                removal.set_aside_unused(view, [edge.triple for edge in facts])
            if len(facts) < limit:
                removal.restore_candidates(view, batch)
                unkept = suspects.take_back(view, batch)
                feedback.forget_reviews(view, lambda _, review: review["batch"] == batch.id)
                feedback.recalibrate(view, now=recalibrate)
                batches.reset(view, batch, removed=len(stranded))
                break
    undone = len(deleted) + len(rejections)
    return Undone(
        batch.id,
        batch.command,
        undone + len(restored) + len(unkept),
        sorted(deleted),
        [edge.triple for edge in rejections],
        sorted(restored),
        sorted(unkept),
        max(batch.accepted + batch.rejected + batch.added - undone, 0),
        sorted(stranded),
    )


def _next_records(view: View, batch: Batch, tried: set[str]) -> tuple[list[str], bool]:
    """Records of about one step's removed facts, and whether there are more."""
    records = [row for row in view.run("removal/records", batch=batch.id) if row["id"] not in tried]
    before = accumulate((row["facts"] for row in records), initial=0)
    ids = [row["id"] for row, facts in zip(records, before, strict=False) if facts < STEP]
    return ids, len(ids) < len(records)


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
    feedback.recalibrate(view)
    batches.discount(view, "accepted" if accepted else "rejected", [e.batch for e in edges])
    reason = "not an accepted candidate" if accepted else "not rejected"
    return Changes.of(triples, {reason: wanted - {edge.triple for edge in edges}})
