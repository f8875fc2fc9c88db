"""The tables of Lin et al. (2017), and the speed of the translation models. One command a table."""

from dataclasses import asdict
from time import perf_counter, process_time
from typing import Any

import click
import numpy as np
import torch
from harness import Dataset, PeakMemory, load, record, split_file

from kgstore.adjacency import Ints
from kgstore.engine.reliability import ReliablePaths
from kgstore.files import read_triples
from kgstore.graph import Graph
from kgstore.models.embeddings.base import Scorer
from kgstore.models.embeddings.translation.rpe import Rpe, reliable_paths
from kgstore.models.evaluation.classification import classify, draw_negatives
from kgstore.models.evaluation.ranking import Metrics, ScoreAll, by_category, rank_triples
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Schedule, Trainer

VARIANTS = ["initial", "pc", "acom", "mcom", "pc-acom", "pc-mcom"]
MODELS = ["transe", "transr", "ptranse", *(f"rpe-{variant}" for variant in VARIANTS)]
ONE_NEGATIVE = {"loss": "margin", "negatives": 1, "norm_limit": 1.0}  # as TransR's authors train it
ENDLESS = 1e6  # epochs, so that only the time limit ends a run


@click.group(help=__doc__)
def main() -> None:
    ReliablePaths(Graph.from_facts([("a", "p", "b"), ("a", "q", "b")]), 0.05)  # loads the kernels


@main.command()
def paths() -> None:
    """The time to find and weigh FB15k's reliable paths."""
    graph = load("fb15k").graph
    with PeakMemory() as memory:
        start = perf_counter()
        found = ReliablePaths(graph, 0.05)
        seconds = round(perf_counter() - start, 1)
    counts = {"reliable": found.count, "weighty": len(found.of_facts.rows)}
    record("rpe", {"paths": counts | {"seconds": seconds, "gigabytes": memory.gigabytes}})


@main.command()
def speed() -> None:
    """One epoch of TransR and of RPE on FB15k-237, with shared negatives and with one each."""
    graph, table = load("fb15k-237").graph, {}
    for loss, changes in (("softmax", {}), ("margin", ONE_NEGATIVE)):
        for model in ("transr", "rpe-acom", "rpe-mcom"):
            trainer = Trainer(new_scorer(model, graph, start="random", **changes), device="cpu")
            trainer.fit(graph, schedule=Schedule(epochs=0.02))  # finds the paths, and warms up
            start = process_time()
            seconds = trainer.fit(graph, schedule=Schedule(epochs=1)).seconds
            table[f"{model}, {loss}"] = {
                "seconds": round(seconds, 2),
                "processor_seconds": round(process_time() - start, 2),
                "facts_per_second": round(len(graph.triples) / seconds),
            }
    record("rpe", {"speed": table})


@main.command()
@click.option("--model", default="rpe-acom", show_default=True)
@click.option("--epochs", type=float, help="Default: the model's own.")
def ranking(model: str, epochs: float | None) -> None:
    """Tables 2 and 3: link prediction on FB15k."""
    data = load("fb15k")
    scorer, cost = train(model, data.graph, epochs=epochs)
    record("rpe", {f"ranking {model}": cost | rankings(scorer, data)})


@main.command()
@click.argument("names", nargs=-1)
@click.option("--model", default="rpe-pc-acom", show_default=True)
@click.option("--epochs", type=float, help="Default: the model's own.")
def classification(names: tuple[str, ...], model: str, epochs: float | None) -> None:
    """Table 4: triple classification on WN11, FB13 and FB15k, or on NAMES."""
    for name in names or ("wn11", "fb13", "fb15k"):
        data = load(name)
        scorer, cost = train(model, data.graph, epochs=epochs)
        record("rpe", {f"classification {model} {name}": cost | accuracy(scorer, name, data)})


@main.command()
@click.argument("name", default="codex-s")
@click.option("--seconds", default=20.0, show_default=True, help="For each model, start included.")
def models(name: str, seconds: float) -> None:
    """All nine models on one data set, each trained for the same time."""
    data, table = load(name), {}
    for model in MODELS:
        scorer, cost = train(model, data.graph, epochs=ENDLESS, seconds=seconds)
        table[model] = cost | rankings(scorer, data) | accuracy(scorer, name, data)
        del table[model]["categories"]
    record("rpe", {f"models {name}": table})


def train(
    model: str, graph: Graph, *, epochs: float | None, seconds: float | None = None
) -> tuple[Scorer[Any], dict[str, Any]]:
    """The last weights of a run, and what it cost, with its paths and its warm start."""
    reliable_paths.cache_clear()
    scorer = new_scorer(model, graph, **({"epochs": epochs} if epochs else {}))
    with PeakMemory() as memory:
        start = process_time()
        history = Trainer(scorer, device="cpu").fit(graph, schedule=Schedule(time_limit=seconds))
    return scorer, {
        "epochs": round(history.epochs, 1),
        "seconds": round(history.seconds),
        "processor_seconds": round(process_time() - start),
        "gigabytes": memory.gigabytes,
    }


def rankings(scorer: Scorer[Any], data: Dataset) -> dict[str, Any]:
    known, test = all_facts(data), data.graph.encode(data.test)

    def measure(score_all: ScoreAll) -> dict[str, Any]:
        start = perf_counter()
        ranks = rank_triples(score_all, test, known, scorer.device)
        return {
            "filtered": Metrics.of(ranks.filtered).flat(),
            "raw": Metrics.of(ranks.raw).flat(),
            "categories": by_category(data.graph, test, ranks),
            "ranking_seconds": round(perf_counter() - start),
        }

    result = measure(scorer.rank_all)
    if isinstance(scorer, Rpe):
        plain = measure(scorer.score_all)
        result["bonus_off"] = {key: plain[key] for key in ("filtered", "raw")}
    return result


@torch.no_grad()
def accuracy(scorer: Scorer[Any], name: str, data: Dataset) -> dict[str, Any]:
    def with_negatives(split: str, seed: int) -> tuple[Ints, Ints]:
        triples, file = (
            data.graph.encode(getattr(data, split)),
            split_file(name, f"{split}_negatives"),
        )
        if file.exists():
            return triples, data.graph.encode(read_triples(file))
        return triples, draw_negatives(all_facts(data), triples, seed)

    def judge(triples: Ints) -> np.ndarray:
        return scorer.judge(*torch.from_numpy(triples * [1, 2, 1]).T).numpy()

    return asdict(classify(judge, *with_negatives("test", 0), *with_negatives("valid", 1)))


def all_facts(data: Dataset) -> Graph:
    held_out = data.graph.encode(data.valid + data.test)
    known = np.concatenate([data.graph.triples, held_out[held_out.min(1) >= 0]])
    return data.graph.with_triples(known)


if __name__ == "__main__":
    main()
