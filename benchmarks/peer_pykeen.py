"""PyKEEN's side of `peers.py`, with the best ComplEx settings known for a short run on a CPU."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from harness import Dataset
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx, TransR
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

from kgstore.models.evaluation.ranking import ScoreAll


class _TimeUpError(Exception):
    pass


class _Clock(TrainingCallback):
    """Calls `look` at each of these seconds, off the clock, and ends training at the last."""

    def __init__(self, marks: list[float], look) -> None:
        super().__init__()
        self.marks, self.look, self.start, self.batches = marks, look, perf_counter(), 0

    def post_batch(self, epoch: int, batch, **_) -> None:
        self.batches += 1
        if (seconds := perf_counter() - self.start) >= self.marks[0]:
            self.look(seconds)
            self.model.train()
            self.marks, self.start = self.marks[1:], perf_counter() - seconds
            if not self.marks:
                raise _TimeUpError


def _triples(data: Dataset, inverses: bool) -> CoreTriplesFactory:
    graph = data.graph
    return CoreTriplesFactory(
        torch.tensor(graph.triples), graph.entity_count, graph.relation_count, inverses
    )


def _complex(data: Dataset) -> ComplEx:
    """With its own start, of unit variance, it learns almost nothing in four minutes."""
    small = partial(torch.nn.init.normal_, std=0.01)
    return ComplEx(
        triples_factory=_triples(data, inverses=True),
        embedding_dim=128,
        entity_initializer=small,
        relation_initializer=small,
        regularizer=None,
        loss="crossentropy",
        random_seed=0,
    )


def _train(loop, triples: CoreTriplesFactory, batch_size: int, clock: _Clock) -> None:
    with suppress(_TimeUpError):
        loop.train(triples, 10**4, batch_size, callbacks=[clock], use_tqdm=False, pin_memory=False)


def train_complex(data: Dataset, marks: list[float], validate, file: Path) -> dict[str, object]:
    model, triples, curve = _complex(data), _triples(data, inverses=True), []
    optimizer = torch.optim.Adagrad(model.parameters(), 0.1)
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=optimizer,
        automatic_memory_optimization=False,
    )
    clock = _Clock(marks, lambda seconds: curve.append((seconds, validate(_score_all(model)))))
    _train(loop, triples, 256, clock)
    torch.save(model.state_dict(), file)
    queries = len(data.graph.adjacency.slot_step)  # a batch holds queries, with all their answers
    edges = 2 * len(data.graph.triples) * clock.batches * 256 / queries
    return {"curve": curve, "edges_per_second": round(edges / curve[-1][0])}


def rank_test(data: Dataset, file: Path) -> dict[str, float]:
    model, graph = _complex(data), data.graph
    model.load_state_dict(torch.load(file))
    valid, test = (
        torch.tensor(rows[rows.min(1) >= 0]) for rows in map(graph.encode, (data.valid, data.test))
    )
    start = perf_counter()
    result = RankBasedEvaluator().evaluate(
        model,
        test,
        256,
        additional_filter_triples=[torch.tensor(graph.triples), valid],
        use_tqdm=False,
    )
    return {"seconds": perf_counter() - start, "mrr": result.get_metric("mrr")}


def transr_rate(data: Dataset, dimension: int, seconds: float) -> float:
    """Triples a second, with one negative, at the fastest of three batch sizes."""
    triples, rates = _triples(data, inverses=False), []
    for batch_size in (256, 1024, 4096):
        model = TransR(
            triples_factory=triples, embedding_dim=dimension, relation_dim=dimension, random_seed=0
        )
        optimizer = torch.optim.Adagrad(model.parameters(), 0.1)
        loop = SLCWATrainingLoop(
            model=model,
            triples_factory=triples,
            optimizer=optimizer,
            automatic_memory_optimization=False,
        )
        looks = []
        clock = _Clock([1, 1 + seconds], lambda now: looks.append((now, clock.batches)))  # noqa: B023
        _train(loop, triples, batch_size, clock)
        spent, batches = np.diff(looks, axis=0)[0]
        rates.append(batch_size * batches / spent)
    return max(rates)


def _score_all(model: ComplEx) -> ScoreAll:
    """With inverse triples PyKEEN too numbers a relation 2r and its inverse 2r + 1."""
    return lambda heads, steps: model.eval().score_t(torch.stack([heads, steps], 1))
