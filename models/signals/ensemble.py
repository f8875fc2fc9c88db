"""The scores of the other embeddings that `--with` names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from kgstore.adjacency import inverse_edges
from kgstore.models.archive import Archive
from kgstore.models.embeddings.scoring import score_edges
from kgstore.models.gnn.nbfnet import NBFNET
from kgstore.models.signals.base import (
    PRIOR,
    Budget,
    Column,
    Context,
    FeatureTable,
    Signal,
    SignalConfig,
)
from kgstore.models.signals.trained import TrainedModel


class Ensemble(Signal[SignalConfig]):
    name, optional = "ensemble", True

    def __init__(self, context: Context[SignalConfig], members: Sequence[TrainedModel]) -> None:
        super().__init__(context)
        self.members = members
        names = [f"ensemble_{i}_{ends}" for i in range(len(members)) for ends in ("one", "both")]
        self.columns = tuple(Column(name, ranker_only=True) for name in names)

    @classmethod
    def fit(cls, context: Context[SignalConfig], budget: Budget) -> Self:
        models = enumerate(model for model in budget.job.training.ensemble if model != NBFNET)
        graph = context.schema.graph
        return cls(context, [TrainedModel.fit(m, {}, graph, _own(budget, i)) for i, m in models])

    def refit(self, context: Context[SignalConfig], budget: Budget) -> Self:
        members, graph = enumerate(self.members), context.schema.graph
        return type(self)(context, [member.refit(graph, _own(budget, i)) for i, member in members])

    def save(self) -> Archive:
        return Archive.of_parts({str(i): member.save() for i, member in enumerate(self.members)})

    @classmethod
    def load(cls, context: Context[SignalConfig], saved: Archive) -> Self:
        graph, parts = context.schema.graph, saved.parts().values()
        return cls(context, [TrainedModel.load(part, graph, context.device) for part in parts])

    def features(self, table: FeatureTable) -> np.ndarray:
        """Each member's score from one end and from both, less that of the query's first answer."""
        by_prior = np.lexsort((-table.columns[PRIOR.name], table.rows))
        first, columns = by_prior[np.searchsorted(table.rows, table.rows)], []
        for member in self.members:
            forward = score_edges(member.scorer, table.edges)
            both = forward + score_edges(member.scorer, inverse_edges(table.edges))
            columns += [forward - forward[first], both - both[first]]
        return np.column_stack(columns)


def _own(budget: Budget, member: int) -> Budget:
    return replace(budget, name=f"{budget.name}-ensemble-{member}")
