"""A predictor as an archive, and back again on the graph as it now stands."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import torch

from kgstore.engine.path_rules import PathRules
from kgstore.graph import Graph
from kgstore.models.archive import Archive, grouped
from kgstore.models.predictor.audit import Audit
from kgstore.models.predictor.boosting import lgb
from kgstore.models.predictor.composed import Composed
from kgstore.models.predictor.confidence import Confidence
from kgstore.models.predictor.newcomers import with_newcomers
from kgstore.models.predictor.predictor import Predictor
from kgstore.models.predictor.proposals import Budget
from kgstore.models.predictor.ranker import Ranker
from kgstore.models.scorers import SCORERS
from kgstore.models.scorers.base import Scorer
from kgstore.records import Rule, Step


def pack(predictor: Predictor, models: Sequence[str]) -> Archive:
    """`models` names the predictor's embedding, and then its partners."""
    scorers, ranker, composed = (
        [predictor.scorer, *predictor.partners],
        predictor.ranker,
        predictor.composed,
    )
    document = {
        "scorers": [
            {"model": model, "settings": asdict(scorer.settings)}
            for model, scorer in zip(models, scorers, strict=False)
        ],
        "confidence": [trees.model_to_string() for trees in predictor.confidence.trees],
        "news": [predictor.confidence.news_from, predictor.confidence.news_bonus],
        "ranker": ranker and {"trees": ranker.trees and ranker.trees.model_to_string()},
        "composed": composed and [asdict(rule) for rule in composed.rules],
        "audit": asdict(predictor.audit),
        "budget": asdict(predictor.budget),
    }
    tensors = grouped("rules", predictor.rules._asdict())
    tensors |= grouped("confidence", {"knots": predictor.confidence.knots})
    for place, scorer in enumerate(scorers):
        tensors |= grouped(f"scorers/{place}", scorer.state_dict())
    if composed:
        tensors |= grouped("composed", composed.scorer.state_dict())
        del tensors["composed/entities"]  # they are the embedding's
    return Archive(document, tensors)


def unpack(archive: Archive, graph: Graph, device: torch.device) -> Predictor:
    """`graph` has the relations that were trained on. Any new entities come after the others."""
    document, scorers = archive.document, []
    for place, saved in enumerate(document["scorers"]):
        kind, defaults = SCORERS[saved["model"]]
        weights = archive.group(f"scorers/{place}")
        settings = replace(defaults, **saved["settings"])
        scorer = kind(len(weights["entities"]), graph.relation_count, settings)
        scorer.load_state_dict(weights)
        scorers.append(with_newcomers(scorer.to(device).requires_grad_(False), graph))
        scorers[-1].observe(graph)
    ranker = document["ranker"]
    return Predictor(
        graph,
        scorers[0],
        PathRules(**{name: rows.numpy() for name, rows in archive.group("rules").items()}),
        Confidence(
            tuple(lgb.Booster(model_str=text) for text in document["confidence"]),
            archive.tensors["confidence/knots"].numpy(),
            *document["news"],
        ),
        Audit.from_json(document["audit"]),
        Budget(**document["budget"]),
        ranker and Ranker(ranker["trees"] and lgb.Booster(model_str=ranker["trees"])),
        document["composed"] and _composed(archive, graph, scorers[0]),
        scorers[1:],
    )


def _composed(archive: Archive, graph: Graph, scorer: Scorer[Any]) -> Composed:
    rules = [
        Rule(**saved | {"body": tuple(Step(**step) for step in saved["body"])})
        for saved in archive.document["composed"]
    ]
    bodies = scorer.with_new_relations(len(rules))
    bodies.load_state_dict(archive.group("composed"), strict=False)
    return Composed(graph, rules, bodies)
