"""One thread count for the kernels, torch and LightGBM."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from kgstore.progress import gathered

Job = TypeVar("Job")
Result = TypeVar("Result")


_local = threading.local()


def thread_count() -> int:
    """`OMP_NUM_THREADS`, which torch also follows, or else every core that this process may use."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    # torchrun sets 1 unasked, though the other processes only wait while the first mines rules.
    imposed = setting == "1" and "TORCHELASTIC_RUN_ID" in os.environ and os.getenv("RANK") == "0"
    if setting.isdigit() and not imposed:
        return max(int(setting), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_threads() -> int:
    """How many threads the caller may start. A pool's worker starts none, so pools never nest."""
    return 1 if getattr(_local, "in_pool", False) else thread_count()


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map a kernel over jobs, in order.

    Plain threads, unlike numba's own, balance uneven jobs, compile quickly, stop at Ctrl-C between
    jobs and leave torch's thread count alone.
    """
    if len(jobs := list(jobs)) <= 1 or free_threads() == 1:
        return gathered(map(work, jobs), len(jobs))
    with ThreadPoolExecutor(free_threads(), "kgstore", setattr, (_local, "in_pool", True)) as pool:
        return gathered(pool.map(work, jobs), len(jobs))


def map_chunks(work: Callable[[Job], Result], chunks: Iterable[Job]) -> list[Result]:
    """Give each core whole chunks, which mix torch and kernels, and not parts of each product."""
    import torch  # which is slow, and most commands do without

    if len(jobs := list(chunks)) <= 1 or free_threads() == 1:
        return gathered(map(work, jobs), len(jobs))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return in_parallel(work, jobs)
    finally:
        torch.set_num_threads(threads)
