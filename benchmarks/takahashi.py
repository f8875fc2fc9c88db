"""The composition rules that Takahashi, Tian and Inui (2018) published for FB15k-237."""

from dataclasses import dataclass

import numpy as np
from harness import split_file

from kgstore.graph import Graph


@dataclass(frozen=True)
class Constraint:
    """A ∧ B ⇒ C in step numbers. The file lists each rule twice: as it is, and mirrored."""

    body: tuple[int, int]
    target: int
    jaccard: float


def constraints(graph: Graph) -> list[Constraint]:
    def step(text: str) -> int:
        return 2 * graph.relation(text[:-1]) + text.endswith("<")

    lines = split_file("fb15k-237", "takahashi_constraints").read_text().splitlines()
    rows = (line.split("\t") for line in lines)
    return [Constraint((step(a), step(b)), step(c), float(j)) for a, b, c, j, _ in rows]


def draw_targets(rules: list[Constraint], count: int, seed: int) -> list[Constraint]:
    """Draw target relations, each with its best rule whose body uses none of those drawn.

    Many bodies are made of other targets, so a target that would leave one with no body is passed.
    """
    forward = sorted((rule for rule in rules if rule.target % 2 == 0), key=lambda r: -r.jaccard)
    drawn: list[Constraint] = []
    for target in np.random.default_rng(seed).permutation(sorted({r.target for r in forward})):
        deleted = [*(rule.target for rule in drawn), target]
        usable = [r for r in forward if all(step & ~1 not in deleted for step in r.body)]
        best = [rule for t in deleted for rule in [r for r in usable if r.target == t][:1]]
        if len(best) == len(deleted) <= count:
            drawn = best
    return drawn
