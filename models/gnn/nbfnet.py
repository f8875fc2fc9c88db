"""A path network after NBFNet (Zhu et al. 2021), run on a small subgraph around each query.

The query's entity starts with the query's vector. Each layer sends every node's state along its
edges, multiplied by a vector for the edge's step, so that a node's last state sums up all the paths
that lead to it. Nothing is learned about any one entity.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from kgstore.adjacency import Floats, Ints
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.devices import to_device
from kgstore.models.embeddings.base import Scorer, ScorerSettings
from kgstore.models.embeddings.sampling import Batch, Sampler
from kgstore.models.gnn.sampling import FoldSampler, as_batch
from kgstore.models.gnn.subgraphs import (
    NODE_FEATURES,
    Subgraphs,
    SubgraphSampler,
    SubgraphSettings,
    find_keys,
    node_keys,
)
from kgstore.models.graphs import dgl

NBFNET = "nbfnet"
TRAINING_QUERIES = 500_000
FEATURE_SCALE = 8  # the logarithms of counts, brought to about 1
QUERIES_AT_ONCE = 32  # their states then stay in the cache


@dataclass(frozen=True)
class NBFNetSettings(ScorerSettings, SubgraphSettings):
    dimension: int = 32
    batch_size: int = 32
    learning_rate: float = 0.005
    epochs: float = 5.0
    layers: int = 6

    def __post_init__(self) -> None:
        for name in ("layers", "steps", "reached", "popular", "facts", "least_message", "damping"):
            if not 0 < (value := getattr(self, name)) < np.inf:
                raise KgstoreError(f"The setting {name} must be above 0, not {value!r}.")

    def scaled_to(self, graph: Graph) -> Self:
        wanted = TRAINING_QUERIES / (2 * max(len(graph.triples), 1))
        return replace(self, epochs=min(wanted, self.epochs))


class NBFNet(Scorer[NBFNetSettings]):
    """Entities outside the subgraph share one score, by how often each answers the step."""

    _sampler: SubgraphSampler | None = None

    def __init__(self, entity_count: int, relation_count: int, settings: NBFNetSettings) -> None:
        super().__init__(entity_count, relation_count, settings)
        size, steps, features = settings.dimension, 2 * relation_count, len(NODE_FEATURES)
        self.queries = nn.Parameter(torch.randn(steps, size))
        self.describe = nn.Linear(features, size)
        self.layers = nn.ModuleList(_Layer(steps, size) for _ in range(settings.layers))
        self.ask = nn.Linear(size, 2 * size)
        self.read = nn.Linear(size + features, 2 * size)
        self.inside, self.outside = nn.Linear(2 * size, 1), nn.Linear(2 * size, 1)

    def observe(self, graph: Graph) -> None:
        if self._sampler is None or self._sampler.graph is not graph:
            self._sampler = SubgraphSampler(graph, self.settings)

    @property
    def subgraphs(self) -> SubgraphSampler:
        if self._sampler is None:
            raise RuntimeError("A path model must observe a graph before it ranks.")
        return self._sampler

    def run(
        self, queries: Ints, subgraphs: Subgraphs, weights: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        batch = as_batch(queries, subgraphs)
        return self.forward({name: to_device(x, self.device) for name, x in batch.items()}, weights)

    def forward(self, batch: Batch, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits for each node, and for each query's outside. `weights` scale the edges."""
        queries, features = self.queries[batch["steps"]], batch["features"]
        edges = _Edges(batch)
        described = self.describe(features / FEATURE_SCALE)
        states = boundary = described.index_add(0, batch["heads"], queries)
        for layer in self.layers:
            states = layer(states, boundary, queries, edges, weights)
        hidden = self.read(torch.cat([states, features], 1))
        hidden = (hidden + self.ask(queries).index_select(0, batch["rows"])).relu()
        return self.inside(hidden)[:, 0], self.outside(hidden[batch["heads"]])[:, 0]

    def loss(self, batch: Batch) -> Tensor:
        inside, outside = self.forward(batch)
        rows, answers = batch["rows"], batch["answers"]
        inside = inside.masked_fill(batch["other_answers"], -torch.inf)
        highest = outside.detach().scatter_reduce(0, rows, inside.detach(), "amax")
        totals = (outside - highest).exp().index_add(0, rows, (inside - highest[rows]).exp())
        return (totals.log() + highest - torch.where(answers >= 0, inside[answers], outside)).mean()

    @torch.no_grad()
    def answer(self, queries: Ints) -> "Logits":
        parts = []
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            found = self.subgraphs.sample(own := queries[start : start + QUERIES_AT_ONCE])
            logits = (part.cpu().numpy() for part in self.run(own, found))
            parts.append((start + found.rows, found.entities, *logits))
        columns = map(np.concatenate, zip(*parts, strict=True))
        return Logits(self, queries[:, 1], *columns)

    def score_all(self, heads: Tensor, steps: Tensor) -> Tensor:
        return self.answer(torch.stack([heads, steps], 1).cpu().numpy()).of_all()

    def score_pairs(self, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        queries, rows = torch.stack([heads, steps], 1).cpu().unique(dim=0, return_inverse=True)
        scores = self.answer(queries.numpy()).of(rows.numpy(), tails.cpu().numpy())
        return torch.from_numpy(scores).to(self.device)

    def sampler(self, graph: Graph, seed: int) -> Sampler:
        return FoldSampler(graph, self.settings, self.settings.batch_size, seed)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)


