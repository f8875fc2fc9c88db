"""The default predictor's filtered test MRR, beside its embedding alone and its rules alone.

python benchmarks/ranking.py codex-s wn18rr fb15k-237 wn11 wn18rr:nbfnet wn18rr:with-nbfnet
"""

import sys
from time import perf_counter

import numpy as np
import torch
from harness import PeakMemory, load, record, split_file

from kgstore.files import read_triples
from kgstore.models.evaluation.classification import classify
from kgstore.models.evaluation.ranking import Metrics, ScoreAll, rank_triples
from kgstore.models.pipeline.classifier import fit_classifier
from kgstore.models.pipeline.features import QueryBatch, Signals
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.training.options import Training, TrainingJob
from kgstore.service.training import validation_facts
from kgstore.threads import thread_count

VARIANTS = {
    "": Training(),
    "nbfnet": Training("nbfnet"),
    "with-nbfnet": Training(ensemble=("nbfnet",)),
}


def rules_alone(signals: Signals) -> ScoreAll:
    """The rules' best 64 answers in their own order. All the others tie."""

    def score_all(heads: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
        batch = QueryBatch(signals, torch.stack([heads, steps], 1).cpu().numpy())
        nothing = np.empty(0, np.int64)
        rules = signals.members["rules"].prepare(batch.queries, exact=True)
        table = batch.join(batch.table(*rules.top_k(64, (nothing, nothing))), ["rule_strength"])
        scores = np.zeros((len(heads), signals.graph.entity_count), np.float32)
        scores[table.rows, table.edges[:, 2]] = table.columns["rule_strength"]
        return torch.from_numpy(scores).to(heads.device)

    return score_all


def measure(name: str, variant: str = "") -> dict[str, object]:
    data, start = load(name), perf_counter()
    graph, test = data.graph, data.graph.encode(data.test)
    valid = validation_facts(graph, data.valid)
    with PeakMemory() as memory:
        predictor = fit_predictor(graph, valid, job := TrainingJob(VARIANTS[variant]))
    known = graph.with_triples(np.concatenate([graph.triples, valid]))
    result = {"seconds": round(perf_counter() - start), "gigabytes": memory.gigabytes}
    result["threads"] = thread_count()
    members = predictor.signals.members
    methods = {"fused": predictor.rank_all} if predictor.ranker else {}
    methods |= {key: own.scorer.rank_all for key, own in members.items() if own.scorer}
    for method, score_all in (methods | {"rules": rules_alone(predictor.signals)}).items():
        start, ranks = perf_counter(), rank_triples(score_all, test, known, predictor.scorer.device)
        figures = Metrics.of(ranks.filtered).flat() | {"seconds": perf_counter() - start}
        figures["mrr_seen"] = Metrics.of(ranks.filtered[:, ranks.seen]).mrr
        result[method] = {key: round(value, 4) for key, value in figures.items()}
    if split_file(name, "test_negatives").exists():
        false, valid_false = (
            graph.encode(read_triples(split_file(name, f"{part}_negatives")))
            for part in ("test", "valid")
        )
        judge = fit_classifier(predictor, valid, valid_false[valid_false.min(1) >= 0])
        found = classify(judge, test, false, valid, valid_false)
        result |= {key: round(getattr(found, key), 4) for key in ("accuracy", "accuracy_seen")}
    return result | {"stages": {stage: round(spent, 1) for stage, spent in job.seconds.items()}}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record("ranking", {name: measure(*name.split(":"))})
