"""The models that train and rank with reliable paths: RPE (Lin et al. 2017) and PTransE."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from kgstore.adjacency import NO_STEP, Floats, Ints, neighbours
from kgstore.engine.reliability import PathRows, ReliablePaths
from kgstore.graph import Graph
from kgstore.models.embeddings.blocks import Arrays, laid_out
from kgstore.models.embeddings.sampling import Batch, Sampler, SharedNegatives
from kgstore.models.embeddings.translation.geometry import length
from kgstore.models.embeddings.translation.sampling import PathSampler
from kgstore.models.embeddings.translation.settings import TranslationSettings
from kgstore.models.embeddings.translation.transr import Translation

PAIRS_AT_ONCE = 65_536

# A model, its sampler and its warm start all ask about the same graph.
reliable_paths = lru_cache(maxsize=1)(ReliablePaths)


class Rpe(Translation):
    """Each reliable path p of a fact is a translation too, in a space of its own.

    Eq. 7 adds each path's distance, which would put an answer with no path first. So when
    ranking, a path earns a bonus that shrinks with its distance, and is never negative.
    """

    _graph: Graph | None = None
    _paths: ReliablePaths | None = None

    def observe(self, graph: Graph) -> None:
        if graph is not self._graph:
            self._graph, self._paths = graph, None

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            raise RuntimeError("A path model must observe a graph before it ranks.")
        return self._graph

    @property
    def paths(self) -> ReliablePaths:
        """The observed graph's paths, found when first needed."""
        self._paths = self._paths or reliable_paths(self.graph, self.settings.threshold)
        return self._paths

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return PathSampler(graph, self.settings, seed, self._training_paths(graph))

    def rank_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        scores = self.score_all(heads, steps)
        rows, tails = self._shortlists(scores, heads).nonzero().T
        scores[rows, tails] += self._bonus(heads[rows], steps[rows], tails)
        return scores

    def judge(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        order = heads.argsort()
        bonus = self._bonus(heads[order], steps[order], tails[order])
        return self.score_pairs(heads, steps, tails).index_add_(0, order, bonus)

    def path_distances(self, edges: Ints, paths: Ints) -> Tensor:
        """How far each path is from standing for its (head, step, tail). (N, 3), (N, 2) -> (N,)."""
        return self.distances(edges, paths)

    def _shortlists(self, scores: Tensor, heads: Tensor) -> Tensor:
        """The best answers, and the head's neighbours, which surely have a path."""
        count = min(self.settings.shortlist, scores.shape[1])
        listed = torch.zeros_like(scores, dtype=torch.bool)
        listed[neighbours(self.graph.adjacency, heads.cpu().numpy())] = True
        return listed.scatter_(1, scores.topk(count, sorted=False).indices, True)

    def _training_paths(self, graph: Graph) -> PathRows | None:
        settings = self.settings
        return reliable_paths(graph, settings.threshold).of_facts if settings.path_weight else None

    @torch.no_grad()
    def _bonus(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        edges = torch.stack([heads, steps, tails], 1).cpu().numpy()
        total = self.entities.new_zeros(len(edges))
        for start in range(0, len(edges) if self.settings.path_weight else 0, PAIRS_AT_ONCE):
            found = self.paths.evidence(edges[start : start + PAIRS_AT_ONCE])
            gains = (self.settings.bonus - self.path_distances(found.edges, found.paths)).relu()
            rows, weights = torch.from_numpy(start + found.rows), torch.from_numpy(found.weight)
            total.index_add_(0, rows.to(self.device), gains * weights.to(gains))
        return self.settings.path_weight * total


class PTransE(Rpe):
    """A path's translation should be near its relation's: ‖p* - r‖ (Lin et al. 2015, ADD)."""

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return _CorruptedSteps(graph, self.settings, seed, self._training_paths(graph))

    def loss(self, batch: Batch) -> Tensor:
        count = len(batch["steps"])
        facts = {name: x[:count] for name, x in batch.items()} | {"paths": batch["paths"][:0]}
        total = super().loss(facts)
        if len(batch["paths"]):
            own = {name.removeprefix("path/"): x for name, x in batch.items() if "/" in name}
            answers = embedding(batch["path_steps"], self.relations, sparse=True)
            negatives = embedding(own["negatives"], self.relations, sparse=True)
            queries = self._sums(batch["paths"])[:, None].expand_as(answers)
            own["weights"] = batch["weights"][count:]
            total += self._contrast(queries, answers, negatives, self.settings.path_margin, own)
        return total

    def path_distances(self, edges: Ints, paths: Ints) -> Tensor:
        sums = self._sums(torch.tensor(paths, device=self.device))
        return length(sums - self.relations[edges[:, 1]], self.settings.norm)

    def _sums(self, paths: Tensor) -> Tensor:
        rows = embedding(paths.clamp(min=0), self.relations, sparse=True)
        return (rows * (paths != NO_STEP)[..., None]).sum(1)


class _CorruptedSteps(PathSampler):
    def __init__(
        self, graph: Graph, settings: TranslationSettings, seed: int, paths: PathRows | None
    ) -> None:
        super().__init__(graph, settings, seed, paths)
        self.other_steps = SharedNegatives(np.ones(graph.step_count), settings.negatives)

    def arrays(self, edges: Ints, weights: Floats, random: np.random.Generator) -> Arrays:
        arrays = super().arrays(edges, weights, random)
        steps, count = arrays["path_steps"], self.settings.negatives
        if self.settings.loss == "softmax":
            drawn = laid_out(*self.other_steps.sample(random, len(steps)), steps)
        else:
            others = random.integers(self.graph.step_count, size=(len(steps), self.size * count))
            false = others.reshape(*steps.shape, count) != steps[..., None]
            drawn = {"negatives": others, "false": false}
        return arrays | {f"path/{name}": x for name, x in drawn.items()}
