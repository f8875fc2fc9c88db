"""How far apart an edge's ends are, beside other edges, and what those near each end have."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from kgstore.adjacency import Doubles, Floats, Ints, find_slots, inverse_edges
from kgstore.engine.sparse_rows import Matrix, identity, matrix
from kgstore.models.archive import Archive
from kgstore.models.signals.base import Budget, Column, Context, Finding, Walk
from kgstore.models.signals.described import Described, DescribedConfig, Lists
from kgstore.models.signals.fields import Fields
from kgstore.properties import Point

EARTH_RADIUS = 6371  # km
_LATITUDE = re.compile(r"(.*?)lat(itude)?([\W_].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class PlacesConfig(DescribedConfig):
    shortlist: int = 16
    share: float = 0.1
    nearby: int = 64  # answers, among which those that are not yet facts are proposed
    voters: int = 16  # the nearest entities of the same label
    convincing_votes: float = 0.5  # their share, above which they are the reason
    unusually_far: float = 0.1  # an edge is, if only this share of its relation's facts are longer


class _Places(NamedTuple):
    points: Doubles  # (entities, 3), with NaN for none
    geographic: bool
    properties: tuple[str, ...]


class Places(Described[PlacesConfig]):
    name, defaults = "places", PlacesConfig()
    # Each is 0 where a place is unknown. Distances are compared by their logarithms.
    own_columns = (
        Column("distance"),
        Column("longer_share"),  # of the relation's facts
        *(
            Column(f"beyond_{end}_{own}")
            for end in ("head", "tail")
            for own in ("usual", "longest")
        ),
        *(Column(f"{end}_place_votes", increasing=True) for end in ("head", "tail")),
    )

    @classmethod
    def learn(cls, context: Context[PlacesConfig], budget: Budget) -> Archive | None:
        return (
            Archive({}, {}) if Fields.of(context.schema.graph).derived(_places).properties else None
        )

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        heads, steps, tails = edges.T
        lengths, every = np.log1p(self._distances(heads, tails)), self._lengths(step)
        longer = 1 - np.searchsorted(every, lengths) / max(len(every), 1)
        columns = [1 + lengths, longer + 0 * lengths]
        for ends, own in ((heads, steps), (tails, steps ^ 1)):
            columns += [*(lengths - self._reach[:, find_slots(self.graph.adjacency, ends, own)])]
        columns += self.votes(self._nearest, edges, step)
        return np.asarray(np.nan_to_num(np.column_stack(columns)))

    def retrieve(self, heads: Ints, step: int) -> Lists:
        points, count = self.fields.derived(_places).points, self.graph.entity_count
        placed, domain = ~np.isnan(points[:, 0]), self.context.schema.wrong_answers(step)
        answers, rows = np.flatnonzero(placed & ~domain), np.flatnonzero(placed[heads])
        voted = self._nearest[heads], self.answers_of(step)
        if not len(answers) or not len(rows):
            return [voted]
        tree = self.cached(("tree", step), lambda: KDTree(points[answers]))
        ranks = np.arange(1, min(self.config.nearby, len(answers)) + 1)
        nearest = answers[tree.query(points[heads[rows]], ranks)[1]]
        close = matrix(
            rows.repeat(len(ranks)),
            nearest.ravel(),
            (len(heads), count),
            np.tile(1 / ranks, len(rows)),
        )
        return [(close, self.cached("identity", lambda: identity(count))), voted]

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        places, distance = self.fields.derived(_places), self._distances(edge[:1], edge[2:])[0]
        end = edge if features[-2] >= features[-1] else inverse_edges(edge[None])[0]
        head, step, tail = end.tolist()
        if features[-2:].max() > self.config.convincing_votes or np.isnan(distance):
            walks, claim = self.voters(self._nearest, head, step, tail), Walk((step,), (head, tail))
            return Finding("nearby", walks, claim, properties=places.properties) if walks else None
        return self._span(edge, features)

    def objection(self, edge: Ints, features: Floats) -> Finding | None:
        far = features[0] > 0 and features[1] <= self.config.unusually_far
        return self._span(edge, features) if far else None

    def _span(self, edge: Ints, features: Floats) -> Finding:
        places, distance = self.fields.derived(_places), self._distances(edge[:1], edge[2:])[0]
        facts, unit = len(self._lengths(edge[1])), " km" if places.geographic else ""
        longer, names = round(float(features[1]) * facts), places.properties
        return Finding(
            "distance", support=longer, pairs=facts, properties=names, value=unit, figure=distance
        )

    def _distances(self, heads: Ints, tails: Ints) -> Doubles:
        points, geographic, _ = self.fields.derived(_places)
        chords: Doubles = np.linalg.norm(points[heads] - points[tails], axis=1)
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1)) if geographic else chords

    def _lengths(self, step: int) -> Doubles:
        def measure() -> Doubles:
            lengths = np.log1p(self._distances(*self.answers_of(step).nonzero()))
            return np.sort(lengths[~np.isnan(lengths)])

        return self.cached(("lengths", step // 2), measure)

    @property
    def _nearest(self) -> Matrix:
        return self.fields.derived(_nearest, self.config.voters)

    @cached_property
    def _reach(self) -> Doubles:
        """The mean and the greatest length of each slot's edges, and then NaN for no slot."""
        graph, slots = self.graph.adjacency, self.graph.edge_slots[0]
        lengths = np.log1p(
            self._distances(
                *(own.astype(np.int64) for own in (graph.slot_source[slots], graph.targets))
            )
        )
        known, count = ~np.isnan(lengths), len(graph.slot_step) + 1
        totals, sizes = (np.bincount(slots[known], own, count) for own in (lengths[known], None))
        longest = np.full(count, np.nan)
        np.fmax.at(longest, slots, lengths)
        return np.stack([totals / np.where(sizes > 0, sizes, np.nan), longest])


