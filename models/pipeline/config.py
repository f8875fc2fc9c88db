"""Every budget and threshold of the pipeline, with its reason. A model is saved with its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from kgstore.models.signals.schema import SchemaConfig


@dataclass(frozen=True)
class Scaled:
    """A setting that follows the amount of data: that amount over `per`, within bounds."""

    per: float
    low: float
    high: float

    def of(self, amount: float) -> float:
        return float(min(max(amount / self.per, self.low), self.high))


@dataclass(frozen=True)
class EffortConfig:
    full_seconds: float = 480  # under a shorter time limit, every budget shrinks in proportion
    full_facts: int = 200_000  # a smaller graph needs only its share of those seconds
    least: float = 0.02  # below this, a stage has too little to work with
    bare_facts: int = 5000  # a bare embedding's confidence and reasons get the work for so many...
    bare_least: float = 0.1  # ...or this share of the usual, if that is more
    fused_training: float = 0.4  # of a time limit, for embeddings. Rules and trees take the rest
    bare_training: float = 0.85  # the same, with no ranker to fit
    further: float = 0.15  # of the epochs, spent on all the facts once some have served as hidden


@dataclass(frozen=True)
class SplitConfig:
    share: float = 0.1  # of the facts are hidden: enough to learn from, too few to change much
    max_share: float = 0.3  # however many validation facts are given
    min_valid: int = 200  # fewer given ones are too few to learn from, so facts are hidden instead
    hidden_wanted: int = 6000  # a small graph takes several rounds to hide this many facts
    bare_share: float = 0.02  # of those, for a bare embedding, which has no ranker to fit
    max_rounds: int = 4  # each trains the embedding again
    tiny_facts: int = 1000  # in a smaller graph a round costs so little...
    tiny_rounds: int = 10  # ...that every fact can have its turn
    twin_share: float = 0.98  # a relation whose facts have a twin this often loses both at once
    min_lone: int = 20  # facts that are still hidden singly, to show what a lone one looks like


@dataclass(frozen=True)
class CandidateConfig:
    scores: float = 2e9  # queries × entities, which bounds the time of the search
    queries: tuple[int, int] = (500, 150_000)  # the least and the most that are asked
    edges: tuple[int, int] = (2000, 300_000)  # the least and the most that are scored
    usual_edges: int = 80_000  # a graph with more facts than this gets an edge for each
    edges_per_fact: int = 4  # and a small one needs no more than this
    min_step_chance: float = 0.05  # an entity may lack a step that this share of its like have
    empty_queries: int = 8_000_000  # such queries, with no answer yet, that are weighed up
    checked_per_edge: int = 4  # conclusions that are checked for each place, as many are unusual
    unusual_share: float = 0.05  # of the places, for edges that are out of place, and rarely right
    equal_share: float = 0.25  # of the places, so that one large relation cannot take them all
    freely_ordered: int = 10  # a query's answers that confidence may reorder: a default list's


@dataclass(frozen=True)
class TreeConfig:
    rounds: int  # at most; validation usually stops them sooner
    learning_rate: float
    feature_fraction: float  # the columns are much alike, so each tree sees only some
    leaves: Scaled  # by the square root of the examples, so that a leaf holds more as they grow
    leaf_size: Scaled  # by the examples: rows for the confidence, and curvature for the ranker
    l2: Scaled  # by the examples
    patience: int = 25  # trees in a row with no gain
    bins: int = 63  # a quarter of LightGBM's default, for speed


@dataclass(frozen=True)
class RankerConfig:
    queries: int = 32_000  # at most, in each round
    scores: float = 1.5e9  # queries × entities, which bounds their time
    negatives: int = 40  # about this many of each shortlist are learned from
    temperature: float = 2  # softens the prior by which they are drawn
    least_chance: float = 0.04  # of being drawn, so that no negative's weight is huge
    checking_every: int = 8  # one query in so many decides when to stop
    min_queries: int = 40  # with fewer, trees would only learn noise, and the prior ranks
    trees: TreeConfig = TreeConfig(
        rounds=400,
        learning_rate=0.08,
        feature_fraction=0.4,
        leaves=Scaled(2.5, 4, 64),
        leaf_size=Scaled(1000, 2, 20),
        l2=Scaled(1, 20, 20),
    )


_CONFIDENCE_TREES = TreeConfig(
    rounds=300,
    learning_rate=0.07,
    feature_fraction=0.3,
    leaves=Scaled(2.5, 4, 48),
    leaf_size=Scaled(50, 5, 50),
    l2=Scaled(100, 1, 20),
)
_FIRST_TREES = replace(_CONFIDENCE_TREES, rounds=100, learning_rate=0.15, patience=10)
_QUICKER_TREES = replace(_CONFIDENCE_TREES, rounds=200, learning_rate=0.1)
# Small and cautious, or they learn the few errors among the facts by heart.
_DOUBT_TREES = replace(_QUICKER_TREES, leaves=Scaled(10, 6, 32), l2=Scaled(10, 1, 100))
_FIRST_DOUBT_TREES = replace(_FIRST_TREES, leaves=_DOUBT_TREES.leaves, l2=_DOUBT_TREES.l2)


@dataclass(frozen=True)
class ConfidenceConfig:
    # The linear part starts from log(weight × (the rule's odds + the answer's likelihood) + floor).
    start_weight: float = 0.1  # only the hidden tenth of the true edges count as right
    start_ceiling: float = 1.1  # in place of 1 in the rule's odds, which keeps them finite
    start_floor: float = 0.003  # the odds of an edge with no evidence
    start_flattening: float = 2  # divides the log odds, or their worst mistakes outlast the trees
    start_shift: float = -1.5  # keeps an edge with no evidence about where it was
    least_missing: float = 1e-3  # so that a query that seems complete has a finite logarithm
    min_examples: int = 10  # hidden facts among the candidates, below which no trees are grown
    hard_per_example: int = 5  # the likeliest wrong candidates, which are all learned from
    easy_share: float = 0.25  # of the others: they are plainly wrong, and a sample teaches as much
    likelihood_unit: float = 3  # brings that term to about the others' size, for one prior
    weight_deviation: float = 2  # of the prior on each linear weight
    against: float = -3  # the prior weight of being out of place, which 1 edge in 20 overcomes
    ceiling: float = 0.99  # no graph can tell its surest missing facts from exceptions to a rule
    trees: TreeConfig = _CONFIDENCE_TREES
    first_trees: TreeConfig = _FIRST_TREES  # they only order the candidates, so can be quicker


@dataclass(frozen=True)
class CompletenessConfig:
    """Priors. They decide little where a graph has near-certain candidates, and much elsewhere."""

    complete: float = 0.25  # the chance that a graph, or a relation on its own, lacks nothing
    slight: float = 0.005  # a share of missing facts so small that it is next to complete...
    slight_weight: float = 0.25  # ...counts for this much, beside a larger one
    sparse_penalty: float = 3  # a share m is (1 - m) to this power less likely than a small one
    most_odds: float = 4  # unlabelled true edges for each fact, beyond which nothing is believed
    kinds_differ: float = 0.2  # the chance that linked and unlinked pairs lack different shares
    own_shares: tuple[float, ...] = (0.01, 0.1, 0.3)  # of the relations, unlike the graph
    spreads: tuple[float, ...] = (0.1, 0.3, 0.7)  # of the others' log odds around the graph's
    with_exceptions: float = 0.5  # the chance that even a relation's surest rule has exceptions...
    most_exceptions: float = 0.01  # ...up to this many for each fact
    plateau_recalls: tuple[float, ...] = (0.5, 0.73, 0.88)  # a shorter flat top is only noise
    plateau_odds: float = 0.3  # that a list starts with one, before it is seen
    most_evidence: float = 12  # one plateau's log Bayes factor, as no list fits a model exactly
    # Any other list has ever more wrong edges for each held-out fact.
    rising_levels: tuple[float, float] = (0.1, 1000)  # where a plateau would end
    rising_slopes: tuple[float, ...] = (0.5, 1, 2)  # of their log, by the log odds of recall
    lucky_top: float = 1  # the log likelihood that the best stretch of any list gains by luck
    strong_rule: float = 0.2  # gaps for each fact. A rule with more may simply be a poor one
    rule_recall: float = 0.73  # the share of a group's facts that such rules must cover
    rule_plateau_odds: float = 1  # such a rule's list is as often flat as not...
    rule_slopes: tuple[float, ...] = (1, 2)  # ...and if not, its exceptions set in quickly
    clearly_more: float = 1.5  # times, since two estimates differ by noise too
    # Too low an estimate lowers the surest edges in proportion. Too high a one cannot raise them.
    allowed_quantile: float = 0.75
    surest_wrong: float = 0.3  # wrong edges for each held-out fact, at the graph's very best...
    surest_deviation: float = 2.5  # ...and how unsure its logarithm is. 0: nothing is supposed


@dataclass(frozen=True)
class CalibrationConfig:
    scaling: tuple[float, float, float] = (1, 2, 0.5)  # deviations: slope, shift, a group's shift
    chance_margin: float = 1.5  # a list must beat so many times blind guessing...
    significance: float = 1e-4  # ...this clearly, since it is tried at...
    lengths: tuple[int, ...] = tuple(5 * 2**n for n in range(10))  # ...each of these lengths
    rescored: int = 10_000  # edges that are scored again once the held-out facts are back
    compared_share: float = 0.4  # of those, which are compared with what they were
    doubtful: tuple[float, float] = (0.2, 0.02)  # between these, edges are mostly wrong...
    least_compared: int = 50  # ...and if fewer are, their neighbours in the list make up the count


_WRONG_SHARES = CompletenessConfig(
    most_odds=0.5,  # most facts are right, even where nothing tells them from corruptions
    rising_slopes=(0.2, 0.5, 1, 2),  # and where little does, the list rises only gently
    surest_deviation=0,  # even the worst fact of a graph may well be true
)


@dataclass(frozen=True)
class DoubtConfig:
    spare_folds: int = 2  # beyond a training's rounds, which keeps a check within twice its time
    max_folds: int = 5  # each trains the embedding again
    max_parts: int = 6  # of a fold, which are hidden in turn from all but what was trained...
    parted_facts: int = 200_000  # ...if the graph is this many times smaller than so many facts
    twin_share: float = 0.5  # with twins this common, a fact and its twin are hidden together
    corruptions: tuple[int, int] = (10_000, 30_000)  # of each kind: one for each fact, within these
    examples: int = 60_000  # facts that the trees learn from
    least_unlabelled: float = 0.002  # with fewer errors than this, a second fit repeats the first
    trees: TreeConfig = _DOUBT_TREES
    first_trees: TreeConfig = _FIRST_DOUBT_TREES
    shares: CompletenessConfig = _WRONG_SHARES
    regularity: float = 0.8  # a fact is an exception if it breaks a pattern that is this strong
    most_mild_errors: float = 0.05  # of a relation's facts. Any more exceptions are real ones
    displacing: float = 0.8  # of its doubt: with less from errors in a fact's place, it is an extra
    alternatives: int = 3  # for each end, and for the relation, that are tried in a suspect's place
    least_likely: float = 0.4  # a less likely one is not suggested


@dataclass(frozen=True)
class LabelShiftConfig:
    examples: int = 6000  # held-out facts, over all rounds, and as many wrong edges of each kind
    stray_share: float = 0.3  # for each rewired corruption, those with any entity at one end
    # Real mistakes are seldom as blatant as corruptions. At the power 0 they would look like facts.
    powers: tuple[float, ...] = (1, 2 / 3, 1 / 3)
    depths: tuple[int, ...] = (1, 5)  # guesses are drawn from the best so many for each fact
    trees: TreeConfig = _QUICKER_TREES
    unseen_rows: float = 2  # a list is taken to have these rows more, of which half are true...
    pooled_rows: float = 10  # ...and each relation these more, like the whole list's
    iterations: int = 200  # of expectation maximisation
    sampled_rows: int = 100_000  # of a longer list, from which its shares are estimated


@dataclass(frozen=True)
class ClassifierConfig:
    min_examples: int = 500  # true triples, and false ones. From fewer, trees learn mostly noise
    trees: TreeConfig = _QUICKER_TREES


@dataclass(frozen=True)
class PipelineConfig:
    effort: EffortConfig = EffortConfig()
    splits: SplitConfig = SplitConfig()
    schema: SchemaConfig = SchemaConfig()  # noqa: RUF009 (it is frozen)
    candidates: CandidateConfig = CandidateConfig()
    ranker: RankerConfig = RankerConfig()
    confidence: ConfidenceConfig = ConfidenceConfig()
    completeness: CompletenessConfig = CompletenessConfig()
    calibration: CalibrationConfig = CalibrationConfig()
    doubt: DoubtConfig = DoubtConfig()
    label_shift: LabelShiftConfig = LabelShiftConfig()
    classifier: ClassifierConfig = ClassifierConfig()
    prior_floor: float = 1e-7  # the chance of an answer that no signal believes in
    convincing: float = 0.1  # with no reason this strong, the fallback's evidence is shown too
    # By signal, the fields of its own config. Those that are left out keep their defaults.
    signals: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
