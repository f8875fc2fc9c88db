"""Typed decorators for numba kernels, and the lookups that all of them share."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from kgstore.adjacency import Adjacency

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent


def kernel(function: Kernel) -> Kernel:
    """Compile on first use and cache on disk. Kernels free the GIL: see `threads.in_parallel`."""
    return _compiled(function)


def vectorised(function: Kernel) -> Kernel:
    """A kernel of floating-point loops, which may be reordered and never checks a division."""
    return _compiled(function, fastmath=True, error_model="numpy")


def borrowing(function: Kernel) -> Kernel:
    """A kernel that makes no array, so it need not count references to those that it is given."""
    return _compiled(function, _nrt=False, error_model="numpy")


def inlined(function: Kernel) -> Kernel:
    """A small kernel that is compiled into its callers."""
    return _compiled(function, inline="always")


def _compiled(function: Kernel, **options: object) -> Kernel:
    folder, usual = (
        _cache_folder(Path(function.__code__.co_filename).parent),
        numba.config.CACHE_DIR,
    )
    numba.config.CACHE_DIR = folder  # numba reads it as it decorates, and others may use numba too
    try:
        return cast(Kernel, numba.njit(cache=bool(folder), nogil=True, **options)(function))
    finally:
        numba.config.CACHE_DIR = usual


@cache
def _cache_folder(source: Path) -> str:
    """Where the kernels of one folder are cached, or "" if nothing can be written there.

    numba notices a change only to a kernel's own file. A kernel may also call those beside it and
    the engine's, so the folder is named after all of that code.
    """
    files = {*source.glob("*.py"), *_ENGINE.glob("*.py"), _ENGINE.with_name("adjacency.py")}
    digest = sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:16]
    with suppress(OSError, RuntimeError):  # RuntimeError: this user has no home
        root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("kgstore"))
        (folder := root / "kernels" / digest).mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
        return str(folder)
    return ""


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
