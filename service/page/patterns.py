"""The rules that reasons cite, as sentences about A, B and C."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kgstore.records import Candidate, Evidence, Step, Triple
from kgstore.service.page.board import Board
from kgstore.service.phrases import predicate, share


class Pattern(NamedTuple):
    text: str
    support: int
    precision: float


def pattern(board: Board, walk: Evidence, edge: Triple) -> Pattern | None:
    """The rule that this walk satisfies, if it stands for one."""
    if not walk.support or not walk.confidence:
        return None
    names, ends = [*"ABCDE"[: len(walk.entities)]], ["A", "ABCDE"[len(walk.steps)]]
    if walk.kind == "constant":
        names[-1] = board.entity_name(walk.entities[-1])
        ends = ["A" if end == walk.entities[0] else board.entity_name(end) for end in edge[::2]]
    return Pattern(_text(board, walk.steps, names, edge[1], ends), walk.support, walk.confidence)


def patterns(board: Board, candidates: Iterable[Candidate]) -> list[tuple[str, str]]:
    """Each that these cite or that is stored, and how often it is right, the best first."""
    found = {}
    for rule in board.session.store.rules():
        text = _text(board, rule.body, "ABC", rule.head, "AC")
        found[text] = Pattern(text, rule.support, rule.confidence)
    for edge in candidates:
        cited = (pattern(board, w, (edge.head, edge.relation, edge.tail)) for w in edge.evidence)
        found |= {own.text: own for own in cited if own}
    ordered = sorted(found.values(), key=lambda own: (-own.precision, -own.support, own.text))
    return [
        (text, share(support, round(support / precision))) for text, support, precision in ordered
    ]


def _text(
    board: Board, steps: Sequence[Step], names: Sequence[str], relation: str, ends: Sequence[str]
) -> str:
    def clause(head: str, own: str, tail: str) -> str:
        return f"{head} {predicate(board.relation_name(own))} {tail}"

    body = [
        clause(far, step.relation, near) if step.inverse else clause(near, step.relation, far)
        for step, near, far in zip(steps, names, names[1:], strict=False)
    ]
    return f"If {' and '.join(body)}, then {clause(ends[0], relation, ends[1])}."
