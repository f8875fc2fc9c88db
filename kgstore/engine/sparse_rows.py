"""Products of sparse rows, for chosen pairs or for each row's best few."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgstore.adjacency import Bools, Floats, Ints
from kgstore.engine.compiled import kernel, search
from kgstore.threads import in_parallel

Matrix = Any  # a CSR array with sorted rows
_Rows = tuple[Ints, NDArray[np.int32], Floats]
_ROWS_AT_ONCE = 8192


def matrix(rows: Any, columns: Any, shape: tuple[int, int], values: Any = 1) -> Matrix:
    """Repeated entries are summed."""
    data = np.broadcast_to(np.asarray(values, np.float32), len(rows))
    places = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    return sparse.csr_array((data, places), shape)


def identity(size: int) -> Matrix:
    return matrix(np.arange(size), np.arange(size), (size, size))


def transposed(rows: Matrix) -> Matrix:
    return rows.T.tocsr()


def normalised(rows: Matrix, order: int = 2) -> Matrix:
    totals = np.asarray(rows.power(order).sum(1)) ** (1 / order)
    scale = np.repeat(1 / np.maximum(totals, 1e-12), np.diff(rows.indptr)).astype(np.float32)
    return sparse.csr_array((rows.data * scale, rows.indices, rows.indptr), rows.shape)


def pair_products(left: Matrix, right: Matrix, firsts: Ints, seconds: Ints) -> Floats:
    """(2, N): the dot product of each pair of rows, and the largest of its terms."""
    return _pair_products(
        _parts(left), _parts(right), *map(np.ascontiguousarray, (firsts, seconds))
    )


def best_products(
    left: Matrix, right: Matrix, k: int, allowed: Bools | None = None, known: Matrix | None = None
) -> Matrix:
    """`left @ right`, with each row's `k` highest `allowed` entries that are not in `known`."""
    count, width = left.shape[0], right.shape[1]
    allowed = np.ones(width, np.bool_) if allowed is None else allowed
    known = matrix([], [], (count, width)) if known is None else known
    parts = _parts(left), _parts(right), _parts(known)

    def best(first: int) -> tuple[Ints, Ints, Floats]:
        return _best(*parts, allowed, k, first, min(first + _ROWS_AT_ONCE, count))

    found = in_parallel(best, range(0, max(count, 1), _ROWS_AT_ONCE))
    rows, columns, values = map(np.concatenate, zip(*found, strict=True))
    return matrix(rows, columns, (count, width), values)


def strongest(rows: Matrix, k: int) -> Matrix:
    return best_products(rows, identity(rows.shape[1]), k)


def _parts(rows: Matrix) -> _Rows:
    indices, data = (
        rows.indices.astype(np.int32, copy=False),
        rows.data.astype(np.float32, copy=False),
    )
    return rows.indptr, indices, data


@kernel
def _pair_products(left: _Rows, right: _Rows, firsts: Ints, seconds: Ints) -> Floats:
    found = np.zeros((2, len(firsts)), np.float32)
    for i in range(len(firsts)):
        start, stop = right[0][seconds[i]], right[0][seconds[i] + 1]
        for at in range(left[0][firsts[i]], left[0][firsts[i] + 1] if start < stop else 0):
            place = search(right[1], start, stop, left[1][at])
            if place >= 0:
                term = left[2][at] * right[2][place]
                found[0, i] += term
                found[1, i] = max(found[1, i], term)
    return found


@kernel
def _best(
    left: _Rows, right: _Rows, known: _Rows, allowed: Bools, k: int, first: int, last: int
) -> tuple[Ints, Ints, Floats]:
    totals, touched = np.zeros(len(allowed), np.float32), np.empty(len(allowed), np.int64)
    rows, columns = np.empty(k * (last - first), np.int64), np.empty(k * (last - first), np.int64)
    values, size = np.empty(len(rows), np.float32), 0
    for row in range(first, last):
        count = 0
        for at in range(left[0][row], left[0][row + 1]):
            for place in range(right[0][left[1][at]], right[0][left[1][at] + 1]):
                column, term = right[1][place], left[2][at] * right[2][place]
                if allowed[column] and term > 0:
                    if totals[column] == 0:
                        touched[count] = column
                        count += 1
                    totals[column] += term
        for at in range(known[0][row], known[0][row + 1]):
            totals[known[1][at]] = 0
        own = touched[:count]
        best = own[np.argpartition(-totals[own], k)[:k]] if count > k else own
        for column in best:
            if totals[column] > 0:
                rows[size], columns[size], values[size] = row, column, totals[column]
                size += 1
        totals[own] = 0
    return rows[:size], columns[:size], values[:size]
