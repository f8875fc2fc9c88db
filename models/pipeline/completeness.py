"""How much of each relation a graph lacks: class-prior estimation from a validation run.

Among candidates that are certainly true, each is either a held-out fact or a missing one. So where
the surest candidates hold a steady ratio of the two, that ratio gives the missing share. Any other
list only puts a limit on it. Each relation's evidence is then pooled with the rest.

Edges between entities that are already linked are counted apart from those between others, as the
two go missing for different reasons. A *group* is one relation's edges of one such kind.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import betaincinv, logsumexp, softmax

from kgstore.adjacency import Bools, Doubles, Ints
from kgstore.logistic import chance, log_odds
from kgstore.models.pipeline.config import CompletenessConfig

STEP = 0.2  # between the log odds that are tried
GRID = np.arange(-10, 1.3, STEP)  # of missing facts to present ones: 1 in 22,000 to over 3 in 1
ODDS = np.exp(GRID)
WRONG = np.arange(-9, 9, STEP)  # the log of the wrong edges for each held-out fact
# A list is cut where it has found these shares of the held-out facts, as log odds.
RECALLS = np.arange(-6, 4)
# Wrong edges for each missing one where a plateau ends. With any more, it would be no plateau.
KNEES = np.linspace(0, 1, 5)
LIKELIEST, LEAST, MOST = 0.5, 0.05, 0.95  # the quantiles that are reported
TINY = 1e-12


@dataclass(frozen=True)
class Completeness:
    unlabelled: Doubles  # by group: missing facts, as a share of the missing and the held out
    shares: Doubles  # (relations, 3) of the true facts that are missing: likeliest, least and most

    @classmethod
    def given(cls, missing: float, relations: int, held_out: float) -> "Completeness":
        odds = np.full(2 * relations, max(missing / (1 - missing), ODDS[0]))
        return cls(odds / (odds + held_out), np.full((relations, 3), missing))


@dataclass(frozen=True)
class Tally:
    """The candidates in each stretch of each group's list, (groups, len(RECALLS))."""

    held_out: Doubles
    others: Doubles

    @classmethod
    def of(cls, groups: Ints, scores: Doubles, right: Bools, hidden: Ints, rounds: int) -> "Tally":
        """`hidden` counts each relation's held-out facts, including those that were never found."""
        held_out, others = np.zeros((2, 2 * len(hidden), len(RECALLS)))
        found = np.bincount(groups // 2, right, len(hidden))
        order = np.lexsort([-scores, groups])
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            group, places = groups[rows[0]], np.flatnonzero(right[rows])
            reach = min((found[group // 2] + 1) / (hidden[group // 2] + 1), 1)
            recalls = reach * np.arange(1, len(places) + 1) / (len(places) + 1)
            stretches = np.searchsorted(RECALLS, log_odds(recalls))
            for counts, each in ((held_out, None), (others, np.diff(places, prepend=-1) - 1)):
                counts[group] = np.bincount(stretches, each, len(RECALLS) + 1)[:-1]
        # Each round holds out other facts but meets the same missing ones, so it is not all news.
        ratios = others[:, RECALLS <= 0].sum(1) / (held_out[:, RECALLS <= 0].sum(1) + 1)
        worth = ((ratios + 1) / (ratios + rounds))[:, None]
        return cls(worth * held_out, worth * others)


def estimate_completeness(
    by_model: Tally, by_rules: Tally, held_out: float, limited: Bools, config: CompletenessConfig
) -> Completeness:
    """From the candidates in two orders. `held_out` is the share of facts that each round hid.

    A relation is `limited` if one of its ends has a set number of answers, as a foreign key does.

    The model's order is the sharper, but gaps that cluster at some entities sink in it, and the
    graph then seems complete. The rules' order does not see that, but takes exceptions for gaps.
    So it counts only where it finds clearly more, in a group that strong rules mostly cover.
    """
    odds = _odds(by_model, held_out, limited, config)
    steep = replace(config, rising_slopes=config.rule_slopes, plateau_odds=config.rule_plateau_odds)
    ruled = _odds(by_rules, held_out, limited, steep)
    least = np.maximum(config.clearly_more * odds[:, 0], config.most_exceptions)
    clustered = (least < ruled[:, 0]) & (ruled[:, 0] <= config.strong_rule)
    most = np.round(log_odds(np.array(config.rule_recall))) >= RECALLS
    found, others = by_rules.held_out[:, most].sum(1), by_rules.others[:, most].sum(1)
    strong = by_rules.held_out[:, ~most].any(1) & (others * held_out <= config.strong_rule * found)
    odds = np.where((clustered & strong)[:, None], ruled, odds)
    allowed = np.minimum(odds[:, -1], config.clearly_more * odds[:, 0])
    weights = by_model.held_out.sum(1).reshape(-1, 2, 1) + TINY
    overall = (odds[:, :-1].reshape(len(weights), 2, -1) * weights).sum(1) / weights.sum(1)
    return Completeness(allowed / (allowed + held_out), overall / (1 + overall))


def _odds(tally: Tally, held_out: float, limited: Bools, config: CompletenessConfig) -> Doubles:
    """Each group's missing facts for each present one: as reported, and then as allowed for."""
    likelihoods, fixed = _likelihoods(tally, held_out, config), limited.repeat(2)[:, None]
    together, evidence = _pooled(likelihoods, config)
    # A database may enforce its limited relations, which are then complete whatever the rest lack.
    # That and its opposite start at even odds.
    apart, other = _pooled(np.where(fixed, likelihoods[:, :1], likelihoods), config)
    enforced = chance(np.array(other - evidence)) * ~fixed
    below = (enforced * apart + (1 - enforced) * together).cumsum(1)
    quantiles = LIKELIEST, LEAST, MOST, config.allowed_quantile
    return np.column_stack([ODDS[(below >= quantile).argmax(1)] for quantile in quantiles])


def posterior(tally: Tally, held_out: float, config: CompletenessConfig) -> Doubles:
    """For each group, the chance of each of `ODDS`."""
    return _pooled(_likelihoods(tally, held_out, config), config)[0]


def _likelihoods(tally: Tally, held_out: float, config: CompletenessConfig) -> Doubles:
    ratios, likelihoods = ODDS / held_out, np.zeros((len(tally.held_out), len(GRID)))
    for group in np.flatnonzero(tally.held_out.any(1)):
        likelihoods[group] = _evidence(tally.held_out[group], tally.others[group], ratios, config)
    if config.surest_deviation:
        surest, evidence = _surest(tally, ratios, config)
        likelihoods[surest] += evidence
    scaled: Doubles = np.exp(likelihoods - likelihoods.max(1, keepdims=True))
    return scaled @ _exceptions(config)


def _log_likelihood(held_out: Doubles, others: Doubles, ratios: Doubles) -> Doubles:
    """Of these counts, summed over the last axis, with `ratios` others for each held-out fact."""
    terms: Doubles = others * np.log(ratios) - (held_out + others) * np.log1p(ratios)
    return np.asarray(terms.sum(-1))


def _evidence(
    held_out: Doubles, others: Doubles, ratios: Doubles, config: CompletenessConfig
) -> Doubles:
    """The log likelihood of each ratio, from one group's list."""
    recalls, others, held_out = RECALLS[held_out > 0], others[held_out > 0], held_out[held_out > 0]
    seen = np.maximum(isotonic_regression(others / held_out, weights=held_out).x, TINY)
    raised = _log_likelihood(held_out, others, np.maximum(seen, ratios[:, None]))
    limit = np.minimum(raised - _log_likelihood(held_out, others, seen) + config.lucky_top, 0)
    accounts = [limit]
    levels = np.log(np.geomspace(*config.rising_levels))[:, None, None]
    slopes = np.array(config.rising_slopes)[:, None]
    for end in log_odds(np.array(config.plateau_recalls)).round():
        if end <= recalls[-1]:
            top = held_out[recalls <= end], others[recalls <= end]
            curves = np.exp(levels + slopes * (recalls[recalls <= end] - end))
            rising = _log_likelihood(*top, curves)
            knee = np.exp(slopes.max() * (recalls[recalls <= end] - end))
            bent = ratios[:, None] * (1 + np.multiply.outer(KNEES, knee))[:, None]
            flat = logsumexp(_log_likelihood(*top, bent), 0, b=1 / len(KNEES))
            flat[config.most_odds < ODDS] = -np.inf
            factor = min(flat.max() - logsumexp(rising, b=1 / rising.size), config.most_evidence)
            prior = np.log(config.plateau_odds / len(config.plateau_recalls))
            accounts.append(prior + factor + np.minimum(flat - flat.max(), limit))
    return np.asarray(logsumexp(accounts, 0))


def _surest(tally: Tally, ratios: Doubles, config: CompletenessConfig) -> tuple[int, Doubles]:
    """The graph's very best candidates are likely to be mostly true, even with no plateau."""
    held_out, others = tally.held_out.cumsum(1), tally.others.cumsum(1)
    at_most = betaincinv(others + 1, held_out + TINY, MOST)
    group, end = np.unravel_index(at_most.argmin(), at_most.shape)
    counts = held_out[group, end, None], others[group, end, None]
    prior = -(((WRONG - np.log(config.surest_wrong)) / config.surest_deviation) ** 2) / 2
    totals = ratios[:, None, None] + np.exp(WRONG)[:, None]
    return int(group), np.asarray(logsumexp(_log_likelihood(*counts, totals) + prior, 1))


def _exceptions(config: CompletenessConfig) -> Doubles:
    """The chance that a graph seems to lack a row's odds, if it lacks a column's."""
    exceptions = GRID[config.most_exceptions >= ODDS]
    seeming = np.rint((np.logaddexp(exceptions[:, None], GRID) - GRID[0]) / STEP)
    with_some = (seeming[:, None] == np.arange(len(GRID))[:, None]).mean(0)
    mixed: Doubles = config.with_exceptions * (with_some - np.eye(len(GRID))) + np.eye(len(GRID))
    return mixed


def _pooled(by_group: Doubles, config: CompletenessConfig) -> tuple[Doubles, float]:
    """Each group's posterior, and the log evidence. A relation follows the graph, or does not.

    How closely relations follow, and how many do not, are averaged over as well.
    """
    # Relations with no evidence are all alike, and a graph may have thousands.
    likelihoods, back, counts = np.unique(
        by_group.reshape(-1, 2, len(GRID)) + TINY, return_inverse=True, return_counts=True, axis=0
    )
    unlinked, linked = likelihoods.swapaxes(0, 1)
    of_graph, of_own = _prior(config.slight_weight, config), _prior(0, config)
    alone = np.stack([unlinked * (linked @ of_own), linked * (unlinked @ of_own)], 1)
    evidence, posteriors = [], []
    for spread in config.spreads:
        near = np.exp(-(((GRID[:, None] - GRID) / spread) ** 2) / 2)
        near /= near.sum(1, keepdims=True)
        first, second = unlinked @ near.T, linked @ near.T  # by the graph's odds for each kind
        for own in config.own_shares:
            each = (1 - own) * first[:, :, None] * second[:, None]
            each += own * alone[:, 0].sum(1)[:, None, None]
            joint = np.tensordot(counts, np.log(each), 1) + np.log(of_graph)
            evidence.append(logsumexp(joint))
            rest = np.exp(joint - evidence[-1]) / each  # what all the other relations say
            priors = np.einsum("rij,rj->ri", rest, second), np.einsum("rij,ri->rj", rest, first)
            following = np.stack(priors, 1) @ near * likelihoods
            posteriors.append((1 - own) * following + own * rest.sum((1, 2))[:, None, None] * alone)
    averaged = np.tensordot(softmax(evidence), posteriors, 1)
    return averaged[back.ravel()].reshape(by_group.shape), float(logsumexp(evidence))


def _prior(slight_weight: float, config: CompletenessConfig) -> Doubles:
    """Over the odds of the unlinked kind and of the linked."""
    one = np.where(config.slight > ODDS, slight_weight, 1) / (1 + ODDS) ** config.sparse_penalty
    one *= np.where(config.most_odds < ODDS, TINY, 1)
    one = np.append(config.complete, (1 - config.complete) * one[1:] / one[1:].sum())
    both: Doubles = config.kinds_differ * np.outer(one, one)
    return both + (1 - config.kinds_differ) * np.diag(one)
