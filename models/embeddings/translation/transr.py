"""TransE (Bordes et al. 2013) and TransR (Lin et al. 2015), on which the path models build."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad

from kgstore.adjacency import NO_STEP, Ints
from kgstore.engine.reliability import path_keys
from kgstore.graph import Graph
from kgstore.models.devices import product_dtype
from kgstore.models.embeddings.base import EmbeddingModel, Scorer
from kgstore.models.embeddings.blocks import blocks_of
from kgstore.models.embeddings.optimizers import Group, Optimizer, RowAdagrad
from kgstore.models.embeddings.sampling import Batch, Sampler
from kgstore.models.embeddings.translation.geometry import length, limited, nearness, softmax_loss
from kgstore.models.embeddings.translation.sampling import PathSampler
from kgstore.models.embeddings.translation.settings import TranslationSettings
from kgstore.models.embeddings.translation.updates import RowSgd, limit_rows

SCORING_BLOCK = 32
BLOCKS_AT_ONCE = 128


class Translation(EmbeddingModel[TranslationSettings]):
    """S(h, r, t) = ‖Mᵣh + r - Mᵣt‖, where TransE has no Mᵣ. An inverse is a step of its own.

    A triple scores -S(h, r, t) - S(t, r⁻¹, h) (Lin et al. 2017, eq. 12).
    """

    def __init__(self, entity_count: int, relation_count: int, settings: TranslationSettings):
        super().__init__(entity_count, relation_count, settings)
        n, steps = settings.dimension, 2 * relation_count
        self.shape = m, _ = settings.relation_dimension or n, n
        radius = 0.1 * settings.norm_limit if settings.loss == "softmax" else settings.norm_limit
        self.entities = nn.Parameter(radius * normalize(torch.randn(entity_count, n)))
        self.relations = nn.Parameter(radius * normalize(torch.randn(steps, m)))
        self.projections: nn.Parameter | None = None
        if settings.projection != "none":
            self.projections = nn.Parameter(torch.eye(m, n).flatten().repeat(steps, 1))

    def score_pairs(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        edges = torch.stack([heads, steps, tails], 1).cpu().numpy()
        edges = np.concatenate([edges, edges[:, ::-1] ^ [0, 1, 0]])
        paths = np.column_stack([edges[:, 1], np.full(len(edges), NO_STEP)])
        return -self.distances(edges, paths).view(2, -1).sum(0)

    def score_rows(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        # Side by side, the spaces of a relation and its inverse give both terms in one distance.
        moves = torch.cat([self.relations[steps & ~1], -self.relations[steps | 1]], 1)
        moves = moves * (1 - 2 * (steps[:, None] & 1))
        if self.projections is None:
            starts, ends = (self._project(own, None).repeat(1, 2) for own in (heads, tails))
            return nearness(starts + moves, ends, self.settings.norm)
        scores, limit = moves.new_empty(len(heads), len(tails)), self.settings.norm_limit
        relations, counts = (steps // 2).unique_consecutive(return_counts=True)
        for relation, stop, count in torch.stack([relations, counts.cumsum(0), counts], 1).tolist():
            matrices = self.projections[2 * relation : 2 * relation + 2].view(-1, self.shape[1])
            rows = slice(stop - count, stop)
            starts, ends = (
                limited((own @ matrices.T).unflatten(1, (2, -1)), limit).flatten(1)
                for own in (heads[rows], tails)
            )
            scores[rows] = nearness(starts + moves[rows], ends, self.settings.norm)
        return scores

    def distances(self, edges: Ints, paths: Ints) -> Tensor:
        """S(h, p, t), in which a relation is a path of one step. (N, 3), (N, 2) -> (N,)."""
        places, real = blocks_of(path_keys(paths, len(self.relations)), SCORING_BLOCK)
        found = self.entities.new_empty(len(edges))
        for start in range(0, len(places), BLOCKS_AT_ONCE):
            part = slice(start, start + BLOCKS_AT_ONCE)
            rows, kept = places[part], real[part]
            ends = np.concatenate([edges[rows, 0], edges[rows, 2]], 1)
            ids, route = (torch.from_numpy(x).to(self.device) for x in (ends, paths[rows[:, 0]]))
            matrices, moves = self._spaces(route.new_empty(0), route)
            heads, tails = self._project(embedding(ids, self.entities), matrices).chunk(2, 1)
            lengths = length(heads + moves[:, None] - tails, self.settings.norm)
            found[torch.from_numpy(rows[kept])] = lengths[torch.from_numpy(kept)]
        return found

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return PathSampler(graph, self.settings, seed)

    def loss(self, batch: Batch) -> Tensor:
        """Eq. 8: the blocks of steps give L(h, r, t), and the blocks of paths L(h, p, t)."""
        ends = torch.cat([batch["anchors"], batch["answers"]], 1)
        rows, negatives = self.entity_rows(ends.flatten(), batch["negatives"].flatten())
        rows = rows.unflatten(0, ends.shape)
        negatives = negatives.unflatten(0, batch["negatives"].shape)
        matrices, moves = self._spaces(batch["steps"], batch["paths"])
        if matrices is not None:
            matrices = matrices.to(product_dtype(self.device))
        anchors, answers = self._project(rows, matrices).float().chunk(2, 1)
        queries = torch.addcmul(anchors, batch["signs"][..., None], moves[:, None])
        margins = queries.new_full((len(queries), 1, 1), self.settings.path_margin)
        margins[: len(batch["steps"])] = self.settings.margin
        return self._contrast(queries, answers, self._project(negatives, matrices), margins, batch)

    def optimizer(self) -> Optimizer:
        settings = self.settings
        rate = settings.learning_rate * (1 if settings.start == "random" else settings.later_rate)
        groups: list[Group] = [([self.entities, self.relations], rate)]
        if self.projections is not None:
            groups.append(([self.projections], rate * settings.projection_rate))
        return (RowSgd if settings.optimizer == "sgd" else RowAdagrad)(groups)

    def rate_factor(self, progress: float) -> float:
        return 1.0 if self.settings.optimizer == "sgd" else super().rate_factor(progress)

    @torch.no_grad()
    def constrain(self, batch: Batch) -> None:
        for table, names in (
            (self.entities, ("anchors", "answers", "negatives")),
            (self.relations, ("steps", "paths", "path_steps", "path/negatives")),
        ):
            if table.requires_grad:
                rows = torch.cat([batch[name].flatten() for name in names if name in batch])
                limit_rows(table, rows.clamp(min=0), self.settings.norm_limit)

    def warm_start(self) -> Scorer[Any] | None:
        if (start := self.settings.start) == "random":
            return None
        simpler = replace(
            self.settings,
            projection="none",
            start="random",
            type_constraints=False,
            path_weight=self.settings.path_weight if start == "initial" else 0.0,
        )
        return type(self)(len(self.entities), self.relation_count, simpler)

    def with_new_relations(self, count: int) -> Self:
        other = super().with_new_relations(count)
        # A new relation starts from nothing, and its only paths would be itself.
        other.settings = replace(self.settings, start="random", path_weight=0.0)
        return other

    def _spaces(self, steps: Tensor, paths: Tensor) -> tuple[Tensor | None, Tensor]:
        """The matrix (G, m, n) and the translation (G, m) of each step, and then of each path."""
        first, second = paths.T
        long = (second != NO_STEP)[:, None]
        ids, sizes = torch.cat([steps, first, second.where(long[:, 0], first)]), [len(paths)] * 2
        own, a, b = embedding(ids, self.relations, sparse=True).split([len(steps), *sizes])
        moves = torch.cat([own, a + long * b])
        if self.projections is None:
            return None, moves
        matrices = embedding(ids, self.projections, sparse=True).unflatten(1, self.shape)
        if not len(paths):
            return matrices, moves
        own, a, b = matrices.split([len(steps), *sizes])
        return torch.cat([own, self._compose(a, b, long[..., None])]), moves

    def _compose(self, a: Tensor, b: Tensor, long: Tensor) -> Tensor:
        """Eqs. 5 and 6, each times a number that keeps the size of a and b. One step: b = a."""
        if self.settings.projection == "acom":
            return (a + b) / 2
        inner = min(self.shape)  # as if the identity, cut to n × m, stood between them
        product = a[..., :inner] @ b[:, :inner]
        sizes = [torch.linalg.matrix_norm(x, keepdim=True) for x in (a, b, product)]
        return torch.where(long, product * ((sizes[0] + sizes[1]) / (2 * sizes[2])), a)

    def _project(self, rows: Tensor, matrices: Tensor | None) -> Tensor:
        """(G, b, n) -> (G, b, m). With no matrices, rows are only cut or padded to m."""
        if matrices is None:
            return (
                rows
                if self.shape[0] == self.shape[1]
                else pad(rows, (0, self.shape[0] - self.shape[1]))
            )
        return limited(rows.to(matrices.dtype) @ matrices.mT, self.settings.norm_limit)

    def _contrast(
        self,
        queries: Tensor,
        answers: Tensor,
        negatives: Tensor,
        margins: Tensor | float,
        batch: Batch,
    ) -> Tensor:
        norm, weights = self.settings.norm, batch["weights"]
        if self.settings.loss == "softmax":
            return softmax_loss(queries, answers, negatives, batch, norm)
        right = length(queries - answers, norm)[..., None]
        wrong = length(queries[:, :, None] - negatives.unflatten(1, batch["false"].shape[1:]), norm)
        return ((right + margins - wrong).relu() * batch["false"] * weights[..., None]).sum()
