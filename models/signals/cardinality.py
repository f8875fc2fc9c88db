"""How many answers each end has and may have, and whether it is the right kind of entity."""

import numpy as np

from kgstore.adjacency import inverse_edges
from kgstore.models.signals.base import Column, FeatureTable, Role, Signal, SignalConfig
from kgstore.models.signals.schema import QueryFeatures, RelationFeatures, StepFeatures

_ROLES: dict[str, Role] = {"missing": "missing", "wrong_kind": "against", "too_many": "against"}


class Cardinality(Signal[SignalConfig]):
    name = "cardinality"
    columns = (
        *(Column(name, role=_ROLES.get(name)) for name in QueryFeatures._fields),
        *(Column(f"reverse_{name}", ranker_only=True) for name in QueryFeatures._fields),
        *map(Column, StepFeatures._fields + RelationFeatures._fields),
        *(Column(f"reverse_{name}", ranker_only=True) for name in StepFeatures._fields),
    )

    def features(self, table: FeatureTable) -> np.ndarray:
        schema, steps = self.context.schema, table.edges[:, 1]
        return np.column_stack(
            [
                *schema.describe(table.edges[:, :2]),
                *schema.describe(inverse_edges(table.edges)[:, :2]),
                *(column[steps] for column in schema.steps),
                *(column[steps // 2] for column in schema.relations),
                *(column[steps ^ 1] for column in schema.steps),
            ]
        )
