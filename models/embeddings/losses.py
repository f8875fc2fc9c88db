"""Softmax losses over shared negatives, with their gradients written out to save passes."""

from typing import Any

import torch
from torch import Tensor

from kgstore.models.devices import product_dtype
from kgstore.models.embeddings.sampling import Batch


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
    logits = torch.addmm(correction.to(queries.dtype), queries, negatives.T)
    return softmax_shares(logits, positives, columns)


def softmax_shares(logits: Tensor, positives: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    """The same from the negatives' logits, which it overwrites."""
    own = torch.arange(len(columns), device=columns.device), columns
    logits[own] = positives.to(logits.dtype)  # scatter_ would copy all of a bfloat16 matrix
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


def cross_entropy(logits: Tensor, own: Tensor, batch: Batch) -> Tensor:
    """The weighted loss of each answer's `own` logit (G, b) among its block's (G, b, N)."""
    flat = logits.flatten(0, 1), *(x.flatten() for x in (own, batch["columns"], batch["weights"]))
    loss: Tensor = _CrossEntropy.apply(*flat)
    return loss


class _CrossEntropy(torch.autograd.Function):
    """Overwrites the logits, which nothing else reads, and keeps their precision."""

    @staticmethod
    def forward(
        context: Any, logits: Tensor, own: Tensor, columns: Tensor, weights: Tensor
    ) -> Tensor:
        right, shares = softmax_shares(logits.data, own, columns)
        context.save_for_backward(shares, right, weights)
        return -(right.clamp(min=1e-30).log() * weights).sum()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        wrong, right, weights = context.saved_tensors
        weights = weights * scale
        return wrong * weights.to(wrong.dtype)[:, None], (right - 1) * weights, None, None
