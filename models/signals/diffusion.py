"""How near an edge's ends are by paths of any length and any relations."""

from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Floats, Ints, places_in_groups
from kgstore.engine.nearness import NEARNESS, Reach, describe_nearness
from kgstore.models.embeddings.scoring import thread_chunks
from kgstore.models.gnn.diffusion import SOURCES_AT_ONCE, DiffusionSettings, links_of
from kgstore.models.signals.base import (
    Column,
    Context,
    FeatureTable,
    Prepared,
    Proposing,
    Search,
    Signal,
    SignalConfig,
    best_conclusions,
    new_answers,
)
from kgstore.threads import map_chunks


@dataclass(frozen=True)
class DiffusionConfig(SignalConfig, DiffusionSettings):
    shortlist: int = 32
    share: float = 0.05
    concluded: int = 4  # answers to each query that may enter the whole graph's list
    warmed: int = 50_000  # entities that a server prepares as it starts, which takes seconds


class Diffusion(Signal[DiffusionConfig]):
    """An entity's diffusion is computed when it is first needed, and then kept."""

    name, defaults = "diffusion", DiffusionConfig()
    columns = tuple(
        Column(f"diffusion_{name}", increasing=True, ranker_only=name.startswith("reverse"))
        for name in NEARNESS
    )

    def __init__(self, context: Context[DiffusionConfig]) -> None:
        super().__init__(context)
        shape = self.graph.entity_count, self.config.reached
        self._reach = Reach(
            np.zeros(shape[0], np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        )

    def prepare(self, queries: Ints, *, exact: bool) -> Prepared:
        return Proposing(self, lambda k: self.propose(queries, k)[:2])

    def warm(self) -> None:
        busiest = np.argsort(-self.graph.degrees)[: self.config.warmed]
        map_chunks(self._reach_of, np.array_split(busiest, len(busiest) // SOURCES_AT_ONCE + 1))

    def features(self, table: FeatureTable) -> Floats:
        reach, degrees = self._reach_of(table.edges[:, ::2]), links_of(self.graph).degrees
        return describe_nearness(self.graph.adjacency, reach, degrees, table.edges)

    def propose(self, queries: Ints, k: int) -> tuple[Ints, Ints, Floats]:
        """Each query's `k` new answers of the right kind with the most mass, and that mass."""
        heads = queries[:, 0]
        reach = self._reach_of(heads)
        entities, masses = reach.entities[heads], reach.masses[heads]
        rows, places = np.nonzero((masses > 0) & (entities != heads[:, None]))
        edges: Ints = np.column_stack([queries[rows], entities[rows, places]])
        masses = masses[rows, places]
        barred = np.zeros(len(edges), np.bool_)
        for step in np.unique(queries[:, 1]).tolist():
            own = edges[:, 1] == step
            barred[own] = self.context.schema.wrong_answers(step)[edges[own, 2]]
        order = new_answers(self.graph, rows, edges, masses)
        order = order[~barred[order]]
        best = order[places_in_groups(rows[order]) < k]
        return rows[best], edges[best, 2], masses[best]

    def conclusions(self, search: Search) -> Ints:
        chunks = thread_chunks(search.queries, self.config.reached, self.context.device)
        count = self.config.concluded
        return best_conclusions(self.graph, search, chunks, lambda own: self.propose(own, count))

    def _reach_of(self, entities: Ints) -> Reach:
        """With these entities' rows filled in. Two threads may fill one, with the same values."""
        reach = self._reach
        if len(new := np.unique(entities[reach.counts[entities] == 0])):
            found = links_of(self.graph).diffuse(new, self.config)
            counts = np.diff(found.indptr)
            cells = new.repeat(counts), places_in_groups(new.repeat(counts))
            reach.entities[cells], reach.masses[cells] = found.indices, found.data
            reach.counts[new] = counts
        return reach
