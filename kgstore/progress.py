"""Progress and notices. They go to standard error, and only when the CLI turns them on."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

Result = TypeVar("Result")

log = logging.getLogger("kgstore")
_title = ContextVar("title", default="")  # of this thread's stage, unless that has a bar already


@contextmanager
def stage(name: str, seconds: dict[str, float]) -> Iterator[None]:
    """Announce a stage of a job, and add the time that it takes to `seconds[name]`."""
    if name not in seconds:
        log.info("%s...", name.capitalize())
    start = perf_counter()
    with _titled(name.capitalize()):
        yield
    seconds[name] = seconds.get(name, 0.0) + perf_counter() - start


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows the share done, from 0 to 1, and a remark."""
    console = Console(stderr=True)
    shown = console.is_terminal and log.isEnabledFor(logging.INFO)
    text = TextColumn("{task.description}", markup=False)
    columns = (text, BarColumn(), TimeRemainingColumn(), TextColumn("left"))
    with _titled(""), Progress(*columns, console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda done, remark: bar.update(task, completed=done, description=f"{title} {remark}")


def gathered(results: Iterable[Result], count: int) -> list[Result]:
    """Wait for so many results. Within a stage, a bar shows the time that is left."""
    if count <= 1 or not (title := _title.get()):
        return list(results)
    found = []
    with progress_bar(title) as show:
        for result in results:
            found.append(result)
            show(len(found) / count, "")
    return found


@contextmanager
def _titled(title: str) -> Iterator[None]:
    token = _title.set(title)
    try:
        yield
    finally:
        _title.reset(token)
