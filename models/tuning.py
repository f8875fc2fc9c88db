"""Choosing, on validation facts, the settings for which no one value suits every graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgstore.adjacency import Ints
from kgstore.graph import Graph
from kgstore.models.scorers import new_scorer, settings_for
from kgstore.models.trainer import Schedule, Trainer

PILOT_EDGES = 1_200_000
MIN_EPOCHS, MAX_EPOCHS = 2, 12  # a shorter pilot says nothing about overfitting
MIN_VALID = 200
MIN_GAIN = 0.005  # in MRR, below which the default stands


def tuned(
    model: str,
    graph: Graph,
    valid: Ints,
    changes: Mapping[str, Any],
    *,
    seed: int,
    device: str,
    checkpoints: Path | None,
) -> dict[str, Any]:
    """`changes`, plus the model's first alternative whose short pilot beats the default's."""
    settings = settings_for(model, graph, changes)
    options = [option for option in settings.alternatives() if option.keys().isdisjoint(changes)]
    epochs = min(PILOT_EDGES / (2 * len(graph.triples)), settings.epochs, MAX_EPOCHS)
    if not options or epochs < MIN_EPOCHS or len(valid) < MIN_VALID:
        return dict(changes)

    def pilot(number: int, option: Mapping[str, Any]) -> float:
        trainer = Trainer(
            new_scorer(model, graph, seed, **changes, **option), seed=seed, device=device
        )
        file = checkpoints and checkpoints / f"pilot-{number}.safetensors"
        return trainer.fit(graph, valid, Schedule(epochs, checks=1, checkpoint=file)).best_mrr or 0

    to_beat = pilot(0, {}) + MIN_GAIN
    better = (option for number, option in enumerate(options, 1) if pilot(number, option) > to_beat)
    return {**changes, **next(better, {})}
