"""What a user may choose about training, and one job with those choices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.models.devices import choose_device
from kgstore.models.scorers import SCORERS, new_scorer
from kgstore.models.training.distributed import ProcessGroup
from kgstore.models.training.trainer import Trainer

FUSED = "fused"


@dataclass(frozen=True)
class Training:
    model: str = FUSED
    seed: int = 0
    device: str = "auto"
    time_limit: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # changes to the embedding's own
    ensemble: tuple[str, ...] = ()  # other models, whose scores join the ranker if they help
    missing: float | None = None  # the share of the true facts that the graph lacks, if known
    properties: bool = True  # whether the nodes' names and properties are read
    text_model: str | None = None  # a sentence encoder, by name or folder

    @property
    def fused(self) -> bool:
        return self.model == FUSED

    @property
    def embedding(self) -> str:
        return "complex" if self.fused else self.model

    def check(self) -> None:
        """Find the mistakes that need no graph."""
        choose_device(self.device)
        if self.model not in (models := (FUSED, *SCORERS)):
            raise UnknownNameError("model", self.model, models)
        if self.text_model is not None and not self.properties:
            raise KgstoreError(
                "--text-model reads properties, so it cannot go with --no-properties."
            )
        if self.ensemble and not self.fused:
            raise KgstoreError(f"Only the {FUSED} model takes other models. Leave out --with.")


@dataclass(frozen=True)
class TrainingJob:
    """A training under way: the user's choices, and what all of its stages share."""

    training: Training
    checkpoints: Path | None = None
    group: ProcessGroup | None = None
    seconds: dict[str, float] = field(default_factory=dict)  # by stage, as each ends

    def trainer(self, model: str, graph: Graph, settings: Mapping[str, Any]) -> Trainer:
        """One for a new embedding."""
        scorer = new_scorer(model, graph, seed := self.training.seed, **settings)
        return Trainer(scorer, seed=seed, device=self.training.device, group=self.group)

    def checkpoint(self, name: str) -> Path | None:
        return self.checkpoints and self.checkpoints / f"{name}.safetensors"
