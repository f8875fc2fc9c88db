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
    names = "ABCDE"[: len(walk.entities)]
    fixed = ["A" if end == walk.entities[0] else board.entity_name(end) for end in edge[::2]]
    ends: Sequence[str]
    match walk.kind, walk.properties:
        case "match", (left, right):
            condition, ends = f"the {left} of A equals the {right} of B", "AB"
        case "category", (name,):
            condition, ends = f"the {name} of A is {walk.value}", fixed
        case "constant", _:
            named = [*names[:-1], board.entity_name(walk.entities[-1])]
            condition, ends = _walked(board, walk.steps, named), fixed
        case _:
            condition, ends = _walked(board, walk.steps, names), ["A", names[-1]]
    return Pattern(_text(board, condition, edge[1], ends), walk.support, walk.confidence)


def patterns(board: Board, candidates: Iterable[Candidate]) -> list[tuple[str, str]]:
    """Each that these cite or that is stored, and how often it is right, the best first."""
    found = {}
    for rule in board.session.store.rules():
        text = _text(board, _walked(board, rule.body, "ABC"), rule.head, "AC")
        found[text] = Pattern(text, rule.support, rule.confidence)
    for edge in candidates:
        cited = (pattern(board, w, (edge.head, edge.relation, edge.tail)) for w in edge.evidence)
        found |= {own.text: own for own in cited if own}
    ordered = sorted(found.values(), key=lambda own: (-own.precision, -own.support, own.text))
    return [
        (text, share(support, round(support / precision))) for text, support, precision in ordered
    ]


def _text(board: Board, condition: str, relation: str, ends: Sequence[str]) -> str:
    return f"If {condition}, then {_clause(board, ends[0], relation, ends[1])}."


def _walked(board: Board, steps: Sequence[Step], names: Sequence[str]) -> str:
    return " and ".join(
        _clause(board, far, step.relation, near)
        if step.inverse
        else _clause(board, near, step.relation, far)
        for step, near, far in zip(steps, names, names[1:], strict=False)
    )


def _clause(board: Board, head: str, relation: str, tail: str) -> str:
    return f"{head} {predicate(board.relation_name(relation))} {tail}"
