"""Ranking a path's answers, with those that it would reach if the graph lacked no fact.

A walk that cannot go on may cross one gap: by a fact that a model predicts, or by starting from an
entity that diffusion puts near the head.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Ints, answer_counts, answers, inverse_path
from kgstore.graph import Graph
from kgstore.models.composers.propagation import PathGraph, whole_hop
from kgstore.models.embeddings.base import Scorer
from kgstore.models.embeddings.scoring import score_queries, top_k
from kgstore.models.gnn.diffusion import DiffusionSettings, links_of

JOINED_BONUS = 30.0  # to a log chance: enough to put first the answers that the path reaches
BRIDGES = 4  # of the entities that a walk has reached, from which a step is predicted
LEAST_CHANCE = 1e-12  # no more than JOINED_BONUS below certainty


class BridgedPath:
    """The path is the step 0, and its mirror the step 1."""

    def __init__(
        self,
        graph: Graph,
        along: PathGraph,
        models: Sequence[Scorer[Any]],
        fitted: Scorer[Any] | None,
    ) -> None:
        """`models` predict the graph's own steps. `fitted` has a vector for the whole path."""
        self.directions = along, PathGraph(graph, inverse_path(along.path))
        self._graph, self._links = graph, links_of(graph)
        self._models, self._fitted = models, fitted
        self._hop = cache(lambda step: whole_hop(graph, step))

    @torch.no_grad()
    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        """The log of each answer's summed chances, raised wherever the path leads. (B, E)."""
        chances = torch.zeros(len(heads), self._graph.entity_count)
        if self._fitted:
            chances += self._fitted.score_all(heads, steps).softmax(1).cpu()
        bonus = torch.zeros_like(chances)
        for step, along in enumerate(self.directions):
            if len(rows := (steps == step).nonzero()[:, 0].cpu()):
                chances[rows] += self._bridged(own := heads.cpu()[rows].numpy(), along.path)
                walked, cells = along.walk_probability(own), (rows[:, None], along.tails)
                chances[cells] += walked.float()
                bonus[cells] = JOINED_BONUS * (walked > 0)
        return chances.add_(LEAST_CHANCE).log_().add_(bonus).to(heads.device)

    def _bridged(self, heads: Ints, path: Sequence[int]) -> Tensor:
        """The chance of ending at each entity after crossing one gap."""
        near = self._links.diffuse(heads, DiffusionSettings()).toarray()
        near[np.arange(len(heads)), heads] = 0
        crossed = torch.nn.functional.normalize(torch.from_numpy(near), 1, 1)
        walked = torch.zeros_like(crossed)
        walked[np.arange(len(heads)), heads] = 1
        for step in path:
            hop = self._hop(step)
            crossed = hop.forward(crossed.T.contiguous()).T + self._predicted(walked, step)
            walked = hop.forward(walked.T.contiguous()).T
        return crossed

    def _predicted(self, walked: Tensor, step: int) -> Tensor:
        """Where the walks go by one more answer than each entity is known to have."""
        found, graph = torch.zeros(walked.shape), self._graph.adjacency
        models = [model for model in self._models if step < 2 * model.relation_count]
        shares, entities = top_k(walked, BRIDGES)
        for place in range(shares.shape[1] if models else 0):
            if not len(rows := np.flatnonzero(shares[:, place] > 0)):
                break
            queries = np.column_stack([entities[rows, place], 0 * rows + step])
            weights = shares[rows, place] / (1 + answer_counts(graph, *queries.T)) / len(models)
            for model in models:
                scores = score_queries(model, queries)
                scores[answers(graph, *queries.T)] = torch.finfo(scores.dtype).min
                found[rows] += scores.softmax(1).cpu() * torch.from_numpy(weights[:, None]).float()
        return found