def _places(fields: Fields) -> _Places:
    """From points, and from pairs of properties such as `lat` and `lon`."""
    found = {way: np.full((fields.count, 3), np.nan) for way in (True, False)}
    names: dict[bool, list[str]] = {True: [], False: []}
    for field, cells in fields.cells.items():
        for entity, value in zip(*cells, strict=True) if isinstance(cells.values[0], Point) else ():
            if isinstance(value, Point):
                found[value.geographic][entity] = value.x, value.y, value.z or 0
                names[value.geographic].append(field.name)
        if not (latitude := _LATITUDE.fullmatch(field.name)):
            continue
        wanted = [
            f"{latitude[1]}{own}{latitude[3] or ''}".lower()
            for own in ("lon", "lng", "long", "longitude")
        ]
        for other in (
            own for own in fields.cells if own.label == field.label and own.name.lower() in wanted
        ):
            x, y = fields.numbers_of(other), fields.numbers_of(field)
            usable = (abs(x) <= 360) & (abs(y) <= 90)
            found[True][usable] = np.column_stack([x, y, 0 * x])[usable]
            names[True] += [field.name, other.name] * bool(usable.any())
    if not names[True]:
        return _Places(found[False], False, tuple(dict.fromkeys(names[False])))
    x, y = np.radians(found[True][:, :2]).T
    points = np.column_stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)])
    return _Places(points, True, tuple(dict.fromkeys(names[True])))


def _nearest(fields: Fields, k: int) -> Matrix:
    """Entities by the `k` nearest of their label, each weighted by 1 / its rank."""
    points, found = fields.derived(_places).points, matrix([], [], 2 * (fields.count,))
    for label in np.unique(fields.labels[placed := ~np.isnan(points[:, 0])]):
        own = np.flatnonzero(placed & (fields.labels == label))
        ranks = np.arange(1, min(k + 1, len(own)) + 1)
        near = own[KDTree(points[own]).query(points[own], ranks)[1]]
        others = near != own[:, None]
        weights = 1 / np.cumsum(others, 1)[others]
        found += matrix(own.repeat(others.sum(1)), near[others], found.shape, weights)
    return found
