"""Distances, norm limits, and the softmax over distances."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats
from kgstore.engine.compiled import vectorised
from kgstore.models.devices import product_dtype
from kgstore.models.embeddings.losses import cross_entropy
from kgstore.models.embeddings.sampling import Batch
from kgstore.threads import in_parallel

CANDIDATES_PER_JOB = 512  # few enough to stay in the cache while every query passes over them


def length(rows: Tensor, norm: int) -> Tensor:
    """The L1 norm, or the square of the L2 norm. (..., m) -> (...)."""
    return rows.abs().sum(-1) if norm == 1 else (rows * rows).sum(-1)


def limited(rows: Tensor, limit: float) -> Tensor:
    """Shorten any row whose L2 norm is past the limit."""
    shortened: Tensor = _Limited.apply(rows, limit)
    return shortened


class _Limited(torch.autograd.Function):
    """Autograd's own gradient takes three times as many passes over the rows."""

    @staticmethod
    def forward(context: Any, rows: Tensor, limit: float) -> Tensor:
        norms = torch.linalg.vector_norm(rows, dim=-1, keepdim=True)
        scale = limit / norms.clamp(min=limit)
        shortened: Tensor = rows * scale
        context.save_for_backward(shortened, scale, (norms > limit).to(rows.dtype) / limit**2)
        return shortened

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        shortened, scale, past = context.saved_tensors
        outward = (gradient * shortened).sum(-1, keepdim=True) * past
        return torch.addcmul(gradient, shortened, outward, value=-1).mul_(scale), None


def nearness(queries: Tensor, candidates: Tensor, norm: int) -> Tensor:
    """Minus the `length` of each query less each candidate. (B, m), (E, m) -> (B, E)."""
    if norm == 2:
        offsets = -torch.linalg.vector_norm(candidates, dim=1).square()
        return torch.addmm(offsets, 2 * queries, candidates.T).sub_(length(queries, 2)[:, None])
    if queries.is_cuda or queries.requires_grad:
        return -torch.cdist(queries, candidates, p=1)
    scores = queries.new_empty(len(queries), len(candidates))
    left, right = (rows.detach().contiguous().numpy() for rows in (queries, candidates))
    jobs = range(0, len(candidates), CANDIDATES_PER_JOB)
    in_parallel(lambda start: _l1_nearness(left, right, start, scores.numpy()), jobs)
    return scores


@vectorised
def _l1_nearness(queries: Floats, candidates: Floats, start: int, scores: Floats) -> None:
    for i in range(len(queries)):
        for k in range(start, min(start + CANDIDATES_PER_JOB, len(candidates))):
            query, candidate, total = queries[i], candidates[k], np.float32(0)
            for j in range(len(query)):
                total -= abs(query[j] - candidate[j])
            scores[i, k] = total


def softmax_loss(
    queries: Tensor, answers: Tensor, negatives: Tensor, batch: Batch, norm: int
) -> Tensor:
    """Cross-entropy of each answer among its block's negatives, nearer being likelier.

    queries and answers (G, b, m); negatives (G, N, m).
    """
    correction = batch["correction"]
    if norm == 1:
        logits = correction[:, None] - torch.cdist(queries, negatives.float(), p=1)
        own = -length(queries - answers, 1)
    else:  # -|q - c|² = 2q·c - |c|² - |q|², and the last term is the same for every c
        negatives = negatives.to(product_dtype(negatives.device))
        queries, offsets = 2 * queries, correction.to(negatives.dtype) - length(negatives, 2)
        logits = torch.baddbmm(offsets[:, None], queries.to(negatives.dtype), negatives.mT)
        own = ((queries - answers) * answers).sum(-1)
    return cross_entropy(logits, own, batch)