@dataclass(frozen=True)
class Logits:
    """The network's answers to some queries. Nodes are sorted by query, and then by entity."""

    network: NBFNet
    steps: Ints  # (B,)
    rows: Ints  # (N,)
    entities: Ints  # (N,)
    inside: Floats  # (N,)
    outside: Floats  # (B,) of all the other entities together

    def of(self, rows: Ints, tails: Ints) -> Floats:
        nodes = find_keys(node_keys(self.rows, self.entities), node_keys(rows, tails))
        shares = self.network.subgraphs.log_shares(self.steps[rows], tails)
        return np.where(nodes >= 0, self.inside[nodes], self.outside[rows] + shares)

    def of_all(self) -> Tensor:
        steps, back = np.unique(self.steps, return_inverse=True)
        arrays = self.network.subgraphs.log_shares(steps), self.inside, self.outside
        shares, inside, outside = (torch.from_numpy(x).to(self.network.device) for x in arrays)
        scores = shares[back].add_(outside[:, None])
        scores[self.rows, self.entities] = inside
        return scores


class _Edges:
    def __init__(self, batch: Batch) -> None:
        self._sources, steps, self._targets = batch["edges"].T.contiguous()
        self.kinds, self.rows, self.steps = batch["kinds"], batch["kind_rows"], batch["kind_steps"]
        ends, nodes = (self._sources, self._targets), len(batch["rows"])
        self._graph = dgl.graph(ends, num_nodes=nodes) if _on_dgl(steps) else None

    def propagate(self, states: Tensor, vectors: Tensor) -> Tensor:
        """For each node, the sum over its edges of the source's state × the edge's vector."""
        if self._graph is None:
            messages = states.index_select(0, self._sources) * vectors
            return torch.zeros_like(states).index_add_(0, self._targets, messages)
        summed: Tensor = dgl.ops.u_mul_e_sum(self._graph, states, vectors)
        return summed


class _Layer(nn.Module):
    def __init__(self, step_count: int, size: int) -> None:
        super().__init__()
        self.steps = nn.Parameter(torch.randn(step_count, 2, size) / 2)  # constant, and by query
        self.gate = nn.Linear(size, size)
        self.mix, self.norm = nn.Linear(2 * size, size), nn.LayerNorm(size)

    def forward(
        self,
        states: Tensor,
        boundary: Tensor,
        queries: Tensor,
        edges: _Edges,
        weights: Tensor | None,
    ) -> Tensor:
        constant, varying = self.steps[edges.steps].unbind(1)
        vectors = (constant + varying * self.gate(queries)[edges.rows]).index_select(0, edges.kinds)
        heard = edges.propagate(states, vectors if weights is None else vectors * weights[:, None])
        update: Tensor = self.norm(self.mix(torch.cat([states, heard + boundary], 1)))
        return states + update.relu()


def _on_dgl(tensor: Tensor) -> bool:
    """DGL's wheel has no CUDA kernels."""
    return tensor.is_cpu
