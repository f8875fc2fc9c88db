"""A predictor as an archive, and back again on the graph as it now stands."""

from dataclasses import asdict, replace

import torch
from pydantic import TypeAdapter

from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.pipeline.audit import Audit
from kgstore.models.pipeline.boosting import lgb
from kgstore.models.pipeline.candidates import SearchBudget
from kgstore.models.pipeline.confidence import Confidence
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.pipeline.ranker import Ranker


def pack(predictor: Predictor) -> Archive:
    signals, confidence, ranker = predictor.signals, predictor.confidence, predictor.ranker
    ranker_trees = ranker and ranker.trees and ranker.trees.model_to_string()
    heads = {
        "ranker": ranker and {"columns": ranker.columns, "trees": ranker_trees},
        "confidence": {
            "columns": confidence.names,
            "trees": [trees.model_to_string() for trees in confidence.trees],
            "bonus": [confidence.bonus_from, confidence.bonus],
        },
        "audit": asdict(predictor.audit),
        "budget": asdict(predictor.budget),
        "config": asdict(replace(signals.config, signals=signals.settings())),
    }
    knots = {"knots": torch.from_numpy(confidence.knots)}
    return Archive.of_parts({"signals": signals.save(), "heads": Archive(heads, knots)})


def unpack(archive: Archive, graph: Graph, device: torch.device) -> Predictor:
    """`graph` has the relations that were trained on. Any new entities come after the others."""
    parts = archive.parts()
    saved, knots = parts["heads"].document, parts["heads"].tensors["knots"].numpy()
    config = TypeAdapter(PipelineConfig).validate_python(saved["config"])
    signals = Signals.load(parts["signals"], graph, config, device)
    by_name, ranker = {column.name: column for column in signals.columns}, saved["ranker"]
    columns = [by_name[name] for name in saved["confidence"]["columns"]]
    trees = tuple(lgb.Booster(model_str=text) for text in saved["confidence"]["trees"])
    ranker_trees = ranker and ranker["trees"] and lgb.Booster(model_str=ranker["trees"])
    return Predictor(
        signals,
        Confidence(config, columns, trees, knots, *saved["confidence"]["bonus"]),
        TypeAdapter(Audit).validate_python(saved["audit"]),
        SearchBudget(**saved["budget"]),
        ranker and Ranker(ranker["columns"], ranker_trees),
    )
