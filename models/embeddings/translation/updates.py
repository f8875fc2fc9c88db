"""Updates that read and write only the rows that a batch used."""

import numpy as np
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import vectorised
from kgstore.models.embeddings.optimizers import RowOptimizer
from kgstore.models.embeddings.translation.geometry import limited


class RowSgd(RowOptimizer):
    """Plain SGD on sparse gradients. Unlike torch's, it never merges rows, so no GPU waits."""

    def update(
        self, weights: Tensor, gradient: Tensor, rate: float, state: dict[str, Tensor]
    ) -> None:
        weights.index_add_(0, gradient._indices()[0], gradient._values(), alpha=-rate)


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
