"""The default composer: learn a path's embedding from its content set, with entities frozen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.graph import Graph
from kgstore.models.composers.propagation import PathGraph
from kgstore.models.embeddings.base import Scorer
from kgstore.models.training.trainer import Trainer

FIT = "fit"
JOINED_BONUS = 30.0  # to a log chance: enough to put first the answers that the path reaches

WALKS_PER_PATH = 30_000
WALKS = 150_000  # for all paths together
BATCHES_PER_PATH = 120
BATCHES = 700
EPOCHS, MIN_BATCHES = 5, 40


def fit_relations(
    scorer: Scorer[Any], graph: Graph, paths: Sequence[tuple[int, ...]], seed: int = 0
) -> Scorer[Any]:
    """A model of the same entities whose relation i, steps 2i and 2i + 1, stands for `paths[i]`.

    The model's own loss is applied to a sample of each content set, so the work is bounded
    however many paths there are, and however many pairs they join.
    """
    torch.manual_seed(seed)
    fitted = scorer.with_new_relations(len(paths))
    sample = _sample_content(graph, paths, seed)
    if not len(sample.triples):
        return fitted
    # A model may clip the entity rows that it touches, and these belong to `scorer`.
    shared, fitted.entities.data = fitted.entities.data, fitted.entities.data.clone()
    fitted.observe(sample)
    sampler, trainer = fitted.sampler(sample, seed), Trainer(fitted, device=fitted.device.type)
    wanted = max(EPOCHS * sampler.batches_per_epoch, MIN_BATCHES)
    total = min(wanted, BATCHES, BATCHES_PER_PATH * len(paths))
    for index in range(total):
        trainer.step(sampler, index, fitted.rate_factor(index / total))
    fitted.entities.data = shared
    return fitted


def with_path_evidence(
    scores: Tensor, heads: Tensor, steps: Tensor, directions: Sequence[PathGraph]
) -> Tensor:
    """A fitted relation's log chances, raised wherever the path leads.

    `directions` holds the path for the step 0, and its mirror for the step 1. (B, E) -> (B, E).
    """
    scores = scores.log_softmax(1)
    for step, along in enumerate(directions):
        for rows in (steps == step).nonzero()[:, 0].split(along.chunk_size):
            if len(rows):
                joined = along.walk_probability(heads[rows].cpu().numpy()) > 0
                bonus = JOINED_BONUS * joined.to(scores)
                scores[rows[:, None], torch.from_numpy(along.tails)] += bonus
    return scores


def _sample_content(graph: Graph, paths: Sequence[tuple[int, ...]], seed: int) -> Graph:
    """A graph whose relation i holds pairs from the content set of `paths[i]`."""
    random = np.random.default_rng(seed)
    triples = [np.empty((0, 3), np.int64)]
    for relation, path in enumerate(paths):
        pairs = PathGraph(graph, path).sample(min(WALKS_PER_PATH, WALKS // len(paths)), random)
        triples.append(np.insert(pairs, 1, relation, axis=1))
    return Graph(graph.entities, [*map(str, range(len(paths)))], np.concatenate(triples))
