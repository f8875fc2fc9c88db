"""Measuring a model on test triples: ranking, and classification."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from kgstore.adjacency import Ints
from kgstore.errors import KgstoreError
from kgstore.files import TripleFile
from kgstore.files.options import Reading
from kgstore.models.evaluation.classification import Classification, classify, draw_negatives
from kgstore.models.evaluation.ranking import Metrics, by_category, rank_triples
from kgstore.progress import log
from kgstore.records import Triple
from kgstore.service.arguments import Device, Seed, Table
from kgstore.service.session import Session


def evaluate(
    session: Session,
    test: Table,
    *,
    valid: Table | None = None,
    negatives: Table | None = None,
    valid_negatives: Table | None = None,
    classification: bool = False,
    seed: Seed = 0,
    use: str | None = None,
    device: Device = "auto",
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Rank both ends of `test`. With `classification` or any negatives, classify it instead."""
    given = (test, False), (valid, False), (negatives, True), (valid_negatives, True)
    files = [
        None if own is None else TripleFile(own, false=false, **reading) for own, false in given
    ]
    inference = session.inference(use, device)
    model, definitions = inference.model, inference.definitions
    judged = definitions.combined({own for file in files if file for own in file.relations})
    facts = [file.matched(judged.graph) if file else [] for file in files]
    tested, held, false, held_false = map(judged.encode, facts)

    # A fused predictor's ranker learns from the validation facts. An embedding only stops on them.
    learned = [
        model.trained,
        model.graph.triples,
        *([model.valid] if model.predictor.ranker else []),
    ]
    trained_on = judged.graph.with_triples(np.concatenate(learned)).contains(tested)
    trained_on &= tested.min(1) >= 0
    _require_some(facts[0], tested[~trained_on], int(trained_on.sum()))
    tested, held = tested[~trained_on], held if valid is not None else model.valid
    true = np.concatenate([*learned, model.valid, held, tested])
    known = judged.graph.with_triples(true[true.min(1) >= 0]).symmetric

    result: dict[str, Any] = {"model": model.name, "trained_on": int(trained_on.sum())}
    if classification or negatives is not None or valid_negatives is not None:
        if not len(held):
            raise KgstoreError("Classification chooses its thresholds on --valid. Give that file.")
        if (in_graph := judged.graph.contains(held) & (held.min(1) >= 0)).any():
            log.warning("Left out %d validation triples that are in the graph.", in_graph.sum())
            held = held[~in_graph]
        false = false if negatives is not None else draw_negatives(known, tested, seed)
        if valid_negatives is None:
            held_false = draw_negatives(known, held, seed + 1)
        judge = judged.classifier(held, held_false)
        found: Classification = classify(judge, tested, false, held, held_false)
        return result | vars(found)
    ranks = rank_triples(judged.rank_all, tested, known, model.scorer.device)
    return result | {
        **Metrics.of(ranks.filtered).flat(),
        "count": len(tested),
        "unseen": int((~ranks.seen).sum()),
        "seen": Metrics.of(ranks.filtered[:, ranks.seen]).flat(),
        "raw": Metrics.of(ranks.raw).flat(),
        "categories": by_category(known, tested, ranks),
    }


def _require_some(test: Sequence[Triple], fresh: Ints, trained_on: int) -> None:
    if not (fresh.min(1) >= 0).any():
        raise KgstoreError(
            f"None of the {len(test):,} test triples can be used: {trained_on:,} were trained on, "
            f"and {len(fresh):,} name an entity or relation that the model lacks. Check --test."
        )
    if trained_on:
        log.warning("Left out %d test triples that the model was trained on.", trained_on)
