"""A predictor as an archive, and back again on the graph as it now stands."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import torch
from pydantic import TypeAdapter

from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.pipeline.audit import Audit
from kgstore.models.pipeline.boosting import lgb
from kgstore.models.pipeline.candidates import SearchBudget
from kgstore.models.pipeline.completeness import Completeness
from kgstore.models.pipeline.confidence import Confidence
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.label_shift import Origins
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.pipeline.ranker import Ranker

_ORIGINS = ("log_totals", "cuts", "harder")


def pack(predictor: Predictor) -> Archive:
    signals, confidence, ranker = predictor.signals, predictor.confidence, predictor.ranker
    origins = predictor.origins
    ranker_trees = ranker and ranker.trees and ranker.trees.model_to_string()
    heads = {
        "ranker": ranker and vars(ranker) | {"trees": ranker_trees},
        "confidence": {
            "columns": [column.name for column in confidence.columns],
            "weights": confidence.weights,
            "trees": _texts(confidence.trees),
            "slope": confidence.slope,
        },
        "origins": origins and [*map(_texts, origins.contrasts)],
        "audit": asdict(predictor.audit),
        "budget": asdict(predictor.budget),
        "config": asdict(replace(signals.config, signals=signals.settings())),
    }
    arrays = {"shifts": confidence.shifts, "curve": confidence.curve}
    arrays |= {name: getattr(origins, name) for name in _ORIGINS} if origins else {}
    arrays |= vars(confidence.completeness) if confidence.completeness else {}
    tensors = {name: torch.from_numpy(x) for name, x in arrays.items() if x is not None}
    return Archive.of_parts({"signals": signals.save(), "heads": Archive(heads, tensors)})


def unpack(archive: Archive, graph: Graph, device: torch.device) -> Predictor:
    """`graph` has the relations that were trained on. Any new entities come after the others."""
    parts = archive.parts()
    saved = parts["heads"].document
    arrays = {name: tensor.numpy() for name, tensor in parts["heads"].tensors.items()}
    config = TypeAdapter(PipelineConfig).validate_python(saved["config"])
    signals = Signals.load(parts["signals"], graph, config, device)
    head, ranker, origins = saved["confidence"], saved["ranker"], saved.get("origins")
    origins = origins and Origins(
        config.label_shift, [*map(_trees, origins)], *map(arrays.pop, _ORIGINS)
    )
    confidence = replace(
        Confidence.of(signals, head["columns"]),
        weights=head["weights"],
        trees=_trees(head["trees"]),
        slope=head["slope"],
        shifts=arrays.pop("shifts", None),
        curve=arrays.pop("curve", None),
        completeness=Completeness(**arrays) if arrays else None,
    )
    ranker_trees = ranker and ranker["trees"] and lgb.Booster(model_str=ranker["trees"])
    return Predictor(
        signals,
        confidence,
        TypeAdapter(Audit).validate_python(saved["audit"]),
        SearchBudget(**saved["budget"]),
        ranker and Ranker(**ranker | {"trees": ranker_trees}),
        origins,
    )


def _texts(trees: Sequence[lgb.Booster]) -> list[str]:
    return [own.model_to_string() for own in trees]


def _trees(texts: Sequence[str]) -> tuple[lgb.Booster, ...]:
    return tuple(lgb.Booster(model_str=text) for text in texts)
