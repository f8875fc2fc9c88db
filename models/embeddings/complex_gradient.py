"""The gradient of `ComplEx.loss` on a CPU, where autograd spends most of a step moving memory."""

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import vectorised
from kgstore.models.devices import product_dtype
from kgstore.models.embeddings.losses import chances
from kgstore.models.embeddings.sampling import Batch

ENTITY_ROWS = ("heads", "tails", "negatives")


def gradients(
    entities: Tensor, relations: Tensor, batch: Batch, relation_weight: float, n3_weight: float
) -> tuple[Tensor, Tensor]:
    """The sparse gradient of the entities and the dense one of the relations."""
    size, width = len(batch["heads"]), entities.shape[1]
    facts = torch.stack([batch["heads"], batch["steps"], batch["tails"]], 1).numpy()
    tables = entities.numpy(), relations.numpy()
    queries, scores = torch.empty(2, size, width), torch.empty(size)
    _forward(*tables, facts, queries.numpy(), scores.numpy())

    rows = torch.cat([batch[name] for name in ENTITY_ROWS])
    to_rows, to_relations = torch.empty(len(rows), width), torch.zeros_like(relations)
    negatives, steps = entities.index_select(0, batch["negatives"]), batch["negative_steps"]
    to_scores, to_negatives = _softmax(
        queries[0], scores, negatives, batch["correction"], batch["columns"]
    )
    by_steps, to_steps = _softmax(
        queries[1], scores, relations[steps], batch["step_correction"], batch["step_columns"]
    )
    to_rows[2 * size :] = to_negatives
    to_relations.index_add_(0, steps, to_steps.float(), alpha=relation_weight)
    to_scores += relation_weight * by_steps
    outputs = to_rows.numpy(), to_relations.numpy()
    _backward(
        *tables, facts, queries.numpy(), to_scores.numpy(), relation_weight, n3_weight, *outputs
    )
    sparse = torch.sparse_coo_tensor(rows[None], to_rows, entities.shape, check_invariants=False)
    return sparse, to_relations


def _softmax(
    queries: Tensor, scores: Tensor, negatives: Tensor, correction: Tensor, columns: Tensor
) -> tuple[Tensor, Tensor]:
    """The gradients of the scores and the negatives. `queries` is overwritten with its own."""
    dtype = product_dtype(queries.device)
    rounded, negatives = queries.to(dtype), negatives.to(dtype)
    right, wrong = chances(rounded, scores, negatives, correction, columns)
    to_negatives = wrong.T @ rounded  # first, since in float32 `rounded` is `queries` itself
    queries.copy_(wrong @ negatives)
    return right - 1, to_negatives


@vectorised
def _forward(
    entities: Floats, relations: Floats, facts: Ints, queries: Floats, scores: Floats
) -> None:
    """queries[0] = h r, queries[1] = conj(h) t, and each fact's score."""
    for i in range(len(facts)):
        h, r, t = entities[facts[i, 0]], relations[facts[i, 1]], entities[facts[i, 2]]
        for_tail, for_relation = queries[0, i], queries[1, i]
        score = np.float32(0)
        for k in range(len(h) // 2):
            re, im = 2 * k, 2 * k + 1
            real, imaginary = h[re] * r[re] - h[im] * r[im], h[re] * r[im] + h[im] * r[re]
            score += real * t[re] + imaginary * t[im]
            for_tail[re], for_tail[im] = real, imaginary
        for k in range(len(h) // 2):
            re, im = 2 * k, 2 * k + 1
            for_relation[re] = h[re] * t[re] + h[im] * t[im]
            for_relation[im] = h[re] * t[im] - h[im] * t[re]
        scores[i] = score


@vectorised
def _backward(
    entities: Floats,
    relations: Floats,
    facts: Ints,
    to_queries: Floats,
    to_scores: Floats,
    relation_weight: float,
    n3_weight: float,
    to_rows: Floats,
    to_relations: Floats,
) -> None:
    """The chain rule through `_forward`, plus N3."""
    one, weight, n3 = np.float32(1), np.float32(relation_weight), np.float32(3 * n3_weight)
    for i in range(len(facts)):
        h, r, t = entities[facts[i, 0]], relations[facts[i, 1]], entities[facts[i, 2]]
        to_h, to_t, to_r = to_rows[i], to_rows[len(facts) + i], to_relations[facts[i, 1]]
        by_tail, by_relation = to_queries[0, i], to_queries[1, i]
        for j in range(len(h)):
            by_tail[j] += to_scores[i] * t[j]
            to_h[j] = to_t[j] = 0
        _add_product(to_h, one, r, -one, by_tail)
        _add_product(to_h, weight, by_relation, -one, t)
        _add_product(to_r, one, h, -one, by_tail)
        _add_product(to_t, to_scores[i], h, one, r)
        _add_product(to_t, weight, h, one, by_relation)
        _add_n3(to_h, n3, h)
        _add_n3(to_r, n3, r)
        _add_n3(to_t, n3, t)


@vectorised
def _add_product(out: Floats, scale: np.float32, a: Floats, sign: np.float32, b: Floats) -> None:
    """out += scale a b, with a conjugated if sign is -1."""
    for k in range(len(out) // 2):
        re, im = 2 * k, 2 * k + 1
        real, imaginary = a[re] * b[re] - sign * a[im] * b[im], a[re] * b[im] + sign * a[im] * b[re]
        out[re] += scale * real
        out[im] += scale * imaginary


@vectorised
def _add_n3(out: Floats, scale: np.float32, z: Floats) -> None:
    """out += scale |z| z."""
    for k in range(len(out) // 2):
        real, imaginary = z[2 * k], z[2 * k + 1]
        factor = scale * np.sqrt(real * real + imaginary * imaginary)
        out[2 * k] += factor * real
        out[2 * k + 1] += factor * imaginary
