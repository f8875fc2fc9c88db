"""An optimiser whose cost does not grow with the number of entities."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import vectorised

EPSILON = 1e-10


class RowAdagrad(torch.optim.Optimizer):
    """Adagrad that, given a sparse gradient, reads and writes only the rows that it names.

    Unlike torch's, it does not sort and merge repeated rows, which is slow and synchronises a GPU.
    """

    def __init__(self, parameters: Iterable[Tensor] | Iterable[dict[str, object]], lr: float):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    self._update(weights, weights.grad, group["lr"])

    def _update(self, weights: Tensor, gradient: Tensor, rate: float) -> None:
        if not self.state[weights]:
            self.state[weights]["squares"] = torch.full_like(weights, EPSILON)
        squares = self.state[weights]["squares"]
        if not gradient.is_sparse:
            weights.addcdiv_(gradient, squares.addcmul_(gradient, gradient).sqrt(), value=-rate)
            return
        rows, values = gradient._indices()[0], gradient._values()
        if weights.device.type == "cpu":
            tables = (x.detach().view(len(x), -1).numpy() for x in (weights, squares))
            flat = values.reshape(len(rows), -1).contiguous().numpy()
            update_rows(next(tables), next(tables), rows.numpy(), flat, rate)
        else:
            update_rows_by_index(weights, squares, rows, values, rate)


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
