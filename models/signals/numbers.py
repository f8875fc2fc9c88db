"""How the numbers and dates at an edge's two ends differ, beside how they do in its relation."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Doubles, Floats, Ints
from kgstore.engine.sparse_rows import identity, matrix
from kgstore.models.archive import Archive
from kgstore.models.signals.base import Budget, Column, Context, Finding
from kgstore.models.signals.described import Described, DescribedConfig, Lists
from kgstore.models.signals.fields import Field, Fields


@dataclass(frozen=True)
class NumbersConfig(DescribedConfig):
    shortlist: int = 16
    share: float = 0.1
    fields: int = 64  # the fullest in the graph are read...
    per_end: int = 8  # ...and so many are tried at each end...
    relations: int = 100  # ...of the largest relations
    sampled: int = 2000  # facts of each
    bins: int = 8  # quantiles of the facts' differences, and as many of shuffled pairs'
    kept: int = 3  # pairs of properties for each relation
    nearby: int = 32  # answers on each side of the usual difference, which are proposed


class Difference(NamedTuple):
    """The tail's value less the head's."""

    relation: int
    head: Field
    tail: Field
    usual: float
    bounds: list[float]
    log_ratios: list[float]  # how much likelier each bin is for a fact than for a shuffled pair


class Numbers(Described[NumbersConfig]):
    name, defaults = "numbers", NumbersConfig()
    own_columns = tuple(
        Column(f"number_{own}", increasing=True) for own in ("first", "best", "worst")
    )

    @classmethod
    def learn(cls, context: Context[NumbersConfig], budget: Budget) -> Archive | None:
        graph, config, random = context.schema.graph, context.config, np.random.default_rng(0)
        fields, found = Fields.of(graph), list[Difference]()
        largest = np.argsort(-np.bincount(graph.triples[:, 1]), kind="stable")[: config.relations]
        for relation in largest if fields.numeric else ():
            facts = random.permutation(graph.triples[graph.triples[:, 1] == relation])[
                : config.sampled
            ]
            usable = (
                [
                    f
                    for f in fields.numeric[: config.fields]
                    if 2 * np.isfinite(fields.numbers_of(f)[ends]).sum() > len(ends)
                ]
                for ends in (facts[:, 0], facts[:, 2])
            )
            pairs = product(*(own[: config.per_end] for own in usable))
            tried = sorted(
                (_histogram(fields, facts, h, t, config) for h, t in pairs), reverse=True
            )
            found += [own for gain, own in tried[: config.kept] if gain > 0]
        return Archive({"differences": found}, {}) if found else None

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        ratios = [
            self._log_ratios(own, edges, step) for own in self._differences.get(step // 2, ())
        ]
        every = np.array(ratios or [np.zeros(len(edges))])
        return np.column_stack([every[0], every.max(0), every.min(0)])

    def retrieve(self, heads: Ints, step: int) -> Lists:
        if step // 2 not in self._differences:
            return []
        own, way = self._differences[step // 2][0], -1 if step % 2 else 1
        near, far = map(self.fields.numbers_of, (own.head, own.tail)[::way])
        order = self.cached(("order", step), lambda: np.argsort(far)[: np.isfinite(far).sum()])
        wanted, count = near[heads] + way * own.usual, self.graph.entity_count
        offsets = np.arange(-self.config.nearby, self.config.nearby)
        places = (
            np.searchsorted(self.cached(("sorted", step), lambda: far[order]), wanted)[:, None]
            + offsets
        )
        rows, at = np.nonzero((places >= 0) & (places < len(order)) & np.isfinite(wanted)[:, None])
        close = matrix(
            rows, order[places[rows, at]], (len(heads), count), 1 / (1 + abs(offsets[at] + 0.5))
        )
        return [(close, self.cached("identity", lambda: identity(count)))]

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        return self._most_telling(edge, 1)

    def objection(self, edge: Ints, features: Floats) -> Finding | None:
        return self._most_telling(edge, -1)

    def _most_telling(self, edge: Ints, side: int) -> Finding | None:
        """For the edge if `side` is 1, and against it if -1."""
        differences = self._differences.get(edge[1] // 2, ())
        ratios = [side * self._log_ratios(own, edge[None], edge[1])[0] for own in differences]
        if not ratios or max(ratios) <= 0:
            return None
        best, times = differences[int(np.argmax(ratios))], float(np.exp(side * max(ratios)))
        sign = np.sign(self._gaps(best, edge[None], edge[1])[0])
        names, order = (
            (best.head.name, best.tail.name),
            ("equals", "is above", "is below")[int(sign)],
        )
        return Finding("numbers", properties=names, value=order, figure=times)

    @cached_property
    def _differences(self) -> dict[int, list[Difference]]:
        found: dict[int, list[Difference]] = {}
        for relation, head, tail, *rest in self.learned.document.get("differences", ()):
            found.setdefault(relation, []).append(
                Difference(relation, Field(*head), Field(*tail), *rest)
            )
        return found

    def _gaps(self, own: Difference, edges: Ints, step: int) -> Doubles:
        heads, tails = edges[:, ::2].T[:: -1 if step % 2 else 1]
        gaps: Doubles = (
            self.fields.numbers_of(own.tail)[tails] - self.fields.numbers_of(own.head)[heads]
        )
        return gaps

    def _log_ratios(self, own: Difference, edges: Ints, step: int) -> Doubles:
        gaps = self._gaps(own, edges, step)
        return np.where(
            np.isnan(gaps), 0, np.array(own.log_ratios)[np.searchsorted(own.bounds, gaps)]
        )


def _histogram(
    fields: Fields, facts: Ints, head: Field, tail: Field, config: NumbersConfig
) -> tuple[float, Difference]:
    """With the log likelihood that it gains, less the Bayesian criterion's price."""
    near, far = fields.numbers_of(head)[facts[:, 0]], fields.numbers_of(tail)[facts[:, 2]]
    near, far = (own[np.isfinite(far - near)] for own in (near, far))
    gaps = [far - near, np.concatenate([np.roll(far, shift) - near for shift in (1, 2, 3)])]
    # Rounded, since a model file must not hold any entity's own value.
    shares = np.linspace(0, 1, config.bins + 1)[1:-1]
    bounds = np.unique([_rounded(bound) for own in gaps for bound in np.quantile(own, shares)])
    counts = [
        np.bincount(np.searchsorted(bounds, own), minlength=len(bounds) + 1) + 1 for own in gaps
    ]
    ratios = np.log(counts[0] / counts[0].sum() / counts[1] * counts[1].sum())
    gain = float(counts[0] @ ratios - len(ratios) * np.log(len(near) + 1))
    usual = _rounded(np.median(gaps[0]))
    return gain, Difference(int(facts[0, 1]), head, tail, usual, bounds.tolist(), ratios.tolist())


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
