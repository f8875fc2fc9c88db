"""One thread count for the kernels, torch and LightGBM."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count() -> int:
    """`OMP_NUM_THREADS`, which torch also follows, or else every core that this process may use."""
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(setting), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map a kernel over jobs, in order.

    Plain threads, unlike numba's own, balance uneven jobs, compile quickly, stop at Ctrl-C between
    jobs and leave torch's thread count alone.
    """
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, jobs))
