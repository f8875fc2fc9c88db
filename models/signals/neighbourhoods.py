"""How close an edge's ends are, in the graph and in the embedding."""

import numpy as np

from kgstore.engine.neighbourhoods import PAIR_FEATURES, describe_pairs
from kgstore.models.signals.base import Column, FeatureTable, Signal, SignalConfig
from kgstore.models.signals.embedding import Embedding


class Neighbourhoods(Signal[SignalConfig]):
    name, needs = "neighbourhoods", (Embedding,)
    columns = (Column("loop"), Column("links", role="links"), *map(Column, PAIR_FEATURES[1:]))

    def features(self, table: FeatureTable) -> np.ndarray:
        edges, directions = table.edges, np.empty((self.graph.entity_count, 0), np.float32)
        if self.context.has(Embedding):
            directions = self.context.need(Embedding).directions
        pairs = np.empty((len(edges), len(PAIR_FEATURES)), np.float32)
        describe_pairs(self.graph.adjacency, directions, edges, pairs)
        return np.column_stack([edges[:, 0] == edges[:, 2], pairs])
