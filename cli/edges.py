"""Printing candidate edges."""

from collections.abc import Sequence

from kgstore.cli.output import line
from kgstore.records import Candidate


def print_edges(edges: Sequence[Candidate], reasons: int = 1) -> None:
    """Each edge after its confidence, with its first reasons below it."""
    for edge in edges:
        line(f"{edge.confidence:5.2f}  {edge.head_name} -{edge.relation_name}-> {edge.tail_name}")
        for reason in edge.why[:reasons]:
            line(f"         {reason}")
