"""Every budget and threshold of the pipeline, with its reason. A model is saved with its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
    scores: float = 8e8  # queries × entities, which bounds the time of the search
    queries: tuple[int, int] = (500, 40_000)  # the least and the most that are asked
    edges: tuple[int, int] = (2000, 80_000)  # the least and the most that are scored
    edges_per_fact: int = 4  # a small graph does not need the most
    min_step_chance: float = 0.05  # an entity may lack a step that this share of its like have
    empty_queries: int = 8_000_000  # such queries, with no answer yet, that are weighed up
    checked_per_edge: int = 4  # conclusions that are checked for each place, as many cannot be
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


@dataclass(frozen=True)
class ConfidenceConfig:
    # The trees start from log(weight × (the rule's odds + the answer's likelihood) + floor).
    start_weight: float = 0.1  # only the hidden tenth of the true edges count as right
    start_ceiling: float = 1.1  # in place of 1 in the rule's odds, which keeps them finite
    start_floor: float = 0.003  # the odds of an edge with no evidence
    start_flattening: float = 2  # divides the log odds, or their worst mistakes outlast the trees
    start_shift: float = -1.5  # keeps an edge with no evidence about where it was
    least_missing: float = 1e-3  # so that a query that seems complete has a finite logarithm
    min_examples: int = 10  # hidden facts among the candidates, below which no trees are grown
    hard_per_example: int = 5  # the likeliest wrong candidates, which are all learned from
    easy_share: float = 0.25  # of the others: they are plainly wrong, and a sample teaches as much
    sure_share: float = 0.5  # more shows only that the graph lacks fewer facts than were hidden
    ceiling: float = 0.98  # hidden facts cannot tell the most confident edges apart
    tie_break: float = 100  # far more than the scores of those edges differ by
    unlinked_bonus: float = 0.3  # to the rule's precision, for an edge between unlinked entities
    min_unlinked: int = 100  # fewer such edges say nothing of whether they deserve it
    complete_share: float = 0.75  # above it, the graph has few gaps between linked entities
    trees: TreeConfig = TreeConfig(
        rounds=300,
        learning_rate=0.07,
        feature_fraction=0.3,
        leaves=Scaled(2.5, 4, 48),
        leaf_size=Scaled(50, 5, 50),
        l2=Scaled(100, 1, 20),
    )


@dataclass(frozen=True)
class CalibrationConfig:
    first_bin: Scaled = Scaled(4, 8, 60)  # edges, by the hidden facts that were found
    bin_growth: float = 1.15  # right edges thin out down the list, so bins must widen
    standard_errors: float = 2  # by which two shares must differ to be told apart
    chance_margin: float = 1.5  # a list must beat so many times blind guessing...
    significance: float = 1e-4  # ...this clearly, since it is tried at...
    lengths: tuple[int, ...] = tuple(5 * 2**n for n in range(10))  # ...each of these lengths


@dataclass(frozen=True)
class PipelineConfig:
    effort: EffortConfig = EffortConfig()
    splits: SplitConfig = SplitConfig()
    schema: SchemaConfig = SchemaConfig()  # noqa: RUF009 (it is frozen)
    candidates: CandidateConfig = CandidateConfig()
    ranker: RankerConfig = RankerConfig()
    confidence: ConfidenceConfig = ConfidenceConfig()
    calibration: CalibrationConfig = CalibrationConfig()
    prior_floor: float = 1e-7  # the chance of an answer that no signal believes in
    convincing: float = 0.1  # with no reason this strong, the fallback's evidence is shown too
    # By signal, the fields of its own config. Those that are left out keep their defaults.
    signals: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
