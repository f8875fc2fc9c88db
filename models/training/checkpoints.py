"""The state of a training run, and stopping it between steps at Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from kgstore.models.archive import Archive, grouped
from kgstore.models.embeddings.base import Scorer
from kgstore.models.embeddings.optimizers import Optimizer


@dataclass
class History:
    """How far a run has come."""

    batches: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    finished: bool = False
    checks: list[tuple[float, float]] = field(default_factory=list)  # seconds, validation MRR

    @property
    def best_mrr(self) -> float | None:
        return max((mrr for _, mrr in self.checks), default=None)

    @property
    def checks_since_best(self) -> int:
        scores = [mrr for _, mrr in self.checks]
        return len(scores) - 1 - scores.index(max(scores)) if scores else 0


def snapshot(scorer: Scorer[Any], optimizer: Optimizer) -> dict[str, Tensor]:
    """The weights and the optimiser's state, not copied."""
    tensors = grouped("weights", scorer.state_dict())
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= grouped(f"optimizer/{index}", state)
    return tensors


def restore(scorer: Scorer[Any], optimizer: Optimizer, tensors: dict[str, Tensor]) -> None:
    saved, layout = Archive({}, tensors), optimizer.state_dict()
    scorer.load_state_dict(saved.group("weights"))
    indices = range(sum(len(group["params"]) for group in optimizer.param_groups))
    state = {index: found for index in indices if (found := saved.group(f"optimizer/{index}"))}
    optimizer.load_state_dict(layout | {"state": state})


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C into an event, so that no update is left half applied."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return
    before = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed.is_set():
        raise KeyboardInterrupt
