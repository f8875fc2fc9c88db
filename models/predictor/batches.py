"""Running a scorer over many numpy queries, on all cores."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints, answers
from kgstore.engine.leaders import find_leaders
from kgstore.graph import Graph
from kgstore.models.scorers.base import Scorer
from kgstore.threads import in_parallel

Result = TypeVar("Result")

_STEPS: Ints = np.array([1, 2, 1])
FEW_LEADERS = 200  # for more, torch is the faster
PAIRS_AT_ONCE = 2048  # their embeddings then stay in the cache


def each_chunk(work: Callable[[Ints], Result], chunks: Iterable[Ints]) -> list[Result]:
    """Give each core whole chunks, which mix torch and kernels, and not parts of each product."""
    jobs, threads = list(chunks), torch.get_num_threads()
    if len(jobs) == 1:
        return [work(jobs[0])]
    torch.set_num_threads(1)
    try:
        return in_parallel(work, jobs)
    finally:
        torch.set_num_threads(threads)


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
def score_unknown(scorer: Scorer[Any], graph: Graph, queries: Ints, steps: Ints) -> Tensor:
    """Every answer's score, and -inf for known ones. `steps` are the queries' in `scorer`."""
    heads, own_steps = (torch.tensor(ids, device=scorer.device) for ids in (queries[:, 0], steps))
    scores = scorer.score_all(heads, own_steps)
    rows, known = answers(graph.adjacency, queries[:, 0], queries[:, 1])
    scores[torch.from_numpy(rows), torch.from_numpy(known)] = -torch.inf
    return scores


def leaders(scores: Tensor, count: int) -> tuple[Floats, Ints]:
    """Each row's highest scores and their columns, best first. A score of -inf has no column."""
    shape = len(scores), min(count, scores.shape[1])
    if not scores.is_cpu:
        best, columns = scores.topk(shape[1])
        return best.cpu().numpy(), columns.cpu().numpy()
    if count > FEW_LEADERS:  # ties must fall as they do in a shorter list
        best, columns = scores.sort(descending=True, stable=True)
        return best[:, :count].numpy(), columns[:, :count].numpy()
    values, places = np.empty(shape, np.float32), np.empty(shape, np.int64)
    find_leaders(scores.contiguous().numpy(), values, places)
    return values, places


def log_total(best: Floats) -> Floats:
    """The softmax's normaliser over each row's leaders, which hold nearly all of its weight."""
    top = np.maximum(best[:, 0], -1e4)
    total: Floats = top + np.log(np.maximum(np.exp(best - top[:, None]).sum(1), 1))
    return total


def turned(edges: Ints) -> Ints:
    """(head, step, tail) rows as they are asked from the other end."""
    return np.column_stack([edges[:, 2], edges[:, 1] ^ 1, edges[:, 0]])


def as_edges(triples: Ints) -> Ints:
    return triples * _STEPS


def as_triples(edges: Ints) -> Ints:
    """The facts that (head, step, tail) rows state."""
    forward: Ints = np.where(edges[:, 1:2] & 1, edges[:, ::-1], edges)
    return forward // _STEPS
