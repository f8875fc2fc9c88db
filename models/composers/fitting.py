"""The default composer: learn a path's embedding from its content set, with entities frozen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from kgstore.graph import Graph
from kgstore.models.composers.propagation import PathGraph
from kgstore.models.embeddings.base import EmbeddingModel
from kgstore.models.training.trainer import Trainer

FIT = "fit"

WALKS_PER_PATH = 30_000
WALKS = 150_000  # for all paths together
BATCHES_PER_PATH = 120
BATCHES = 700
EPOCHS, MIN_BATCHES = 5, 40


def fit_relations(
    scorer: EmbeddingModel[Any], graph: Graph, paths: Sequence[tuple[int, ...]], seed: int = 0
) -> EmbeddingModel[Any]:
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


def _sample_content(graph: Graph, paths: Sequence[tuple[int, ...]], seed: int) -> Graph:
    """A graph whose relation i holds pairs from the content set of `paths[i]`."""
    random = np.random.default_rng(seed)
    triples = [np.empty((0, 3), np.int64)]
    for relation, path in enumerate(paths):
        pairs = PathGraph(graph, path).sample(min(WALKS_PER_PATH, WALKS // len(paths)), random)
        triples.append(np.insert(pairs, 1, relation, axis=1))
    return Graph(graph.entities, [*map(str, range(len(paths)))], np.concatenate(triples))
