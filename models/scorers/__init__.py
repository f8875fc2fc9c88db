"""The embedding models, by the name that `--model` takes."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import torch

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.limits import require_memory
from kgstore.models.scorers.base import Scorer, ScorerSettings
from kgstore.models.scorers.complex import ComplEx, ComplExSettings
from kgstore.models.scorers.relwalk import RelWalk, RelWalkSettings
from kgstore.models.scorers.translation import TRANSLATIONS

SCORERS: dict[str, tuple[type[Scorer[Any]], ScorerSettings]] = {
    "complex": (ComplEx, ComplExSettings()),
    "relwalk": (RelWalk, RelWalkSettings()),
    **TRANSLATIONS,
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


def new_scorer(model: str, graph: Graph, seed: int = 0, **changes: Any) -> Scorer[Any]:
    """An untrained model of this graph, unless training it could not fit in memory."""
    settings = settings_for(model, graph, changes)
    arguments = (graph.entity_count, graph.relation_count, settings)
    with torch.device("meta"):
        size = sum(weights.nbytes for weights in SCORERS[model][0](*arguments).parameters())
    batch = 8 * min(settings.batch_size, 2 * len(graph.triples)) * settings.negatives
    needed = COPIES_IN_TRAINING * size + batch + 400 * len(graph.triples)
    require_memory(f"Training {model}", needed, "Use a smaller --dimension.")
    torch.manual_seed(seed)
    return SCORERS[model][0](*arguments)
