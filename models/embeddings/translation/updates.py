"""Updates that read and write only the rows that a batch used."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import vectorised
from kgstore.models.embeddings.translation.geometry import limited


class RowSgd(torch.optim.Optimizer):
    """Plain SGD on sparse gradients. Unlike torch's, it never merges rows, so no GPU waits."""

    def __init__(self, groups: Iterable[dict[str, object]], lr: float) -> None:
        super().__init__(groups, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for table in group["params"]:
                if (found := table.grad) is not None:
                    table.index_add_(0, found._indices()[0], found._values(), alpha=-group["lr"])


def limit_rows(table: Tensor, rows: Tensor, limit: float) -> None:
    """Shorten any of these rows whose L2 norm is past the limit."""
    if table.device.type == "cpu":
        _limit_rows(table.detach().numpy(), rows.numpy(), limit)
    else:
        table[rows] = limited(table[rows], limit)


@vectorised
def _limit_rows(table: Floats, rows: Ints, limit: float) -> None:
    for i in range(len(rows)):
        row, total = table[rows[i]], np.float32(0)
        for j in range(len(row)):
            total += row[j] * row[j]
        if total > limit * limit:
            scale = np.float32(limit / np.sqrt(total))
            for j in range(len(row)):
                row[j] *= scale
