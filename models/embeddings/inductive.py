"""Embeddings for entities that arrived after training, fitted with all the others held still."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from kgstore.adjacency import Bools, Ints, both_ways
from kgstore.graph import Graph
from kgstore.models.embeddings.base import EmbeddingModel
from kgstore.models.embeddings.optimizers import EPSILON, update_all
from kgstore.models.embeddings.sampling import SharedNegatives
from kgstore.models.graphs import dgl, dgl_graph

NEIGHBOURS = 32  # facts of a new entity that it is fitted to
RIVALS = 256  # trained entities, which stand for all the answers to a query
OTHER_QUERIES = 4096  # which stand for all those that a new entity does not answer
SAMPLED = 20_000  # trained vectors, whose covariance is the prior
HOPS = 2  # a new entity whose neighbours are all new is fitted once they are
STEPS, RATE = 10, 0.5  # of Adagrad, in deviations along the trained vectors' axes
PRIOR = 0.2  # its weight. At 1, a vector with few facts would be far shorter than a trained one
NEW_AT_ONCE = 1024


@torch.no_grad()
def with_new_entities(scorer: EmbeddingModel[Any], graph: Graph) -> EmbeddingModel[Any]:
    """The scorer, with a row for each of the graph's entities that it lacks."""
    trained = len(scorer.entities)
    if trained == graph.entity_count:
        return scorer
    average = scorer.entities.mean(0).expand(graph.entity_count - trained, -1)
    scorer = scorer.with_entities(torch.cat([scorer.entities, average]))
    fitter, placed = _Fitter(scorer, graph, trained), np.arange(graph.entity_count) < trained
    for _ in range(HOPS):
        edges = _incoming(graph, placed)
        new_entities, firsts = np.unique(edges[:, 2], return_index=True)
        for part in np.split(edges, firsts[NEW_AT_ONCE::NEW_AT_ONCE]):
            if len(part):
                scorer.entities[np.unique(part[:, 2])] = fitter.fit(part)
        placed[new_entities] = True
    return scorer


def _incoming(graph: Graph, placed: Bools) -> Ints:
    """A sample of the edges from placed entities to each of the others, grouped by target."""
    edges: Ints = both_ways(graph.triples)
    edges = edges[placed[edges[:, 0]] & ~placed[edges[:, 2]]]
    if not len(edges):
        return edges
    # Fixed priorities, and not random draws, so that a model opens the same every time.
    links = dgl_graph(edges[:, 0], edges[:, 2], graph.entity_count)
    links.edata["priority"] = torch.from_numpy(np.random.default_rng(0).random(len(edges)))
    targets = torch.from_numpy(np.unique(edges[:, 2]))
    kept = dgl.sampling.select_topk(links, NEIGHBOURS, "priority", targets).edata[dgl.EID]
    edges = edges[kept.numpy()]
    grouped: Ints = edges[np.argsort(edges[:, 2], kind="stable")]
    return grouped


class _Fitter:
    """Minimises the softmax loss of the whole graph, as far as it depends on a new entity.

    Fitted only to its own facts, an entity would also be the best answer to every query like them.
    """

    def __init__(self, scorer: EmbeddingModel[Any], graph: Graph, trained: int) -> None:
        self._scorer, self._degrees, self._rows = scorer, graph.degrees, scorer.entities.data
        random, sample = np.random.default_rng(0), self._rows[: trained : trained // SAMPLED + 1]
        variances, axes = torch.linalg.eigh(sample.T.cov(correction=0).view(2 * sample.shape[1:]))
        self._axes = (axes * variances.clamp(min=0).sqrt()).T
        rivals = SharedNegatives(np.sqrt(graph.degrees[:trained] + 1), RIVALS)
        ids, correction = rivals.sample(random, 1)
        self._rivals = self._rows[ids[0, :-1]]
        self._correction = self._rows.new_tensor(correction[0, :-1])
        old = graph.triples[graph.triples[:, ::2].max(1) < trained]
        drawn = random.choice(len(old), min(OTHER_QUERIES // 2, len(old)), replace=False)
        heads, steps, tails = _by_step(both_ways(old[drawn])).T
        self._other_heads, self._other_steps = self._rows[heads], steps
        self._other_weight = len(old) / max(len(drawn), 1)
        right = self._score_pairs(self._other_heads, steps, self._rows[tails])
        self._other_totals = self._log_totals(self._other_heads, steps).logaddexp(right)

    def fit(self, edges: Ints) -> Tensor:
        """A vector for each target of these edges, in order."""
        sources, steps, targets = _by_step(edges).T
        new, places, counts = np.unique(targets, return_inverse=True, return_counts=True)
        neighbours = self._rows[sources]
        scores = self._score_all(neighbours, steps, self._rivals)
        start, totals = self._like(scores, places), (scores + self._correction).logsumexp(1)
        weights = start.new_tensor(self._other_weight * counts / self._degrees[new])
        offsets = torch.zeros_like(start, requires_grad=True)
        squares = torch.full_like(start, EPSILON)
        for _ in range(STEPS):
            with torch.enable_grad():
                rows = start.addmm(offsets, self._axes)
                own, back = rows[places], steps ^ 1
                asking = self._log_totals(own, back) - self._score_pairs(own, back, neighbours)
                answering = totals - self._score_pairs(neighbours, steps, own)
                others = self._score_all(self._other_heads, self._other_steps, rows)
                loss = softplus(asking).sum() + softplus(answering).sum()
                loss += softplus(others - self._other_totals[:, None]).sum(0) @ weights
                gradient = torch.autograd.grad(loss, offsets)[0] + PRIOR * offsets.detach()
            update_all(offsets, squares, gradient, RATE)
        return start.addmm(offsets, self._axes)

    def _like(self, scores: Tensor, places: Ints) -> Tensor:
        """The average of the rivals that would best answer all the queries that each one does."""
        block = dgl.heterograph({("edge", "to", "entity"): (range(len(places)), places)})
        # Neighbours repeat each other, so n of them count as √n.
        heard = dgl.ops.copy_u_sum(block, scores.cpu()) / block.in_degrees()[:, None].sqrt()
        average: Tensor = heard.to(scores.device).softmax(1) @ self._rivals
        return average

    def _log_totals(self, heads: Tensor, steps: Ints) -> Tensor:
        return (self._score_all(heads, steps, self._rivals) + self._correction).logsumexp(1)

    def _score_all(self, heads: Tensor, steps: Ints, tails: Tensor) -> Tensor:
        return self._scorer.score_rows(heads, self._ids(steps), tails)

    def _score_pairs(self, heads: Tensor, steps: Ints, tails: Tensor) -> Tensor:
        first, second = self._ids(range(2 * len(steps))).view(2, -1)
        small = self._scorer.with_entities(torch.cat([heads, tails]))
        return small.score_pairs(first, self._ids(steps), second)

    def _ids(self, values: Ints | range) -> Tensor:
        return torch.tensor(values, dtype=torch.int64, device=self._rows.device)


def _by_step(edges: Ints) -> Ints:
    ordered: Ints = edges[np.argsort(edges[:, 1], kind="stable")]
    return ordered
