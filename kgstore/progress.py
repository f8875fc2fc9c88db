"""Progress and notices. They go to standard error, and only when the CLI turns them on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

log = logging.getLogger("kgstore")


@contextmanager
def stage(name: str, seconds: dict[str, float]) -> Iterator[None]:
    """Announce a stage of a job, and add the time that it takes to `seconds[name]`."""
    if name not in seconds:
        log.info("%s...", name.capitalize())
    start = perf_counter()
    yield
    seconds[name] = seconds.get(name, 0.0) + perf_counter() - start


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows the share done, from 0 to 1, and a remark."""
    console = Console(stderr=True)
    shown = console.is_terminal and log.isEnabledFor(logging.INFO)
    text = TextColumn("{task.description}", markup=False)
    columns = (text, BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda done, remark: bar.update(task, completed=done, description=f"{title} {remark}")
