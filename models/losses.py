"""The softmax loss over shared negatives, with its gradient written out to save passes."""

from typing import Any

import torch
from torch import Tensor

from kgstore.models.devices import product_dtype


def sampled_softmax(
    queries: Tensor, positives: Tensor, negatives: Tensor, correction: Tensor, columns: Tensor
) -> Tensor:
    """Summed cross-entropy of each query's own score against its products with the negatives.

    queries (B, d), positives (B,), negatives (N, d). Row i's logits are
    `queries[i] @ negatives.T + correction`, with `positives[i]` put at `columns[i]`.
    """
    loss: Tensor = _SampledSoftmax.apply(queries, positives, negatives, correction, columns)
    return loss


def chances(
    queries: Tensor, positives: Tensor, negatives: Tensor, correction: Tensor, columns: Tensor
) -> tuple[Tensor, Tensor]:
    """The softmax's share for each right answer (B,), and for the negatives (B, N)."""
    own = torch.arange(len(columns), device=columns.device), columns
    logits = torch.addmm(correction.to(queries.dtype), queries, negatives.T)
    logits[own] = positives.to(queries.dtype)  # scatter_ would copy all of a bfloat16 matrix
    shares = logits.softmax(1)
    right = shares[own].float()
    shares[own] = shares.new_zeros(())
    return right, shares


class _SampledSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        queries: Tensor,
        positives: Tensor,
        negatives: Tensor,
        correction: Tensor,
        columns: Tensor,
    ) -> Tensor:
        dtype = product_dtype(queries.device)
        queries, negatives = queries.to(dtype), negatives.to(dtype)
        right, wrong = chances(queries, positives, negatives, correction, columns)
        context.save_for_backward(queries, negatives, wrong, right)
        return -right.clamp(min=1e-30).log().sum()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        queries, negatives, wrong, right = context.saved_tensors
        to_queries = (wrong @ negatives).float().mul_(scale)
        frozen = not context.needs_input_grad[2]
        to_negatives = None if frozen else (wrong.T @ queries).float().mul_(scale)
        to_correction = wrong.float().sum(0) * scale if context.needs_input_grad[3] else None
        return to_queries, (right - 1) * scale, to_negatives, to_correction, None
