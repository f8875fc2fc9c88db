"""Training batches for the path network, which may never see the fact that it is asked for."""

from math import ceil

import numpy as np
import torch

from kgstore.adjacency import Ints, as_triples, both_ways
from kgstore.graph import Graph
from kgstore.models.embeddings.sampling import Batch
from kgstore.models.gnn.subgraphs import Subgraphs, SubgraphSampler, SubgraphSettings, node_keys

FOLDS = 20  # hiding more at once would teach it a thinner graph than the one that it will read


def as_batch(queries: Ints, subgraphs: Subgraphs) -> Batch:
    """Edges of one query and one step are of one kind, and share a vector."""
    rows, steps = subgraphs.rows[subgraphs.edges[:, 0]], subgraphs.edges[:, 1]
    _, first, kinds = np.unique(node_keys(rows, steps), return_index=True, return_inverse=True)
    arrays = subgraphs._asdict() | {"steps": queries[:, 1], "kinds": kinds}
    arrays |= {"kind_rows": rows[first], "kind_steps": steps[first]}
    return {name: torch.tensor(values) for name, values in arrays.items()}


class FoldSampler:
    """An epoch hides each fold of the facts in turn, and asks for them from both ends."""

    def __init__(self, graph: Graph, settings: SubgraphSettings, size: int, seed: int) -> None:
        self._graph, self._settings, self._seed = graph, settings, seed
        asked = ceil(2 * len(graph.triples) / FOLDS)
        self._size = min(size, asked)
        self._batches_per_fold = ceil(asked / self._size)
        self.batches_per_epoch = FOLDS * self._batches_per_fold
        self._current: tuple[int, Ints, SubgraphSampler] | None = None

    def batch(self, index: int) -> Batch:
        turn, place = divmod(index, self._batches_per_fold)
        if self._current is None or self._current[0] != turn:
            self._current = turn, *self._hide(turn)
        edges, sampler = self._current[1][place], self._current[2]
        subgraphs = sampler.sample(edges[:, :2])
        nodes = np.column_stack([edges[subgraphs.rows, :2], subgraphs.entities])
        answers = subgraphs.find(np.arange(len(edges)), edges[:, 2])
        others = self._graph.contains(as_triples(nodes))
        others[answers[answers >= 0]] = False
        labels = {"answers": torch.from_numpy(answers), "other_answers": torch.from_numpy(others)}
        return as_batch(edges, subgraphs) | labels

    def _hide(self, turn: int) -> tuple[Ints, SubgraphSampler]:
        """A fold's batches of (head, step, tail) rows, and the graph without it."""
        graph, (epoch, fold) = self._graph, divmod(turn, FOLDS)
        random, pairs = np.random.default_rng([self._seed, epoch]), graph.pairs
        count = len(pairs)
        # Half the pairs lose all their facts at once, or it would only learn to copy a twin.
        together = (random.random(count) < 0.5)[pairs] | graph.is_undirected[graph.triples[:, 1]]
        places = np.where(together, random.permutation(count)[pairs], random.permutation(count))
        order = np.argsort(places, kind="stable")
        hidden = graph.triples[order[count * fold // FOLDS : count * (fold + 1) // FOLDS + 1]]
        shape = self._batches_per_fold, self._size, 3
        visible = graph.without(graph.mirrored(hidden))
        edges = np.resize(random.permutation(both_ways(hidden)), shape)
        return edges, SubgraphSampler(visible, self._settings)
