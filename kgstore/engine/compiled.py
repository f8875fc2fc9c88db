"""Typed decorators for numba kernels, and the lookups that all of them share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Adjacency

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def kernel(function: Kernel) -> Kernel:
    """Compile on first use and cache on disk. Kernels free the GIL: see `threads.in_parallel`."""
    return cast(Kernel, numba.njit(cache=True, nogil=True)(function))


def vectorised(function: Kernel) -> Kernel:
    """A kernel of floating-point loops, which may be reordered and never checks a division."""
    options = {"fastmath": True, "error_model": "numpy"}
    return cast(Kernel, numba.njit(cache=True, nogil=True, **options)(function))


def inlined(function: Kernel) -> Kernel:
    """A small kernel that is compiled into its callers."""
    return cast(Kernel, numba.njit(cache=True, nogil=True, inline="always")(function))


@inlined
def lower_bound(values: NDArray[Any], start: int, stop: int, wanted: int) -> int:
    """The first position in the sorted values[start:stop] that holds `wanted` or more."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] < wanted:
            start = middle + 1
        else:
            stop = middle
    return start


@inlined
def search(values: NDArray[np.int32], start: int, stop: int, wanted: int) -> int:
    """The position of `wanted` in the sorted values[start:stop], or -1."""
    place = lower_bound(values, start, stop, wanted)
    return place if place < stop and values[place] == wanted else -1


@inlined
def find_slot(graph: Adjacency, entity: int, step: int) -> int:
    """The slot of (entity, step), or -1 if that step leads nowhere."""
    return search(graph.slot_step, graph.entity_slots[entity], graph.entity_slots[entity + 1], step)


@inlined
def edge_range(graph: Adjacency, entity: int, step: int) -> tuple[int, int]:
    """Where the answers to (entity, step) lie in `graph.targets`."""
    slot = find_slot(graph, entity, step)
    return (graph.slot_edges[slot], graph.slot_edges[slot + 1]) if slot >= 0 else (0, 0)


@inlined
def has_edge(graph: Adjacency, source: int, step: int, target: int) -> bool:
    start, stop = edge_range(graph, source, step)
    return search(graph.targets, start, stop, target) >= 0
