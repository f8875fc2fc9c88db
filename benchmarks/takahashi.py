"""The composition rules that Takahashi, Tian and Inui (2018) published for FB15k-237."""

from dataclasses import dataclass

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
