"""Blocks of facts and of their paths, corrupted at either end, perhaps within their types."""

from math import ceil

import numpy as np

from kgstore.adjacency import NO_STEP, Bools, Doubles, Floats, Ints
from kgstore.cardinality import answers_per_query
from kgstore.engine.reliability import PathRows, path_keys
from kgstore.graph import Graph
from kgstore.models.embeddings.blocks import Arrays, BlockSampler
from kgstore.models.embeddings.translation.settings import TranslationSettings

PATH_BLOCK_SHARE = 0.5  # blocks of paths in a batch, for each block of steps


class PathDraws:
    """Draws paths, and then their edges, in proportion to the weights of eq. 8."""

    def __init__(self, rows: PathRows, step_count: int) -> None:
        keys = path_keys(rows.paths, step_count)
        order = np.argsort(keys, kind="stable")
        self._edges, self._paths = rows.edges[order], rows.paths[order]
        self._cumulative = rows.weight[order].cumsum()
        self._starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        self._bounds = np.append(0, self._cumulative)[np.append(self._starts, len(keys))]
        self.total = float(self._bounds[-1])

    def draw(self, random: np.random.Generator, count: int, size: int) -> tuple[Ints, Ints]:
        """Paths (count, 2), and edges of each (count, size, 3)."""
        chosen = np.searchsorted(self._bounds, self.total * random.random(count), "right") - 1
        low, high = self._bounds[chosen, None], self._bounds[chosen + 1, None]
        marks = low + (high - low) * (np.arange(size) + random.random((count, 1))) / size
        places = np.searchsorted(self._cumulative, marks)
        return self._paths[self._starts[chosen]], self._edges[places]


class PathSampler(BlockSampler):
    """Blocks of steps, beside a sample of their paths. A batch of G blocks, b edges each, has:

    steps (G₁,) and paths (G₂, 2), one for each block, with the blocks of steps first;
    anchors and answers (G, b): the end of an edge that is kept, and the end that is corrupted;
    signs (G, b or 1): 1 where the anchor is the head, and -1 where it is the tail;
    weights (G, b), 0 for padding; path_steps (G₂, b), the relation of each path's edge;
    negatives (G, b·k) and false (G, b, k) for the margin loss, or else as `laid_out` has them.
    """

    def __init__(
        self, graph: Graph, settings: TranslationSettings, seed: int, paths: PathRows | None = None
    ) -> None:
        super().__init__(graph, settings.batch_size, settings.negatives, seed)
        self.settings = settings
        self.paths = PathDraws(paths, graph.step_count) if paths and len(paths.rows) else None
        if settings.type_constraints:
            self.outside_weights = _unseen_chances(graph)
        fan_out = answers_per_query(graph)
        fan_in = fan_out[np.arange(graph.step_count) ^ 1]
        self.head_chances = fan_out / (fan_out + (fan_in if settings.bernoulli else fan_out))

    def arrays(self, edges: Ints, weights: Floats, random: np.random.Generator) -> Arrays:
        steps, paths = edges[:, 0, 1], np.empty((0, 2), np.int64)
        if self.paths:
            paths, more = self.paths.draw(random, ceil(PATH_BLOCK_SHARE * self.count), self.size)
            due = self.settings.path_weight * self.paths.total / self.batches_per_epoch
            each = np.full(more.shape[:2], due / (len(paths) * self.size), np.float32)
            edges, weights = np.concatenate([edges, more]), np.concatenate([weights, each])

        heads, relations, tails = np.moveaxis(edges, 2, 0)
        chances = self.head_chances[relations]
        if self.settings.loss == "softmax":
            chances = chances.mean(1, keepdims=True)  # a block shares negatives, so also an end
        at_head = random.random(chances.shape) < chances
        # A path's domain is that of its first step, and its range that of its last.
        firsts = np.append(steps, paths[:, 0])
        lasts = np.append(steps, np.where(paths[:, 1] == NO_STEP, paths[:, 0], paths[:, 1]))
        types = np.where(at_head, firsts[:, None] ^ 1, lasts[:, None])
        answers = np.where(at_head, heads, tails)
        if self.settings.loss == "margin":
            negatives = self._own_negatives(random, edges, at_head, types)
        else:
            negatives = self.negatives(random, answers, types[:, 0])
        return negatives | {
            "steps": steps,
            "paths": paths,
            "path_steps": relations[len(steps) :],
            "anchors": np.where(at_head, tails, heads),
            "answers": answers,
            "signs": np.where(at_head, -1, 1).astype(np.float32),
            "weights": weights,
        }

    def _own_negatives(
        self, random: np.random.Generator, edges: Ints, at_head: Bools, types: Ints
    ) -> Arrays:
        shape = (*at_head.shape, self.settings.negatives)
        if self.settings.type_constraints:
            drawn = self.ranges.draw(random, np.broadcast_to(types[..., None], shape))
        else:
            drawn = random.integers(self.graph.entity_count, size=shape)
        heads, steps, tails = np.moveaxis(edges, 2, 0)[..., None]
        kept, first = np.where(at_head[..., None], tails, heads), at_head[..., None] != steps % 2
        corrupted = np.broadcast_arrays(
            np.where(first, drawn, kept), steps // 2, np.where(first, kept, drawn)
        )
        false = ~self.graph.contains(np.stack(corrupted, -1)).reshape(shape)
        return {"negatives": drawn.reshape(len(edges), -1), "false": false}


def _unseen_chances(graph: Graph) -> Doubles:
    """For each step, the Good-Turing chance that a new fact ends outside its range so far."""
    edges = graph.adjacency
    sizes, steps = np.diff(edges.slot_edges), edges.slot_step ^ 1
    once, total = (np.bincount(steps, x, graph.step_count) for x in (sizes == 1, sizes))
    return (once + 1) / (total + 1)
