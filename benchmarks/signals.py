"""What each signal adds to the default model's test MRR, and the processor time that it takes.

python benchmarks/signals.py wn18rr codex-s

The signals are fitted once, with a tenth of the training facts hidden. The ranker is then fitted on
those facts with every signal, and again without each one.
"""

import sys
from collections import Counter
from time import process_time

import numpy as np
import torch
from harness import load, record

from kgstore.graph import Graph
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.pipeline.ranker import fit_ranker, gather_examples
from kgstore.models.pipeline.splits import hold_out
from kgstore.models.signals import SIGNALS
from kgstore.models.signals.base import Budget
from kgstore.models.training.options import Training, TrainingJob
from kgstore.threads import thread_count

CONFIG = PipelineConfig()
NEEDED = {"embedding"}  # by other signals, and for the answers on no shortlist


def fitted(graph: Graph, hidden: np.ndarray) -> tuple[Signals, Counter[str]]:
    """With the seconds that each took."""
    budget = Budget(TrainingJob(Training()), 1, None, tuning=True, ranking=True, valid=hidden)
    seconds = Counter[str]()

    def fit(kind: type, context: object) -> object:
        start, signal = process_time(), kind.fit(context, budget)
        seconds[kind.name] = process_time() - start
        return signal

    return Signals.build(graph, CONFIG, torch.device("cpu"), SIGNALS, fit), seconds


def measure(name: str) -> dict[str, object]:
    data = load(name)
    hidden = hold_out(data.graph, CONFIG.splits.share, 0, 0, CONFIG.splits)
    test, valid = data.graph.encode(data.test), data.graph.encode_known(data.valid)
    known = data.graph.with_triples(np.concatenate([data.graph.triples, valid]))
    every, seconds = fitted(data.graph.without(hidden), hidden)
    used = [key for key, own in every.members.items() if own.columns and key not in NEEDED]
    table: dict[str, object] = {"threads": thread_count()}
    for left_out in (None, *used):
        signals = every.without([left_out])
        ranker = fit_ranker(signals, gather_examples(signals, hidden, known, 1, 0), 0, np.inf)
        start, predictor = process_time(), Predictor(signals, None, None, None, ranker)
        ranks = rank_triples(predictor.rank_all, test, known, signals.scorer.device).filtered
        table[f"without {left_out}" if left_out else "all"] = {
            "mrr": round(Metrics.of(ranks).mrr, 4),
            "ms_a_query": round(1000 * (process_time() - start) / ranks.size, 2),
            "seconds_to_fit": round(seconds[left_out] if left_out else seconds.total(), 1),
        }
    return table


if __name__ == "__main__":
    for case in sys.argv[1:]:
        record("signals", {case: measure(case)})
