"""Optimisers whose cost does not grow with the number of entities."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import vectorised

EPSILON = 1e-10

Group = tuple[Iterable[Tensor], float]  # weights, and their learning rate


class RowOptimizer(ABC):
    """As much of torch's `Optimizer` as training uses. That one takes seconds to import dynamo."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.param_groups: list[dict[str, Any]] = [
            {"params": list(weights), "lr": rate} for weights, rate in groups
        ]
        self._weights = [weights for group in self.param_groups for weights in group["params"]]
        self._state: dict[int, dict[str, Tensor]] = {n: {} for n in range(len(self._weights))}

    @abstractmethod
    def update(
        self, weights: Tensor, gradient: Tensor, rate: float, state: dict[str, Tensor]
    ) -> None: ...

    @torch.no_grad()
    def step(self) -> None:
        rates = [group["lr"] for group in self.param_groups for _ in group["params"]]
        for weights, rate, state in zip(self._weights, rates, self._state.values(), strict=True):
            if weights.grad is not None:
                self.update(weights, weights.grad, rate, state)

    def zero_grad(self) -> None:
        for weights in self._weights:
            weights.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"state": self._state}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for index, weights in enumerate(self._weights):
            own = saved["state"].get(index, {})
            self._state[index] = {name: x.to(weights.device, copy=True) for name, x in own.items()}


Optimizer = RowOptimizer | torch.optim.Optimizer


class RowAdagrad(RowOptimizer):
    """Adagrad that, given a sparse gradient, reads and writes only the rows that it names.

    Unlike torch's, it does not sort and merge repeated rows, which is slow and synchronises a GPU.
    """

    def update(
        self, weights: Tensor, gradient: Tensor, rate: float, state: dict[str, Tensor]
    ) -> None:
        if not state:
            state["squares"] = torch.full_like(weights, EPSILON)
        squares = state["squares"]
        if not gradient.is_sparse:
            update_all(weights, squares, gradient, rate)
            return
        rows, values = gradient._indices()[0], gradient._values()
        if weights.device.type == "cpu":
            tables = (x.detach().view(len(x), -1).numpy() for x in (weights, squares))
            flat = values.reshape(len(rows), -1).contiguous().numpy()
            update_rows(next(tables), next(tables), rows.numpy(), flat, rate)
        else:
            update_rows_by_index(weights, squares, rows, values, rate)


def update_all(weights: Tensor, squares: Tensor, gradient: Tensor, rate: float) -> None:
    weights.addcdiv_(gradient, squares.addcmul_(gradient, gradient).sqrt(), value=-rate)


def update_rows_by_index(
    weights: Tensor, squares: Tensor, rows: Tensor, values: Tensor, rate: float
) -> None:
    squares.index_add_(0, rows, values.square())
    weights.index_add_(0, rows, values * squares[rows].rsqrt_(), alpha=-rate)


@vectorised
def update_rows(weights: Floats, squares: Floats, rows: Ints, values: Floats, rate: float) -> None:
    """`update_rows_by_index` without its temporary arrays."""
    scale = np.float32(rate)
    for i in range(len(rows)):
        total, value = squares[rows[i]], values[i]
        for j in range(len(value)):
            total[j] += value[j] * value[j]
    for i in range(len(rows)):
        weight, total, value = weights[rows[i]], squares[rows[i]], values[i]
        for j in range(len(value)):
            weight[j] -= scale * value[j] / np.sqrt(total[j])
