"""The supervised composer: a network from two relations' matrices to a third's (eq. 14 to 19)."""

from collections.abc import Mapping
from itertools import pairwise
from math import inf

import numpy as np
import torch
from torch import Tensor, nn

from kgstore.adjacency import Ints, inverse_paths
from kgstore.engine.rules import mine_rules, support_for
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.embeddings.relwalk import RelWalk

BATCH_SIZE = 25
LEARNING_RATE = 5e-4
L2_WEIGHT = 1e-10
DROPOUT = 0.5
MAX_EPOCHS = 25_000
CHECK_EPOCHS = 25
TOLERANCE = 0.005  # it has converged when a check finds the loss down by less than this share
MIN_RULES = 10
MAX_RULES = 500


class Network(nn.Module):
    """The paper's network, with x and y in orthonormal bases of what its training rules hold.

    The paper's W gets no gradient outside the span of its inputs, and its best U is 0 outside the
    span of its targets. Leaving those parts out keeps the loss, and takes d = 100 from 36 million
    weights to under one million. Row 0 of a frame is its origin, and the rest are its basis.
    """

    input_frame: Tensor
    output_frame: Tensor

    def __init__(self, input_frame: Tensor, output_frame: Tensor) -> None:
        super().__init__()
        self.register_buffer("input_frame", input_frame)
        self.register_buffer("output_frame", output_frame)
        hidden = [300] if input_frame.shape[-1] <= 20 else [600, 600]
        self.layers = nn.Sequential()
        for before, after in pairwise([2 * (len(input_frame) - 1), *hidden]):
            self.layers.extend([nn.Linear(before, after), nn.Tanh(), nn.Dropout(DROPOUT)])
        self.layers.append(nn.Linear(hidden[-1], len(output_frame) - 1))

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> "Network":
        network = cls(state["input_frame"], state["output_frame"])
        network.load_state_dict(state)
        return network.eval()

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """(..., 2, d, d), (..., 2, d, d) -> (..., 2, d, d)."""
        y = self.layers(self.inputs(first, second))
        composed: Tensor = self.output_frame[0] + torch.tensordot(y, self.output_frame[1:], 1)
        return composed

    def inputs(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([_coordinates(maps, self.input_frame) for maps in (first, second)], -1)


def train_network(
    scorer: RelWalk, rules: Ints, seed: int, *, epochs: int | None = None
) -> tuple[Network, int]:
    """Fit rows of steps (A, B, C), for `epochs` or else to convergence. Also gives the epochs."""
    torch.manual_seed(seed)
    maps = scorer.maps.detach()
    frames = (_frame(maps[np.unique(steps)]) for steps in (rules[:, :2], rules[:, 2]))
    network = Network(*frames).to(scorer.device)
    x = network.inputs(maps[rules[:, 0]], maps[rules[:, 1]])
    y = _coordinates(maps[rules[:, 2]], network.output_frame)

    def loss(rows: Tensor | slice) -> Tensor:
        error: Tensor = network.layers(x[rows]) - y[rows]
        return error.square().sum(1).mean()

    optimizer = torch.optim.Adam(
        network.parameters(), LEARNING_RATE, weight_decay=L2_WEIGHT, fused=True
    )
    least_gain, before = TOLERANCE * y.square().sum(1).mean().item(), inf
    for epoch in range(1, (epochs or MAX_EPOCHS) + 1):
        network.train()
        for rows in torch.randperm(len(x), device=x.device).split(BATCH_SIZE):
            loss(rows).backward()
            optimizer.step()
            optimizer.zero_grad()
        network.eval()
        if epochs is None and epoch % CHECK_EPOCHS == 0:
            now = loss(slice(None)).item()
            if before - now <= least_gain:
                break
            before = now
    return network, epoch


def training_rules(graph: Graph, relation_count: int) -> Ints:
    """The best rules among a graph's first relations, and their mirrors, as rows of (A, B, C)."""
    support = support_for(graph)
    mined = mine_rules(graph, min_support=support)
    rows = [(*map(graph.step_number, rule.body), 2 * graph.relation(rule.head)) for rule in mined]
    rules = np.array([row for row in rows if max(row) < 2 * relation_count][:MAX_RULES])
    if len(rules) < MIN_RULES:
        raise KgstoreError(
            f"The supervised method needs {MIN_RULES} rules to learn from, and this graph has too "
            f"few: {len(rules)} with support {support} and Jaccard 0.4. Use --method fit."
        )
    inverses = np.column_stack([inverse_paths(rules[:, :2]), rules[:, 2] ^ 1])
    return np.unique(np.concatenate([rules, inverses]), axis=0)


def _frame(maps: Tensor) -> Tensor:
    origin = maps.mean(0, keepdim=True)
    basis = torch.linalg.svd((maps - origin).flatten(1).T, full_matrices=False).U.T
    return torch.cat([origin, basis.reshape(-1, *maps.shape[1:])])


def _coordinates(maps: Tensor, frame: Tensor) -> Tensor:
    return (maps - frame[0]).flatten(-3) @ frame[1:].flatten(1).T
