"""Accepting and rejecting candidates, and removing what kgstore wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kgstore.errors import KgstoreError
from kgstore.files import read_review
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.records import Triple
from kgstore.service.graph import require_write
from kgstore.service.workspace import Workspace
from kgstore.store.review import Decision, Edge
from kgstore.store.store import Counts


@dataclass(frozen=True)
class Choice:
    """Which edges a decision is about: one `edge`, a `file`, `rows`, or a range of confidence."""

    edge: Triple | None = None  # by id, bare key or display name
    file: str | Path | None = None
    rows: Sequence[Triple] | None = None
    min_confidence: float | None = None
    below: float | None = None
    relations: Sequence[str] = ()  # narrow a range of confidence

    def __post_init__(self) -> None:
        ranged = self.min_confidence is not None or self.below is not None
        if sum(given is not None for given in (self.edge, self.file, self.rows)) + ranged != 1:
            raise KgstoreError(
                "Give exactly one of: HEAD RELATION TAIL, --file, or --min-confidence or --below."
            )
        if self.relations and not ranged:
            raise KgstoreError("--relation narrows --min-confidence or --below. Give one of those.")


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    undone: bool
    count: int
    edges: list[Triple]
    skipped: dict[str, list[Triple]]  # by reason


@dataclass(frozen=True)
class Cleared:
    removed: Counts
    remaining: Counts


def decide(
    workspace: Workspace,
    decision: Decision,
    choice: Choice,
    *,
    undo: bool = False,
    write: bool = False,
) -> Outcome:
    """Accept or reject the chosen edges, or `undo` that, in one transaction."""
    listed = _listed(choice.file, decision) if choice.file is not None else choice.rows
    require_write(workspace, write, "record this decision")
    store = workspace.store
    with workspace.lock():
        edges = store.reviewable(decision, undo=undo)
        # A composed relation is known only from the candidates and rejections that carry it.
        carried = {edge.triple[1] for edge in edges} | {r for _, r, _ in store.rejections()}
        known = store.read_vocabulary(sorted(carried))
        if (named := [choice.edge] if choice.edge else listed) is not None:
            triples = [_resolve(known, edge) for edge in named]
        else:
            triples = _in_range(known, edges, choice)
        result = store.review(decision, triples, undo=undo)
    if choice.edge and (hint := next((_HINTS[r] for r in result.skipped if r in _HINTS), None)):
        raise KgstoreError(f"{' '.join(map(repr, triples[0]))} {hint}")
    return Outcome(decision, undo, len(result.changed), result.changed, result.skipped)


def clear(workspace: Workspace, *, run: str | None = None, rejections: bool = False) -> Cleared:
    """Remove candidates, runs and rules. Facts stay, and so do rejections unless asked."""
    with workspace.lock():
        removed = workspace.store.clear(run=run, rejections=rejections)
    return Cleared(removed, workspace.store.counts())


# Reasons to skip a row of a file that are mistakes when the edge is named on its own.
_HINTS = {
    "not a candidate": "is not a candidate. Write it with `predict --write`, or `ingest` it.",
    "a fact": "is a fact, which cannot be rejected. If you accepted it, use `accept --undo`.",
    "not an accepted candidate": "was not accepted, so there is nothing to undo.",
    "not rejected": "was not rejected, so there is nothing to undo.",
}


def _listed(file: str | Path, decision: Decision) -> list[Triple]:
    """The rows marked with this decision, or every row if none is marked at all."""
    review = read_review(file)
    marked = {"accept": review.accepted, "reject": review.rejected}
    if not any(marked.values()):
        log.info("No row of %s has a decision, so every row is taken.", file)
        return review.undecided
    other = "reject" if decision == "accept" else "accept"
    if marked[other]:
        log.info(
            "%d rows are marked %s: those are for `%s --file`.", len(marked[other]), other, other
        )
    return marked[decision]


def _resolve(known: Graph, edge: Triple) -> Triple:
    head, tail = (known.entities[known.entity(end)] for end in edge[::2])
    return head, known.relations[known.relation(edge[1])], tail


def _in_range(known: Graph, edges: list[Edge], choice: Choice) -> list[Triple]:
    """An edge that several sources propose counts with its highest confidence."""
    relations = {known.relations[known.relation(relation)] for relation in choice.relations}
    best: dict[Triple, float] = {}
    for edge in edges:
        if edge.confidence is not None and (not relations or edge.triple[1] in relations):
            best[edge.triple] = max(edge.confidence, best.get(edge.triple, 0.0))
    low, high = choice.min_confidence or 0.0, float("inf") if choice.below is None else choice.below
    return sorted((t for t in best if low <= best[t] < high), key=lambda t: (-best[t], t))
