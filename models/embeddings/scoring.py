"""Running a scorer over many numpy queries."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.engine.top_k import find_top_k
from kgstore.models.embeddings.base import Scorer
from kgstore.threads import thread_count

CPU_CHUNK_SCORES = 2**22
GPU_SCORES = 2**27  # 512 MiB, shared by the threads that each have a chunk on the GPU
MIN_CHUNK_ROWS = 32  # fewer, and reading the entities takes longer than multiplying by them
MIN_WIDTH = 8192  # about what a shortlist's columns take, in a graph with fewer entities
MIN_THREAD_ROWS = 32  # fewer do not repay a thread
SMALL_K = 200  # for a larger one, sorting is the faster
PAIRS_AT_ONCE = 2048  # their embeddings then stay in the cache


def query_chunks(steps: Ints, entity_count: int, device: torch.device) -> Iterator[Ints]:
    """Positions of queries, sorted by step, in chunks whose scores fit in memory."""
    order = np.argsort(steps, kind="stable")
    if device.type == "cpu":
        size = max(MIN_CHUNK_ROWS, CPU_CHUNK_SCORES // entity_count)
    else:
        size = max(1, GPU_SCORES // thread_count() // entity_count)
    for start in range(0, len(order), size):
        yield order[start : start + size]


def thread_chunks(queries: Ints, width: int, device: torch.device) -> list[Ints]:
    """`query_chunks` for one thread each. Even one chunk is shared out among the cores."""
    chunks = [*query_chunks(queries[:, 1], max(width, MIN_WIDTH), device)]
    if len(chunks) == 1:
        return np.array_split(chunks[0], min(len(queries) // MIN_THREAD_ROWS + 1, thread_count()))
    return chunks


def in_query_order(chunks: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """Join the chunks' columns, of which the first holds query positions, and sort by that."""
    columns = [*map(np.concatenate, zip(*chunks, strict=True))]
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]


@torch.no_grad()
def score_edges(scorer: Scorer[Any], edges: Ints) -> Floats:
    """Score (head, step, tail) rows."""
    scores, order = np.empty(len(edges), np.float32), np.argsort(edges[:, 1], kind="stable")
    for start in range(0, len(edges), PAIRS_AT_ONCE):
        rows = order[start : start + PAIRS_AT_ONCE]
        columns = torch.from_numpy(edges[rows]).to(scorer.device).T
        scores[rows] = scorer.score_pairs(*columns).cpu().numpy()
    return scores


@torch.no_grad()
def score_queries(scorer: Scorer[Any], queries: Ints) -> Tensor:
    """Score every answer to each (entity, step)."""
    return scorer.score_all(*(torch.tensor(ids, device=scorer.device) for ids in queries.T))


def top_k(scores: Tensor, k: int) -> tuple[Floats, Ints]:
    """Each row's highest scores and their columns, best first. A score of -inf has no column."""
    shape = len(scores), min(k, scores.shape[1])
    if scores.is_cpu and k <= SMALL_K:
        values, places = np.empty(shape, np.float32), np.empty(shape, np.int64)
        find_top_k(scores.contiguous().numpy(), values, places)
        return values, places
    # Ties must fall as they do in a shorter list.
    found = scores.sort(descending=True, stable=True) if scores.is_cpu else scores.topk(shape[1])
    return found.values[:, :k].cpu().numpy(), found.indices[:, :k].cpu().numpy()
