"""The stored candidates as a list."""

from collections.abc import Sequence

from kgstore.sampling import draw
from kgstore.store.properties import Properties, split_proposals
from kgstore.store.view import NO_LIMIT, View

Proposed = tuple[str, str, Properties]  # head, tail, and what is stored


def proposals(
    view: View,
    run: str | None,
    relations: Sequence[str] | None = None,
    head: str | None = None,
    tail: str | None = None,
    min_confidence: float | None = None,
    limit: int | None = None,
    *,
    brief: bool = False,
) -> list[Proposed]:
    """The most confident first, and then by rank. With a `run`, as that run proposed them."""
    rows = view.run(
        "runs/candidates",
        run=run,
        relations=list(relations or view.selection.types) or None,
        head=None if head is None else view.address(head),
        tail=None if tail is None else view.address(tail),
        min_confidence=min_confidence,
        limit=NO_LIMIT if limit is None else limit,
        brief=brief,
    )
    found = [
        (view.entity(start), view.entity(end), proposal)
        for start, end, stored in rows
        for proposal in (split_proposals(stored) if run else [stored])
        if run in (None, proposal["run"])
    ]
    return sorted(found, key=lambda row: (-row[2]["confidence"], row[2]["rank"]))


def place_in_sample(stored: Properties) -> float:
    """A certain edge says nothing of the rest, and is last. Any run that lists one may draw it."""
    own = split_proposals(stored) if stored.get("earlier") else [stored]
    return float(min(draw(one["run"], one["rank"]) for one in own) + (stored["confidence"] == 1))
