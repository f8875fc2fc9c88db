"""Triple classification: is this triple true? Each relation has a threshold of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Bools, Ints
from kgstore.cardinality import Ranges
from kgstore.errors import KgstoreError
from kgstore.graph import Graph

Scores = NDArray[np.floating[Any]]
Judge = Callable[[Ints], Scores]  # (N, 3) triples -> (N,), higher being likelier

REDRAWS = 20


@dataclass(frozen=True)
class Classification:
    accuracy: float
    accuracy_seen: float | None  # without the unseen rows; None if there are no others
    count: int  # true and false test triples
    unseen: int  # those with an unknown entity or relation, which are classified false


def classify(
    judge: Judge, test: Ints, test_negatives: Ints, valid: Ints, valid_negatives: Ints
) -> Classification:
    """Choose thresholds on the validation triples, and measure them on the test triples.

    A relation that lacks true or false validation triples takes the threshold of all together.
    """
    triples, truth, seen = _labelled(valid, valid_negatives)
    triples, truth = triples[seen], truth[seen]
    if truth.all() or not truth.any():
        raise KgstoreError(
            "Thresholds need both true and false validation triples whose entities and relations "
            "the model knows. Check --valid and --valid-negatives."
        )
    tested, test_truth, test_seen = _labelled(test, test_negatives)
    if not len(tested):
        raise KgstoreError("There are no triples to classify. Check --test and --negatives.")

    scores = _scores(judge, triples)
    thresholds = np.full(tested[:, 1].max() + 1, best_threshold(scores, truth))
    for relation in np.unique(tested[test_seen, 1]):
        rows = np.flatnonzero(triples[:, 1] == relation)
        if 0 < truth[rows].sum() < len(rows):
            thresholds[relation] = best_threshold(scores[rows], truth[rows])

    said = np.zeros(len(tested), bool)
    if test_seen.any():
        said[test_seen] = _scores(judge, tested[test_seen]) > thresholds[tested[test_seen, 1]]
    right = said == test_truth
    among_seen = float(right[test_seen].mean()) if test_seen.any() else None
    return Classification(float(right.mean()), among_seen, len(right), int((~test_seen).sum()))


def best_threshold(scores: Scores, truth: Bools) -> float:
    """The cut, midway between two scores, above which calling triples true is most often right."""
    values, places = np.unique(scores, return_inverse=True)
    gains = np.append(0, np.bincount(places, np.where(truth, -1, 1)).cumsum())
    cuts = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
    best = np.flatnonzero(gains == gains.max())
    return float(cuts[best[len(best) // 2]])


def draw_negatives(known: Graph, triples: Ints, seed: int) -> Ints:
    """A false triple for each true one, as Socher et al. (2013) draw them.

    One end is replaced by an entity that has stood at that end of the relation, so that the kind
    of entity gives nothing away. Where all of those make facts, any entity may be drawn. A row
    that holds a -1, or that cannot be made false, gets no negative.
    """
    triples = triples[(triples >= 0).all(1)]
    known = known.with_triples(np.concatenate([known.triples, triples]))
    ranges, random = Ranges(known), np.random.default_rng(seed)
    negatives, waiting = triples.copy(), np.arange(len(triples))
    for attempt in range(2 * REDRAWS):
        redrawn, at_head = triples[waiting], random.integers(2, size=len(waiting))
        if attempt < REDRAWS:
            entities = ranges.draw(random, 2 * redrawn[:, 1] + at_head)
        else:
            entities = random.integers(known.entity_count, size=len(waiting))
        redrawn[np.arange(len(waiting)), 2 - 2 * at_head] = entities
        negatives[waiting] = redrawn
        waiting = waiting[known.contains(redrawn)]
    return np.delete(negatives, waiting, axis=0)


def _labelled(true: Ints, false: Ints) -> tuple[Ints, Bools, Bools]:
    triples = np.concatenate([true, false])
    return triples, np.arange(len(triples)) < len(true), triples.min(1) >= 0


def _scores(judge: Judge, triples: Ints) -> Scores:
    scores = np.asarray(judge(triples), np.float64)
    if not np.isfinite(scores).all():
        raise KgstoreError(
            "The model gives scores that are not finite. Train it with a lower learning_rate."
        )
    return scores
