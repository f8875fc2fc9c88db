"""Batches made of blocks: edges that share a step or a path, and so share one matrix."""

from math import ceil

import numpy as np
import torch

from kgstore.adjacency import Bools, Floats, Ints, both_ways
from kgstore.engine.paths import NO_STEP
from kgstore.engine.reliability import PathRows, path_keys
from kgstore.graph import Graph
from kgstore.models.categories import Ranges, answers_per_query
from kgstore.models.sampling import Batch, SharedNegatives
from kgstore.models.scorers.translation.settings import TranslationSettings

MAX_BLOCK = 128
PATH_BLOCK_SHARE = 0.5  # blocks of paths in a batch, for each block of steps

Arrays = dict[str, np.ndarray]


def blocks_of(keys: Ints, size: int) -> tuple[Ints, Bools]:
    """Deal positions into blocks that share a key, and say which places are not padding.

    (N,) -> (G, size), (G, size). Padding repeats the last position of its block.
    """
    order = np.argsort(keys, kind="stable")
    edges = np.append(np.flatnonzero(np.diff(keys[order], prepend=-1)), len(keys))
    counts = -(-np.diff(edges) // size)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    places = (np.repeat(edges[:-1], counts) + size * within)[:, None] + np.arange(size)
    stops = np.repeat(edges[1:], counts)[:, None]
    return order[np.minimum(places, stops - 1)], places < stops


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


class BlockSampler:
    """An epoch holds each fact and each inverse once, beside a sample of their paths.

    A batch of G blocks, b edges each, has:
      steps (G₁,) and paths (G₂, 2), one for each block, with the blocks of steps first;
      anchors and answers (G, b): the end of an edge that is kept, and the end that is corrupted;
      signs (G, b or 1): 1 where the anchor is the head, and -1 where it is the tail;
      weights (G, b), 0 for padding; path_steps (G₂, b), the relation of each path's edge;
      negatives: (G, b·k) for the margin loss, with false (G, b, k), and (G or 1, N) for the
      softmax, with its correction and columns.
    """

    def __init__(
        self, graph: Graph, settings: TranslationSettings, seed: int, paths: PathRows | None = None
    ) -> None:
        self.graph, self.settings, self.seed = graph, settings, seed
        self.edges = both_ways(graph.triples)
        counts = np.bincount(self.edges[:, 1])
        # Half of a block is padding for each step, which this holds to a quarter of the edges.
        roomy = len(self.edges) // (2 * np.count_nonzero(counts))
        self.size = int(np.clip(min(roomy, settings.batch_size // 8), 1, MAX_BLOCK))
        blocks = int(np.ceil(counts / self.size).sum())
        self.count = min(round(settings.batch_size / self.size), blocks)
        self.batches_per_epoch = ceil(blocks / self.count)
        self.paths = PathDraws(paths, graph.step_count) if paths and len(paths.rows) else None
        self.ranges = Ranges(graph)
        self.shared = SharedNegatives(np.sqrt(graph.degrees + 1), max(settings.negatives - 1, 1))
        fan_out = answers_per_query(graph)
        fan_in = fan_out[np.arange(graph.step_count) ^ 1]
        self.head_chances = fan_out / (fan_out + (fan_in if settings.bernoulli else fan_out))
        self._epoch = -1

    def batch(self, index: int) -> Batch:
        arrays = self.arrays(index, np.random.default_rng([self.seed, 1, index]))
        return {name: torch.from_numpy(np.ascontiguousarray(x)) for name, x in arrays.items()}

    def arrays(self, index: int, random: np.random.Generator) -> Arrays:
        edges, weights = self._step_blocks(index)
        steps, paths = edges[:, 0, 1], np.empty((0, 2), np.int64)
        if self.paths:
            paths, more = self.paths.draw(random, ceil(PATH_BLOCK_SHARE * self.count), self.size)
            due = self.settings.path_weight * self.paths.total / self.batches_per_epoch
            each = np.full(more.shape[:2], due / (len(paths) * self.size), np.float32)
            edges, weights = np.concatenate([edges, more]), np.concatenate([weights, each])

        heads, relations, tails = np.moveaxis(edges, 2, 0)
        chances = self.head_chances[relations]
        if self.settings.type_constraints and self.settings.loss == "softmax":
            chances = chances.mean(1, keepdims=True)  # a block shares negatives, so also an end
        at_head = random.random(chances.shape) < chances
        # A path's domain is that of its first step, and its range that of its last.
        firsts = np.append(steps, paths[:, 0])
        lasts = np.append(steps, np.where(paths[:, 1] == NO_STEP, paths[:, 0], paths[:, 1]))
        types = np.where(at_head, firsts[:, None] ^ 1, lasts[:, None])
        answers = np.where(at_head, heads, tails)
        if self.settings.loss == "margin":
            negatives = self._own_negatives(random, edges, at_head, types)
        elif self.settings.type_constraints:
            negatives = self._typed_negatives(random, answers, types[:, 0])
        else:
            negatives = shared_negatives(self.shared, random, answers)
        return negatives | {
            "steps": steps,
            "paths": paths,
            "path_steps": relations[len(steps) :],
            "anchors": np.where(at_head, tails, heads),
            "answers": answers,
            "signs": np.where(at_head, -1, 1).astype(np.float32),
            "weights": weights,
        }

    def _step_blocks(self, index: int) -> tuple[Ints, Floats]:
        epoch, place = divmod(index, self.batches_per_epoch)
        if epoch != self._epoch:
            random = np.random.default_rng([self.seed, 0, epoch])
            order = random.permutation(len(self.edges))
            places, real = blocks_of(self.edges[order, 1], self.size)
            dealt = np.resize(random.permutation(len(places)), self.batches_per_epoch * self.count)
            self._ids, self._real = order[places[dealt]], real[dealt]
            self._real[len(places) :] = False
            self._epoch = epoch
        rows = slice(place * self.count, (place + 1) * self.count)
        return self.edges[self._ids[rows]], self._real[rows].astype(np.float32)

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

    def _typed_negatives(self, random: np.random.Generator, answers: Ints, types: Ints) -> Arrays:
        """A run of each block's shuffled range, laid out as `SharedNegatives.draw` does."""
        sizes = self.ranges.sizes[types, None]
        count = min(self.shared.count, sizes.max())
        places = (random.integers(sizes) + np.arange(count + 1)) % sizes
        drawn = self.ranges.entities[self.ranges.starts[types, None] + places]
        distinct = np.minimum(sizes, count)
        correction = np.where(np.arange(count + 1) < distinct, np.log(sizes / distinct), -np.inf)
        matches = answers[..., None] == drawn[:, None]
        matches[..., count] = True
        return {
            "negatives": drawn,
            "correction": correction.astype(np.float32),
            "columns": matches.argmax(-1),
        }


def shared_negatives(source: SharedNegatives, random: np.random.Generator, answers: Ints) -> Arrays:
    drawn, correction, columns = (x.numpy() for x in source.draw(random, answers.ravel()))
    return {
        "negatives": drawn[None],
        "correction": correction[None],
        "columns": columns.reshape(answers.shape),
    }
