"""Reviews as evidence: keeping them, and recalibrating the stored candidates by them."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from kgstore.recalibration import Correction, Review
from kgstore.records import Triple
from kgstore.sampling import MeasuredPrecision, measure_precision
from kgstore.store.candidates import stored_candidates
from kgstore.store.properties import Properties, proposal_text
from kgstore.store.view import View


@dataclass(frozen=True)
class Feedback:
    """How far the stored candidates can be trusted."""

    reviews: int  # that their confidences allow for
    candidates: int
    expected_right: float  # the sum of their confidences
    measured: MeasuredPrecision | None


def record_reviews(
    view: View, decided: Mapping[Triple, list[Properties]], batch: str, *, right: bool
) -> None:
    """Only an edge that a model proposed says anything about the model."""
    reviews = [
        {"head": head, "relation": relation, "tail": tail, "keys": view.keys_text, "right": right}
        | {key: proposals[0].get(key) for key in ("model_confidence", "assumed_missing")}
        | {f"{key}s": [proposal[key] for proposal in proposals] for key in ("run", "rank")}
        for (head, relation, tail), proposals in decided.items()
        if proposals and proposals[0].get("model_confidence")
    ]
    if reviews:
        view.run("feedback/record", reviews=reviews, batch=batch, position=view.revision)


def forget_reviews(view: View, chosen: Callable[[Triple, Properties], bool]) -> None:
    if numbers := [number for number, edge, stored in _stored(view) if chosen(edge, stored)]:
        view.run("feedback/forget", numbers=numbers)


def stored_reviews(view: View) -> list[Review]:
    """The latest of each edge."""
    return [
        Review(
            stored["relation"],
            stored["right"],
            stored["model_confidence"],
            stored.get("assumed_missing"),
            dict(zip(stored["runs"], stored["ranks"], strict=True)),
        )
        for stored in {edge: stored for _, edge, stored in _stored(view)}.values()
    ]


def recalibrate(view: View, *, now: bool = True) -> None:
    """Give every proposal the confidence that its model's and the reviews together make.

    Unless that is done `now`, the store only records that it is due.
    """
    if not now:
        view.run("feedback/put_off", uncorrected=True)
        return
    if view.uncorrected:
        view.run("feedback/put_off", uncorrected=None)
    reviews, rows = stored_reviews(view), view.run("feedback/confidences")
    proposals = [[row["shown"], *map(json.loads, row["earlier"])] for row in rows]
    by_assumption, changed = defaultdict(list), set[int]()
    for place, own in enumerate(proposals):
        for proposal in own:
            if proposal.get("model_confidence"):
                by_assumption[proposal.get("assumed_missing")].append((place, proposal))
    for missing, group in by_assumption.items():
        correction = Correction.fit(reviews, missing)
        before = np.array([proposal["model_confidence"] for _, proposal in group])
        shifts = correction.shifts([proposal["relation"] for _, proposal in group])
        for (place, proposal), now in zip(group, correction.apply(before, shifts), strict=True):
            if proposal["confidence"] != now:
                proposal["confidence"] = float(now)
                changed.add(place)
    updates = [
        (rows[place]["number"], shown["confidence"], [*map(proposal_text, earlier)] or None)
        for place in changed
        for shown, *earlier in [proposals[place]]
    ]
    if updates:
        view.run("feedback/recalibrate", candidates=updates)


def feedback(view: View) -> Feedback:
    reviews = stored_reviews(view)
    edges = [edge for edge in stored_candidates(view) if edge.addressable and not edge.is_fact]
    measured = measure(view, reviews, {id_ for edge in edges for id_ in edge.runs})
    return Feedback(len(reviews), len(edges), sum(edge.confidence for edge in edges), measured)


def measure(
    view: View, reviews: Sequence[Review], standing: Set[str], *, only: bool = False
) -> MeasuredPrecision | None:
    """Of the newest run that has a reviewed sample, among these and unless `only` the latest."""
    runs = [row["run"] for row in view.run("runs/runs")]
    standing = {*standing, *(newest["id"] for newest in runs[: not only])}
    sampled = standing.intersection(id_ for review in reviews for id_ in review.ranks)
    lengths = {run["id"]: run.get("edges", 0) for run in runs if run["id"] in sampled}
    measures = (measure_precision(id_, edges, reviews) for id_, edges in lengths.items())
    return next(filter(None, measures), None)


def _stored(view: View) -> list[tuple[int, Triple, Properties]]:
    """Oldest first, and by today's ids."""
    found = []
    for number, stored in view.run("feedback/reviews"):
        head, tail = (view.renamed(stored[end], stored["keys"]) for end in ("head", "tail"))
        found.append((number, (head, stored["relation"], tail), stored))
    return found
