"""A scorer as a signal holds it: trained, trained further, saved and loaded."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch

from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.embeddings.base import EmbeddingModel, Scorer
from kgstore.models.embeddings.inductive import with_new_entities
from kgstore.models.scorers import SCORERS
from kgstore.models.signals.base import Budget
from kgstore.models.training.checkpoints import History
from kgstore.models.training.trainer import Schedule, Trainer
from kgstore.progress import stage


@dataclass(frozen=True)
class TrainedModel:
    model: str
    scorer: Scorer[Any]
    changes: Mapping[str, Any] = field(default_factory=dict)  # to its defaults, tuned ones included
    history: History = field(default_factory=History)  # of its last run with facts held out
    trainer: Trainer | None = None  # for as long as it may be trained further

    @classmethod
    def fit(
        cls, model: str, changes: Mapping[str, Any], graph: Graph, budget: Budget
    ) -> "TrainedModel":
        trainer = budget.job.trainer(model, graph, changes)
        history = _train(trainer, graph, budget)
        return cls(model, trainer.scorer, changes, history, None if budget.last else trainer)

    def refit(self, graph: Graph, budget: Budget) -> "TrainedModel":
        """Start again if other facts are held out, and carry on if they have all been put back."""
        if budget.valid is not None or self.trainer is None:
            return self.fit(self.model, self.changes, graph, budget)
        _train(self.trainer, graph, budget, budget.further * self.history.epochs)
        return replace(self, trainer=None)

    def save(self) -> Archive:
        settings = asdict(self.scorer.settings)
        return Archive({"model": self.model, "settings": settings}, self.scorer.state_dict())

    @classmethod
    def load(cls, saved: Archive, graph: Graph, device: torch.device) -> "TrainedModel":
        kind, defaults = SCORERS[model := saved.document["model"]]
        settings = replace(defaults, **saved.document["settings"])
        scorer = kind(len(saved.tensors.get("entities", ())), graph.relation_count, settings)
        scorer.load_state_dict(saved.tensors)
        scorer.to(device).requires_grad_(False)
        if isinstance(scorer, EmbeddingModel):
            scorer = with_new_entities(scorer, graph)
        scorer.observe(graph)
        return cls(model, scorer)


def _train(trainer: Trainer, graph: Graph, budget: Budget, epochs: float | None = None) -> History:
    schedule = Schedule(epochs, budget.seconds, checkpoint=budget.job.checkpoint(budget.name))
    with stage("training", budget.job.seconds):
        return trainer.fit(graph, budget.valid, schedule)
