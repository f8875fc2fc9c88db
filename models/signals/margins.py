"""How an edge's score compares with those of its two queries' known answers."""

from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Floats, Ints, find_slots, inverse_edges
from kgstore.models.embeddings.scoring import score_edges
from kgstore.models.signals.base import Column, Context, FeatureTable, Signal, SignalConfig
from kgstore.models.signals.embedding import Embedding


@dataclass(frozen=True)
class MarginsConfig(SignalConfig):
    known_answers: int = 4  # scored for a query, evenly spaced, so that a hub costs no more


class Margins(Signal[MarginsConfig]):
    name, defaults, needs = "margins", MarginsConfig(), (Embedding,)
    columns = (
        Column("score_margin", increasing=True),
        Column("reverse_score", ranker_only=True),
        Column("reverse_margin", ranker_only=True),
    )
    suits = Embedding.suits

    def __init__(self, context: Context[MarginsConfig]) -> None:
        super().__init__(context)
        self._scorer = context.need(Embedding).scorer
        # Filled in as slots are asked about. The extra last place answers for the slot -1.
        self._means = np.full(len(self.graph.adjacency.slot_step) + 1, np.nan, np.float32)

    def features(self, table: FeatureTable) -> np.ndarray:
        reverse = inverse_edges(table.edges)
        scores, margin = score_edges(self._scorer, reverse), table.columns["score"]
        return np.column_stack(
            [margin - self._known_mean(table.edges), scores, scores - self._known_mean(reverse)]
        )

    def _known_mean(self, edges: Ints) -> Floats:
        """The mean score of a few known answers to each edge's query. NaN where it has none."""
        graph, steps = self.graph.adjacency, self.graph.step_count
        keys, back = np.unique(edges[:, 0] * steps + edges[:, 1], return_inverse=True)
        slots = find_slots(graph, *np.divmod(keys, steps))
        if len(new := slots[(slots >= 0) & np.isnan(self._means[slots])]):
            first, last = graph.slot_edges[new], graph.slot_edges[new + 1]
            counts = np.minimum(last - first, self.config.known_answers)
            rows = np.repeat(np.arange(len(new)), counts)
            places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
            tails = graph.targets[first[rows] + places * ((last - first) // counts)[rows]]
            known = [graph.slot_source[new[rows]], graph.slot_step[new[rows]], tails]
            scores = score_edges(self._scorer, np.column_stack(known).astype(np.int64))
            self._means[new] = np.bincount(rows, scores) / counts
        return self._means[slots][back]
