"""New entities: predictions for them without retraining, beside those after retraining.

python benchmarks/new_entities.py codex-s

A tenth of the entities are taken out before training. Then they come back with their training
facts. The validation and test facts about them are ranked, and so are the others.
"""

import sys

import numpy as np
from harness import load, record

from kgstore.graph import Graph
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.pipeline.persistence import pack, unpack
from kgstore.models.training.options import Training, TrainingJob


def measure(name: str) -> dict[str, float]:
    data = load(name)
    new = np.random.default_rng(0).random(data.graph.entity_count) < 0.1
    before = Graph.from_facts(
        data.graph.decode(data.graph.triples[~new[data.graph.triples[:, ::2]].any(1)])
    )
    after = data.graph.renumbered(before.entities, before.relations)
    after = after.with_relations(before.relation_count)
    hidden = after.encode(data.valid + data.test)
    hidden = hidden[hidden.min(1) >= 0]
    tested = after.with_triples(after.encode_known(data.test)).contains(hidden)
    about = hidden[:, ::2].max(1) >= before.entity_count
    known = after.with_triples(np.concatenate([after.triples, hidden]))

    old, retrained = (
        fit_predictor(g, hidden[:0], TrainingJob(Training())) for g in (before, after)
    )
    device, result = old.scorer.device, {"entities": after.entity_count - before.entity_count}
    extended = unpack(pack(old), after, device)
    for label, predictor in (("without retraining", extended), ("retrained", retrained)):
        for part, score_all in (
            ("fused", predictor.rank_all),
            ("embedding", predictor.scorer.rank_all),
        ):
            ranks = rank_triples(score_all, hidden, known, device).filtered
            for facts, own in {
                "": about,
                ", test": about & tested,
                ", other facts": ~about,
            }.items():
                result[f"{part}, {label}{facts}"] = round(Metrics.of(ranks[:, own]).mrr, 4)
    return result | {"triples": int(about.sum())}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record("new_entities", {name: measure(name)})
