"""Composers that combine RelWalk's matrices and read no facts (Chen et al. 2019, eq. 6 to 13)."""

from collections.abc import Callable, Sequence
from functools import reduce

import torch
from torch import Tensor

from kgstore.adjacency import inverse_path
from kgstore.models.embeddings.relwalk import RelWalk

Operator = Callable[[Tensor, Tensor], Tensor]  # R₁ and R₂ of A, and of B -> of C: (..., 2, d, d)

OPERATORS: dict[str, Operator] = {
    "addition": torch.add,
    "product": torch.matmul,
    "hadamard": torch.mul,
}


@torch.no_grad()
def apply_operator(operator: Operator, scorer: RelWalk, path: Sequence[int]) -> RelWalk:
    """A model whose one relation is the path. A path of three steps is taken as (A ∧ B) ∧ C."""
    composed = scorer.with_new_relations(1)
    for step, steps in enumerate((path, inverse_path(path))):
        composed.maps[step] = reduce(operator, scorer.maps[list(steps)].unbind())
    return composed


@torch.no_grad()
def distances(scorer: RelWalk, composed: Tensor) -> Tensor:
    """Eq. 20, from composed matrices to those of every step: (2, d, d) -> (steps,)."""
    return (scorer.maps - composed).square().sum((2, 3)).sqrt().sum(1)
