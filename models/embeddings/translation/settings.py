"""What can be set on a translation model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.embeddings.base import ScorerSettings

_CHOICES = {
    "projection": ("none", "acom", "mcom"),
    "start": ("random", "transe", "initial"),
    "loss": ("softmax", "margin"),
    "optimizer": ("adagrad", "sgd"),
    "norm": (1, 2),
}
_POSITIVE = ("norm_limit", "projection_rate", "later_rate", "shortlist")
_NOT_NEGATIVE = ("relation_dimension", "margin", "path_margin", "path_weight", "bonus")


@dataclass(frozen=True)
class TranslationSettings(ScorerSettings):
    """The symbols are those of Lin et al. (2017)."""

    dimension: int = 100  # n
    batch_size: int = 2048  # B
    negatives: int = 128  # a block's under the softmax loss; each triple's under the margin loss
    learning_rate: float = 0.25  # α

    relation_dimension: int = 0  # m; 0 makes it n
    projection: str = "none"  # or else each step has a matrix, and this is how a path joins them
    norm: int = 2  # 1 sums absolute differences, and 2 sums their squares
    norm_limit: float = 3.0  # on entities, relations and projected entities
    start: str = "random"  # or the model that is trained first

    loss: str = "softmax"
    margin: float = 2.0  # γ₁
    optimizer: str = "adagrad"
    projection_rate: float = 0.1  # the matrices' share of the learning rate
    later_rate: float = 0.25  # the share of every rate that is used after a `start`
    bernoulli: bool = False  # corrupt the "one" end of a relation more often than the "many" end
    type_constraints: bool = False  # draw negatives from the domain or range

    path_weight: float = 0.0  # λ
    path_margin: float = 5.0  # γ₂
    threshold: float = 0.05  # η
    bonus: float = 30.0  # when ranking, a path adds (bonus - its distance) × its weight × λ
    shortlist: int = 500  # the best so many answers get that, and the head's neighbours

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            listed = ", ".join(map(str, choices))
            self._require(name, getattr(self, name) in choices, f"one of {listed}")
        for name in _POSITIVE:
            self._require(name, 0 < getattr(self, name) < np.inf, "above 0")
        for name in _NOT_NEGATIVE:
            self._require(name, 0 <= getattr(self, name) < np.inf, "0 or more")
        self._require("threshold", 0 <= self.threshold < 1, "at least 0 and below 1")

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise KgstoreError(f"The setting {name} must be {wanted}, not {getattr(self, name)!r}.")

    def scaled_to(self, graph: Graph) -> Self:
        edges = 2 * max(len(graph.triples), 1)
        # A sparse graph needs short vectors, which blur its few facts. Classifying, which is what
        # type constraints are for, can bear shorter ones than ranking.
        wanted = 0.6 * np.sqrt(len(graph.triples) / max(graph.entity_count, 1))
        limit = round(float(np.clip(wanted, 1 if self.type_constraints else 2, 4)), 1)
        return replace(
            self,
            norm_limit=limit,
            bonus=round(3 * limit**2, 1),
            batch_size=int(np.clip(edges // 16, 32, self.batch_size)),
            epochs=float(np.clip(3e7 / edges, 3, 40)),
        )


@dataclass(frozen=True)
class PaperSettings(TranslationSettings):
    """What the paper's four configurations share. They are the same on every graph."""

    negatives: int = 1
    learning_rate: float = 0.0001
    epochs: float = 500.0
    projection: str = "acom"
    norm: int = 1
    norm_limit: float = 1.0
    start: str = "initial"
    loss: str = "margin"
    optimizer: str = "sgd"
    projection_rate: float = 1.0
    later_rate: float = 1.0
    bernoulli: bool = True
    type_constraints: bool = True
    bonus: float = 10.0

    def scaled_to(self, graph: Graph) -> Self:
        return self
