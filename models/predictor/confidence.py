"""Is this edge missing from the graph? A calibrated answer, comparable between queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgstore.adjacency import Bools, Floats, Ints, both_ways
from kgstore.models.predictor.boosting import apply_trees, boost, lgb
from kgstore.models.predictor.calibration import (
    Doubles,
    beats_chance,
    calibration_curve,
    clearly_worse,
)
from kgstore.models.predictor.features import COLUMN, FEATURES, Sources, Table
from kgstore.models.predictor.holdout import FITTING_FOLDS

# More of this evidence may never lower a confidence.
RISING = {
    *("prior", "score", "log_chance", "score_gap", "score_margin", "composed_margin"),
    *("rule_strength", "best_precision", "second_precision", "summed_precision", "best_confidence"),
    *("walk_probability", "rule_share", "best_tail_constant", "best_head_constant"),
}
_OWN_SIDE = [place for place, name in enumerate(FEATURES) if not name.startswith("reverse_")]
_RISING = [1, 1, 1, *[int(FEATURES[place] in RISING) for place in _OWN_SIDE] * 2]
SURE_SHARE = 0.5  # more shows only that the graph lacks fewer facts than were held out
MAX_CONFIDENCE = 0.98  # a rehearsal cannot tell the surest edges apart
_RULE, _LINKS = 2, 3 + _OWN_SIDE.index(COLUMN["links"])
TIE_BREAK = 100.0  # far more than the scores of the surest edges differ by
MIN_NEWS = 100
COMPLETE_SHARE = 0.75  # the graph lacks under a third as many such facts as were held out
PLAIN_SHARE = 0.25  # of the plainly wrong candidates, which the trees learn from
MIN_EXAMPLES = 10  # held-out facts among the candidates, below which no trees are grown


def describe_edges(sources: Sources, triples: Ints) -> Floats:
    """Three summaries, then the features from both ends, starting with the end that is surer."""

    def side(table: Table) -> Floats:
        likely = table.column("prior") + np.log(table.column("missing") + 1e-3)
        return np.column_stack([likely, table.features[:, _OWN_SIDE]])

    sides = sources.describe(both_ways(triples), side, len(_OWN_SIDE) + 1)
    forward, backward = np.split(sides, 2)
    swap = forward[:, :1] < backward[:, :1]
    first, second = np.where(swap, backward, forward), np.where(swap, forward, backward)
    ruled = 1 + _OWN_SIDE.index(COLUMN["best_confidence"])
    rule = np.maximum(first[:, ruled], second[:, ruled])
    return np.column_stack([first[:, 0], second[:, 0], rule, first[:, 1:], second[:, 1:]])


@dataclass(frozen=True)
class Confidence:
    """Trees for each fold, and a curve from their scores to the share that were held out.

    An edge is scored by the trees that never saw its fold. The graph's truly missing edges were
    among their negatives, and trees that had seen one could have learned to refuse it.

    Among the surest edges the trees' order is noise, so their best rule's confidence orders them,
    with a bonus for news: an edge that joins two entities for the first time.
    """

    trees: tuple[lgb.Booster, ...]
    knots: Doubles  # (2, K) scores, and the share that were held out at each
    news_from: float = np.inf  # the trees' score from which an edge counts as news
    news_bonus: float = 0.3

    def score(self, features: Floats, folds: Ints) -> Doubles:
        scores = _by_trees(self.trees, features, folds)
        news = (scores >= self.news_from) & (features[:, _LINKS] == 0)
        order: Doubles = TIE_BREAK * (features[:, _RULE] + self.news_bonus * news)
        return scores + order * (scores >= self.surest)

    @property
    def surest(self) -> float:
        """The score from which confidence rises no further."""
        scores, shares = self.knots
        return float(scores[np.argmax(shares >= min(shares[-1], SURE_SHARE))])

    def held_out_share(self, scores: Doubles) -> Doubles:
        return np.interp(scores, *self.knots)

    def calibrated(self, scores: Doubles) -> Doubles:
        """The chance of being true, if the graph lacks as many facts as were held out.

        Then a rehearsal's edges hold one truly missing fact for each held-out one. The real list
        has no held-out facts, so of 1 - share edges that remain, `share` are right.
        """
        share = self.held_out_share(scores)
        return np.minimum(share / (1 - share), MAX_CONFIDENCE)


def fit_confidence(
    features: Floats, held: Bools, folds: Ints, chance: float, seed: int, deadline: float
) -> Confidence:
    """Fit on candidates of the fitting folds. `chance` is how often a blind guess is held out."""
    trees: tuple[lgb.Booster, ...] = ()
    if held.sum() >= MIN_EXAMPLES and len(np.unique(folds)) == FITTING_FOLDS:
        trees = tuple(
            _fit_trees(features, held, folds == fold, seed, deadline)
            for fold in range(FITTING_FOLDS)
        )
    scores = _by_trees(trees, features, folds)
    order = np.argsort(-scores, kind="stable")
    if not beats_chance(held[order], chance):
        return Confidence(trees, np.zeros((2, 1)))
    fitted = Confidence(trees, calibration_curve(scores[order], held[order]))
    surest = scores >= fitted.surest
    news, linked = (held[surest & ((features[:, _LINKS] > 0) == own)] for own in (False, True))
    if len(news) < MIN_NEWS or (news.mean() < SURE_SHARE and clearly_worse(news, held[surest])):
        return fitted
    if linked.sum() > COMPLETE_SHARE * len(linked):
        # The graph has few such gaps of its own, and they are as likely exceptions to their rules.
        return replace(fitted, news_from=fitted.surest, news_bonus=1.0)
    # Only the surer half, since mistakes gather at the level's lower end.
    return replace(fitted, news_from=float(np.median(scores[surest])))


def _by_trees(trees: Sequence[lgb.Booster], features: Floats, folds: Ints) -> Doubles:
    scores = _start(features)
    for fold, own_trees in enumerate(trees):
        own = folds % FITTING_FOLDS == fold
        scores[own] += apply_trees(own_trees, features[own])
    return scores


def _start(features: Floats) -> Doubles:
    """Log odds before any learning: the rules' own confidence, and a little of the embedding's."""
    rule = features[:, _RULE].astype(np.float64)
    odds = 0.1 * rule / (1.1 - rule) + 0.1 * np.exp(np.minimum(features[:, 0], 0)) + 0.003
    return np.log(odds) / 2 - 1.5  # flattened, or its surest mistakes outlast the trees


def _fit_trees(
    features: Floats, held: Bools, unseen: Bools, seed: int, deadline: float
) -> lgb.Booster:
    # Most candidates are plainly wrong, and a sample of those teaches as much.
    start = _start(features)
    plain = ~held & (start < np.quantile(start, 1 - min(5 * held.mean(), 1)))
    kept = ~plain | (np.random.default_rng(seed).random(len(held)) < PLAIN_SHARE)
    weights = np.where(plain, 1 / PLAIN_SHARE, 1)

    def dataset(rows: Bools) -> lgb.Dataset:
        rows = rows & kept
        return lgb.Dataset(features[rows], held[rows], weight=weights[rows], init_score=start[rows])

    examples = int(held.sum())
    settings = {
        "objective": "binary",
        "learning_rate": 0.07,
        "num_leaves": int(np.clip(np.sqrt(examples) / 2.5, 4, 48)),
        "min_data_in_leaf": int(np.clip(examples / 50, 5, 50)),
        "lambda_l2": float(np.clip(examples / 100, 1, 20)),
        "feature_fraction": 0.3,
        "monotone_constraints": _RISING,
        "seed": seed,
    }
    train = dataset(~unseen)
    return boost(settings, train, dataset(unseen).set_reference(train), 300, deadline)
