"""kgstore's side of `peers.py`."""

from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from harness import Dataset

from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Schedule, Trainer


def train_complex(data: Dataset, marks: list[float], validate, file: Path) -> dict[str, object]:
    """A run for each time limit, since the learning rate falls as its limit nears."""
    curve = []
    for limit in marks:
        start, scorer = perf_counter(), new_scorer("complex", data.graph)
        history = Trainer(scorer, device="cpu").fit(data.graph, None, Schedule(time_limit=limit))
        curve.append((perf_counter() - start, validate(scorer.score_all)))
        torch.save(scorer.state_dict(), file.with_suffix(f".{len(curve)}"))
    edges = history.batches * scorer.settings.batch_size
    return {"curve": curve, "edges_per_second": round(edges / history.seconds)}


def rank_test(data: Dataset, file: Path) -> dict[str, float]:
    graph, scorer = data.graph, new_scorer("complex", data.graph)
    scorer.load_state_dict(torch.load(file))
    valid, test = (rows[rows.min(1) >= 0] for rows in map(graph.encode, (data.valid, data.test)))
    start, known = perf_counter(), graph.with_triples(np.concatenate([graph.triples, valid]))
    ranks = rank_triples(scorer.rank_all, test, known, scorer.device)
    return {"seconds": perf_counter() - start, "mrr": Metrics.of(ranks.filtered).mrr}


def transr_rate(data: Dataset, dimension: int, seconds: float) -> float:
    """Triples a second, each with one negative of its own and the margin loss."""
    settings = {"dimension": dimension, "negatives": 1, "loss": "margin", "start": "random"}
    trainer = Trainer(new_scorer("transr", data.graph, norm_limit=1.0, **settings), device="cpu")
    trainer.fit(data.graph, None, Schedule(time_limit=1))
    history = trainer.fit(data.graph, None, Schedule(time_limit=seconds))
    # An epoch takes each fact once each way, and each of those has its negative.
    return 2 * len(data.graph.triples) * history.epochs / history.seconds
