"""Training a predictor: validate on hidden facts, learn from that, and then use every fact."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from time import perf_counter

import numpy as np

from kgstore.adjacency import Ints
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.limits import require_memory
from kgstore.models.pipeline.audit import audit
from kgstore.models.pipeline.calibration import fit_confidence, without_drift
from kgstore.models.pipeline.candidates import SearchBudget
from kgstore.models.pipeline.confidence import Confidence
from kgstore.models.pipeline.config import EffortConfig, PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.label_shift import draw_examples, fit_origins
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.pipeline.ranker import Examples, fit_ranker, gather_examples
from kgstore.models.pipeline.splits import plan_splits
from kgstore.models.pipeline.validation import validation_run
from kgstore.models.scorers import training_memory
from kgstore.models.signals.base import Budget
from kgstore.models.training.options import Training, TrainingJob
from kgstore.progress import log, stage
from kgstore.records import Rule

MIN_FACTS = 30
BASE_MEMORY, MEMORY_PER_FACT, MEMORY_PER_ENTITY = 10**9, 800, 1024  # bytes, besides the embedding
DEFAULTS = PipelineConfig()


def require_trainable(graph: Graph, training: Training) -> None:
    """Refuse, before any work is done, a job that cannot succeed."""
    if (facts := len(graph.triples)) < MIN_FACTS:
        raise KgstoreError(
            f"The graph has {facts} facts, which is too few to learn from. "
            f"It needs at least {MIN_FACTS}: load more with `kgstore ingest FILE`."
        )
    needed = training_memory(training.embedding, graph, training.settings)
    needed += sum(training_memory(model, graph, {}) for model in training.ensemble)
    require_memory(
        f"Training {training.model}",
        needed + BASE_MEMORY + MEMORY_PER_FACT * facts + MEMORY_PER_ENTITY * graph.entity_count,
        "Use a smaller --dimension, or part of the graph (--type, --label).",
    )


def fit_predictor(
    graph: Graph,
    valid: Ints,
    job: TrainingJob,
    rules: Sequence[Rule] | None = None,
    config: PipelineConfig = DEFAULTS,
) -> Predictor:
    """Train on `graph`. `valid` is only ever hidden. `rules` are its A ∧ B ⇒ C, if mined."""
    require_trainable(graph, training := job.training)
    deadline, seed = perf_counter() + (training.time_limit or np.inf), training.seed
    time_share, effort = efforts(len(graph.triples), training, config.effort)
    hidden_wanted = effort if training.fused else config.splits.bare_share
    share, splits = plan_splits(graph, valid, hidden_wanted, seed, config.splits)
    given, known = splits[-1].given, graph.with_triples(np.concatenate([graph.triples, valid]))
    search = SearchBudget.for_graph(graph, effort, config.candidates)
    seconds = _embedding_seconds(training, len(splits), given, config.effort)
    budget = Budget(job, effort, seconds, tuning=time_share == 1, ranking=training.fused)

    signals, runs, examples, drawn = None, [], [], []
    random, wanted = (
        np.random.default_rng(seed),
        ceil(effort * config.label_shift.examples / len(splits)),
    )
    for number, split in enumerate(splits):
        if len(splits) > 1:
            log.info("Holding out facts, round %d of %d.", number + 1, len(splits))
        own = replace(budget, name=str(number), valid=split.stopping, last=split.given)
        later = np.concatenate([valid[:0], *(other.hidden for other in splits[number + 1 :])])
        own = replace(own, later=later, rules=rules if split.given else None)
        signals = Signals.fit(split.visible(graph), config, own, signals)
        head = Confidence.of(signals)
        with stage("validating", job.seconds):
            runs.append(validation_run(signals, head, split.hidden, known, search))
            drawn.append(draw_examples(signals, split.hidden, known, wanted, random))
        if training.fused and len(split.hidden):  # the audit never asks the ranker
            with stage("retrieving", job.seconds):
                examples.append(gather_examples(signals, split.hidden, known, effort, seed))
    assert signals is not None

    with stage("calibrating", job.seconds):
        confidence = fit_confidence(head, runs, training, deadline)
        report = audit([run.trial(confidence) for run in runs], share, confidence.gains(signals))
        origins = fit_origins(confidence, runs, drawn, seed, deadline)
    if not given:
        further = config.effort.further
        own = replace(budget, seconds=seconds and further * seconds, further=further, rules=rules)
        signals = Signals.fit(graph, config, own, signals)
        with stage("calibrating", job.seconds):
            confidence = without_drift(confidence, runs, signals, search.edges)
    del runs
    if not training.fused:
        return Predictor(signals, confidence, report, search, origins=origins)
    with stage("fitting the ranker", job.seconds):
        ranker = fit_ranker(signals, Examples.joined(examples), seed, deadline)
    signals = _without_unread(signals, ranker.columns)
    return Predictor(signals, confidence, report, search, ranker, origins)


def efforts(facts: int, training: Training, config: EffortConfig) -> tuple[float, float]:
    """The share of a full job's time that there is, and of the usual work that is to be done."""
    needed = config.full_seconds * min(facts / config.full_facts, 1)
    time_share = float(np.clip((training.time_limit or needed) / needed, config.least, 1))
    bare = float(np.clip(config.bare_facts / facts, config.bare_least, 1))
    return time_share, time_share * (1 if training.fused else bare)


def _embedding_seconds(
    training: Training, rounds: int, given: bool, config: EffortConfig
) -> float | None:
    """One embedding's part of the time limit, in one round."""
    share = config.fused_training if training.fused else config.bare_training
    runs = (rounds + config.further * (not given)) * (1 + len(training.ensemble))
    return training.time_limit and share * training.time_limit / runs


def _without_unread(signals: Signals, read: Sequence[str]) -> Signals:
    tried = [signal for signal in signals.members.values() if signal.optional and signal.columns]
    unread = [signal.name for signal in tried if signal.columns[0].name not in read]
    for signal in tried:
        outcome = "does not help" if signal.name in unread else "helps"
        log.info("The %s %s on validation.", signal.name, outcome)
    return signals.without(unread)
