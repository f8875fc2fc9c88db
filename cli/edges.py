"""Printing candidate edges."""

from collections.abc import Sequence

from kgstore.cli.output import chance, line
from kgstore.records import AGAINST, Candidate, NamedEdge


def print_edges(edges: Sequence[Candidate], reasons: int = 1) -> None:
    """Each edge after its confidence, with its first reasons and what counts against it."""
    for edge in edges:
        line(f"{chance(edge.confidence)}  {arrow(edge)}")
        for place, reason in enumerate(edge.why):
            if place < reasons or reason.startswith(AGAINST):
                line(f"         {reason}")


def arrow(edge: Candidate | NamedEdge) -> str:
    return f"{edge.head_name} -{edge.relation_name}-> {edge.tail_name}"
