"""The composers, by the name that `--method` takes."""

from typing import Any

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.models.composers.fitting import FIT, fit_relations
from kgstore.models.composers.network import Network
from kgstore.models.composers.operators import OPERATORS, apply_operator, distances
from kgstore.models.composers.overlap import Overlap
from kgstore.models.embeddings.base import EmbeddingModel, Scorer
from kgstore.models.embeddings.relwalk import RelWalk

METHODS = (FIT, *OPERATORS, "supervised")

__all__ = ["FIT", "METHODS", "compose_scorer", "nearest_steps", "require_method"]


def require_method(method: str, scorer: Scorer[Any], graph: Graph, path: tuple[int, ...]) -> None:
    if method not in METHODS:
        raise UnknownNameError("method", method, METHODS)
    if method != FIT and not isinstance(scorer, RelWalk):
        raise KgstoreError(
            f"The method {method} combines RelWalk's matrices, and this model has none. Run "
            f"`kgstore train --model relwalk` and add --use relwalk, or use --method {FIT}."
        )
    if method != FIT and (newest := max(path) // 2) >= scorer.relation_count:
        raise KgstoreError(
            f"The relation {graph.relations[newest]!r} is newer than the model. "
            f"Train again, or use --method {FIT}."
        )


def compose_scorer(
    method: str,
    scorer: Scorer[Any],
    graph: Graph,
    path: tuple[int, ...],
    seed: int,
    network: Network | None = None,
) -> Scorer[Any] | None:
    """A model whose one relation is the path, if the scorer has vectors for its entities.

    The supervised method needs its `network`.
    """
    if not isinstance(scorer, EmbeddingModel):
        return None
    if method == FIT:
        return fit_relations(scorer, graph, [path], seed)
    assert isinstance(scorer, RelWalk)
    return apply_operator(network or OPERATORS[method], scorer, path)


def nearest_steps(
    method: str, model: Scorer[Any], composed: Scorer[Any] | None, shared: Overlap, count: int
) -> list[tuple[int, float | None]]:
    """By shared pairs, or for the paper's methods by eq. 20, which also gives a distance."""
    if method == FIT:
        return [(step, None) for step in shared.nearest(count).tolist()]
    assert isinstance(model, RelWalk) and isinstance(composed, RelWalk)
    found = distances(model, composed.maps[0])
    return [(step, found[step].item()) for step in found.argsort()[:count].tolist()]
