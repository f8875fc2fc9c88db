"""The one training loop, for every scorer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from math import ceil
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Ints
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.archive import Archive, grouped, read_archive, write_archive
from kgstore.models.devices import choose_device, to_device
from kgstore.models.embeddings.base import Scorer
from kgstore.models.embeddings.sampling import Sampler
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.training.checkpoints import History, deferred_interrupt, restore, snapshot
from kgstore.models.training.distributed import ProcessGroup
from kgstore.progress import progress_bar

VALIDATION_SCORES = 30_000_000  # bounds facts × entities in one check
MIN_VALIDATION_FACTS = 20  # fewer say nothing about when to stop
CHECKPOINT_SECONDS = 60
WARM_START_SHARE = 0.3  # of the time limit


@dataclass(frozen=True)
class Schedule:
    """How long a run may last. It ends with its epochs, its time or its patience."""

    epochs: float | None = None  # None: the scorer's own setting
    time_limit: float | None = None
    checks: int = 10  # validations, evenly spaced
    patience: int = 4  # checks in a row with no gain
    rate: float = 1.0  # multiplies the scorer's learning rate
    checkpoint: Path | None = None  # the run resumes from this file if it exists


class Trainer:
    """Trains one scorer. A second call of `fit` carries on, perhaps with other facts."""

    def __init__(
        self,
        scorer: Scorer[Any],
        *,
        seed: int = 0,
        device: str = "auto",
        group: ProcessGroup | None = None,
    ) -> None:
        self.scorer = scorer.to(choose_device(device))
        self.seed, self.group = seed, group
        self.optimizer = scorer.optimizer()
        self._rates = [group["lr"] for group in self.optimizer.param_groups]
        self._fresh = True

    def fit(
        self, graph: Graph, valid: Ints | None = None, schedule: Schedule | None = None
    ) -> History:
        """Train on `graph`, and keep the weights that rank `valid` best."""
        start, schedule = perf_counter(), schedule or Schedule()
        history, best = self._resume(schedule.checkpoint)
        start -= history.seconds
        if self._fresh and not history.batches:
            self._warm_start(graph, valid, schedule)
        self._fresh = False
        self.scorer.observe(graph)
        if not history.finished:
            self._run(graph, self._validation(graph, valid), schedule, history, best, start)
        return history

    def step(self, sampler: Sampler, index: int, rate: float) -> int:
        """Learn from the batch `index`, or from one in each process. Give the number taken."""
        group, device = self.group, self.scorer.device
        batches = [
            {name: to_device(x, device) for name, x in sampler.batch(index + rank).items()}
            for rank in range(group.size if group else 1)
        ]
        for options, full_rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            options["lr"] = rate * full_rate
        self.scorer.backward(batches[group.rank if group else 0])
        if group:
            group.sum_gradients(self.scorer.parameters())
        self.optimizer.step()
        self.optimizer.zero_grad()
        for batch in batches:
            self.scorer.constrain(batch)
        return len(batches)

    def _run(
        self,
        graph: Graph,
        validate: Callable[[], float] | None,
        schedule: Schedule,
        history: History,
        best: dict[str, Tensor],
        start: float,
    ) -> None:
        sampler = self.scorer.sampler(graph, self.seed)
        total = ceil((schedule.epochs or self.scorer.settings.epochs) * sampler.batches_per_epoch)
        saved = perf_counter()
        with (
            deferred_interrupt() as interrupted,
            progress_bar("Training") as show,
            self._with_workers(graph) as group,
        ):
            done = self._progress(history, total, schedule)
            while not history.finished and not interrupted.is_set():
                rate = schedule.rate * self.scorer.rate_factor(done)
                if group:
                    group.broadcast_order(history.batches, rate)
                history.batches += self.step(sampler, history.batches, rate)
                history.epochs = history.batches / sampler.batches_per_epoch
                history.seconds = perf_counter() - start
                before, done = done, self._progress(history, total, schedule)
                due = int(done * schedule.checks) > int(before * schedule.checks)
                if validate and due:
                    history.checks.append((history.seconds, validate()))
                    if not history.checks_since_best:
                        best = {name: x.clone() for name, x in self._snapshot().items()}
                history.finished = done >= 1 or history.checks_since_best >= schedule.patience
                show(done, f"(validation MRR {history.best_mrr:.3f})" if history.checks else "")
                if perf_counter() - saved > CHECKPOINT_SECONDS and not history.finished:
                    self._save(schedule.checkpoint, history, best)
                    saved = perf_counter()
            if history.finished and best:
                restore(self.scorer, self.optimizer, best)
            self._require_finite()
            self._save(schedule.checkpoint, history, {} if history.finished else best)

    @contextmanager
    def _with_workers(self, graph: Graph) -> Iterator[ProcessGroup | None]:
        if group := self.group:
            document = {
                "scorer": type(self.scorer).__name__,
                "settings": asdict(self.scorer.settings),
                "seed": self.seed,
                "entities": graph.entity_count,
                "relations": graph.relation_count,
                "undirected": [*map(str, np.flatnonzero(graph.is_undirected))],
            }
            tensors = grouped("now", self._snapshot()) | {"triples": torch.tensor(graph.triples)}
            group.broadcast_job(Archive(document, tensors))
        yield group
        if group:
            group.broadcast_order(-1)

    @staticmethod
    def _progress(history: History, total: int, schedule: Schedule) -> float:
        by_time = history.seconds / schedule.time_limit if schedule.time_limit else 0.0
        return min(max(history.batches / total, by_time), 1.0)

    def _warm_start(self, graph: Graph, valid: Ints | None, schedule: Schedule) -> None:
        if (simpler := self.scorer.warm_start()) is None:
            return
        limit, file = schedule.time_limit, schedule.checkpoint
        shorter = replace(
            schedule,
            epochs=None,
            time_limit=limit and WARM_START_SHARE * limit,
            checkpoint=file and file.with_stem(f"{file.stem}-start"),
        )
        Trainer(simpler, seed=self.seed, device=self.scorer.device.type, group=self.group).fit(
            graph, valid, shorter
        )
        self.scorer.load_state_dict(simpler.state_dict(), strict=False)

    def _validation(self, graph: Graph, valid: Ints | None) -> Callable[[], float] | None:
        """A function that gives the MRR on a fixed sample of `valid`."""
        if valid is None or len(valid) < MIN_VALIDATION_FACTS:
            return None
        size = max(VALIDATION_SCORES // graph.entity_count, 300)
        sample = np.random.default_rng(self.seed).permutation(valid)[:size]
        known, scorer = graph.with_triples(np.concatenate([graph.triples, valid])), self.scorer
        return lambda: (
            Metrics.of(rank_triples(scorer.rank_all, sample, known, scorer.device).filtered).mrr
        )

    def _require_finite(self) -> None:
        if not all(weights.sum().isfinite() for weights in self.scorer.parameters()):
            raise KgstoreError("Training diverged. Train again with a lower learning_rate.")

    def _snapshot(self) -> dict[str, Tensor]:
        return snapshot(self.scorer, self.optimizer)

    def _save(self, path: Path | None, history: History, best: dict[str, Tensor]) -> None:
        if path is not None:
            tensors = grouped("now", self._snapshot()) | grouped("best", best)
            write_archive(path, Archive({"history": asdict(history)}, tensors))

    def _resume(self, path: Path | None) -> tuple[History, dict[str, Tensor]]:
        if path is None or not path.exists():
            return History(), {}
        saved = read_archive(path, "Train again without --resume.")
        restore(self.scorer, self.optimizer, saved.group("now"))
        return History(**saved.document["history"]), saved.group("best")
