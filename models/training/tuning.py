"""Choosing, on validation facts, the settings for which no one value suits every graph."""

from collections.abc import Mapping
from typing import Any

from kgstore.adjacency import Ints
from kgstore.graph import Graph
from kgstore.models.scorers import settings_for
from kgstore.models.training.options import TrainingJob
from kgstore.models.training.trainer import Schedule

PILOT_EDGES = 1_200_000
MIN_EPOCHS, MAX_EPOCHS = 2, 12  # a shorter pilot says nothing about overfitting
MIN_VALID = 200
MIN_GAIN = 0.005  # in MRR, below which the default stands


def tuned(graph: Graph, valid: Ints, job: TrainingJob) -> dict[str, Any]:
    """The user's settings, plus the first alternative whose short pilot beats the default's."""
    model, changes = job.training.embedding, job.training.settings
    settings = settings_for(model, graph, changes)
    options = [option for option in settings.alternatives() if option.keys().isdisjoint(changes)]
    epochs = min(PILOT_EDGES / (2 * len(graph.triples)), settings.epochs, MAX_EPOCHS)
    if not options or epochs < MIN_EPOCHS or len(valid) < MIN_VALID:
        return dict(changes)

    def pilot(number: int, option: Mapping[str, Any]) -> float:
        schedule = Schedule(epochs, checks=1, checkpoint=job.checkpoint(f"pilot-{number}"))
        trainer = job.trainer(model, graph, {**changes, **option})
        return trainer.fit(graph, valid, schedule).best_mrr or 0

    to_beat = pilot(0, {}) + MIN_GAIN
    better = (option for number, option in enumerate(options, 1) if pilot(number, option) > to_beat)
    return {**changes, **next(better, {})}
