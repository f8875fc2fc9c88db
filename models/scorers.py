"""The models that score edges, by the name that `--model` takes."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import torch

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.models.embeddings.base import Scorer, ScorerSettings
from kgstore.models.embeddings.complex import ComplEx, ComplExSettings
from kgstore.models.embeddings.relwalk import RelWalk, RelWalkSettings
from kgstore.models.embeddings.translation import TRANSLATIONS
from kgstore.models.gnn.nbfnet import NBFNET, NBFNet, NBFNetSettings

SCORERS: dict[str, tuple[type[Scorer[Any]], ScorerSettings]] = {
    "complex": (ComplEx, ComplExSettings()),
    "relwalk": (RelWalk, RelWalkSettings()),
    **TRANSLATIONS,
    NBFNET: (NBFNet, NBFNetSettings()),
}

# The weights, the optimiser's state, the best of each so far, and a copy being saved.
COPIES_IN_TRAINING = 5


def settings_for(model: str, graph: Graph, changes: Mapping[str, Any]) -> ScorerSettings:
    """A model's defaults, scaled to the graph, with the user's changes on top."""
    if model not in SCORERS:
        raise UnknownNameError("model", model, SCORERS)
    settings = SCORERS[model][1].scaled_to(graph)
    known = [field.name for field in fields(settings)]
    for name, value in changes.items():
        if name not in known:
            raise UnknownNameError(f"{model} setting", name, known)
        default = getattr(settings, name)
        if type(value) is not type(default) and (type(value), type(default)) != (int, float):
            raise KgstoreError(f"The setting {name} takes a value like {default!r}, not {value!r}.")
        if name in vars(ScorerSettings()) and not value > 0:
            raise KgstoreError(f"The setting {name} must be above 0, not {value!r}.")
    return replace(settings, **changes)


def training_memory(model: str, graph: Graph, changes: Mapping[str, Any]) -> int:
    """About how many bytes the weights and a batch take in training."""
    settings = settings_for(model, graph, changes)
    with torch.device("meta"):
        scorer = SCORERS[model][0](graph.entity_count, graph.relation_count, settings)
    rows = min(settings.batch_size, 2 * len(graph.triples))
    batch = 8 * rows * min(settings.negatives, graph.entity_count)
    return COPIES_IN_TRAINING * sum(weights.nbytes for weights in scorer.parameters()) + batch


def new_scorer(model: str, graph: Graph, seed: int = 0, **changes: Any) -> Scorer[Any]:
    """An untrained model of this graph."""
    settings = settings_for(model, graph, changes)
    torch.manual_seed(seed)
    return SCORERS[model][0](graph.entity_count, graph.relation_count, settings)
