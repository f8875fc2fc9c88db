"""One thread count for the kernels, torch and LightGBM."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count() -> int:
    """`OMP_NUM_THREADS`, which torch also follows, or else every core that this process may use."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    # torchrun sets 1 unasked, though the other processes only wait while the first mines rules.
    imposed = setting == "1" and "TORCHELASTIC_RUN_ID" in os.environ and os.getenv("RANK") == "0"
    if setting.isdigit() and not imposed:
        return max(int(setting), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map a kernel over jobs, in order.

    Plain threads, unlike numba's own, balance uneven jobs, compile quickly, stop at Ctrl-C between
    jobs and leave torch's thread count alone.
    """
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, jobs))
