"""ComplEx with default settings on FB15k-237. It needs no Neo4j, so it is the GPU benchmark too.

python benchmarks/embedding.py [cpu|cuda]
"""

import sys
from time import perf_counter

import numpy as np
import torch
from harness import load, record

from kgstore.models.devices import choose_device, product_dtype
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.training.options import Training, TrainingJob
from kgstore.service.training import validation_facts


def product_peak(device: torch.device) -> float:
    """The best rate of a large matrix product in training's precision, in FLOP/s."""
    size = 2048 if device.type == "cpu" else 8192
    matrix, times = torch.randn(size, size, device=device).to(product_dtype(device)), []
    for _ in range(8):
        start = perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(perf_counter() - start)
    return 2 * size**3 / min(times)


def measure(device: torch.device) -> dict[str, object]:
    data = load("fb15k-237")
    graph, valid, start = data.graph, validation_facts(data.graph, data.valid), perf_counter()
    predictor = fit_predictor(
        graph, valid, job := TrainingJob(Training("complex", device=device.type))
    )
    seconds, scorer = perf_counter() - start, predictor.scorer
    history = predictor.signals.history
    known, start = graph.with_triples(np.concatenate([graph.triples, valid])), perf_counter()
    ranks = rank_triples(scorer.rank_all, graph.encode(data.test), known, device)
    ranking, settings = perf_counter() - start, scorer.settings
    edges = history.batches * settings.batch_size / history.seconds
    # Three products of each edge with the negative entities, and three with 256 relations.
    operations = 3 * 2 * 2 * settings.dimension * (settings.negatives + 256) * edges
    return {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
        "seconds": round(seconds, 1),
        "test": Metrics.of(ranks.filtered).flat(),
        "ranking_seconds": round(ranking, 2),
        "edges_per_second": round(edges),
        "peak_gflops": round((peak := product_peak(device)) / 1e9),
        "share_of_peak": round(operations / peak, 3),
        "stages": {stage: round(spent, 1) for stage, spent in job.seconds.items()},
    }


if __name__ == "__main__":
    place = choose_device(sys.argv[1] if sys.argv[1:] else "auto")
    record("embedding", {place.type: measure(place)})
