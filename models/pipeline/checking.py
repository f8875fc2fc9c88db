"""Scoring every fact in a fold that hides it, since a fact is otherwise its own evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from kgstore.adjacency import Bools, Doubles, Floats, Ints, answer_counts, both_ways
from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.devices import choose_device
from kgstore.models.pipeline.confidence import SUMMARIES, Confidence
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.corruptions import CORRUPTIONS
from kgstore.models.pipeline.doubt import HeldOutEdges, doubts, doubts_of_exceptions
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.fitting import DEFAULTS, efforts, require_trainable
from kgstore.models.pipeline.splits import KFolds, k_folds, round_count
from kgstore.models.scorers import settings_for
from kgstore.models.signals.base import Budget, FeatureTable
from kgstore.models.training.options import TrainingJob
from kgstore.progress import log, stage


@dataclass(frozen=True)
class Checked:
    """A graph's facts with their doubts. An undirected pair is there once."""

    graph: Graph
    facts: Ints
    doubts: Doubles
    displacing: Bools  # if wrong, it may well have taken the place of a true fact
    lone: Bools  # it lacks the twin that most facts of its relation have
    backed: Bools  # a convincing rule implies it
    parts: Ints  # the part of a fold in which it was hidden
    folds: list[Archive]  # what the signals learned without each fold
    properties: list[str]  # those that mattered
    job: TrainingJob
    config: PipelineConfig

    def hiding(self, rows: Ints) -> Iterator[tuple[Ints, Signals]]:
        """These facts in groups, as positions in `rows`, with signals that never saw the group."""
        device = choose_device(self.job.training.device)
        for part in np.unique(self.parts[rows]):
            own = np.flatnonzero(self.parts[rows] == part)
            visible = self.graph.without(self.graph.mirrored(self.facts[rows[own]]))
            saved = self.folds[part % len(self.folds)]
            yield own, Signals.load(saved, visible, self.config, device)


def check_facts(graph: Graph, job: TrainingJob, config: PipelineConfig = DEFAULTS) -> Checked:
    """Training is costly, so there are few folds. Each is then hidden a part at a time."""
    require_trainable(graph, training := job.training)
    deadline, size = perf_counter() + (training.time_limit or np.inf), len(graph.triples)
    random, own = np.random.default_rng(training.seed), config.doubt
    count, budget = _plan(graph, job, config)
    parts = count * int(np.clip(budget.effort * own.parted_facts // size, 1, own.max_parts))
    split = k_folds(graph, parts, own.twin_share, training.seed)
    once = graph.with_triples(graph.once_each(graph.triples)).contains(graph.triples)
    wanted = int(np.clip(size, own.corruptions[0], budget.effort * own.corruptions[1]))
    signals, saved, found = None, [], list[list[HeldOutEdges]]()
    for fold in range(count):
        log.info("Hiding facts, fold %d of %d.", fold + 1, count)
        hidden = graph.triples[split.folds % count == fold]
        spent = replace(budget, name=str(fold), valid=hidden)
        signals = Signals.fit(graph.without(hidden), config, spent, signals)
        head = Confidence.of(signals)
        saved.append(signals.save())
        with stage("checking", job.seconds):
            for part in range(fold, parts, count):
                if (rows := split.folds == part).any():
                    seen = signals.over(graph.without(graph.triples[rows]))
                    asked = graph, split, rows & once, wanted // parts + 1, random
                    found.append(_describe(head, seen, *asked))
    assert signals is not None
    facts, *described = map(HeldOutEdges.joined, zip(*found, strict=True))
    edges = dict(zip(CORRUPTIONS, described, strict=True))
    # Where a graph has errors at both ends and they look alike, each end's share is only half.
    either = HeldOutEdges.joined([edges[end].every_other() for end in ("tail", "head")])
    kinds = [*zip(CORRUPTIONS.values(), described, strict=True), (CORRUPTIONS["tail"], either)]
    with stage("calibrating", job.seconds):
        fitting = [*head.directions, 0, -1], config, training.seed, deadline
        by_kind = np.column_stack(
            [doubts(facts, made, *fitting, undoes=kind.undoes) for kind, made in kinds]
        )
    # The kinds may look alike, and then their sum would count one error twice.
    doubt = np.maximum(by_kind.max(1), exceptions := doubts_of_exceptions(facts, either, own))
    in_place = [kind.in_place for kind, _ in kinds]
    displacing = np.maximum(by_kind[:, in_place].max(1), exceptions) >= own.displacing * doubt
    rows = np.searchsorted(graph.keys(graph.triples), graph.keys(facts.triples))
    backed = facts.features[:, SUMMARIES.index("precision")] >= config.convincing
    doubt *= config.confidence.ceiling
    by_fact = doubt, displacing, split.lone[rows], backed, split.folds[rows]
    return Checked(graph, facts.triples, *by_fact, saved, signals.properties, job, config)


def _plan(graph: Graph, job: TrainingJob, config: PipelineConfig) -> tuple[int, Budget]:
    """The folds, and each one's budget. Together they train for as long as a predictor does."""
    training, facts = job.training, len(graph.triples)
    effort = efforts(facts, training, config.effort)[1]
    rounds = round_count(facts, config.splits.share, effort, config.splits)
    count = min(rounds + config.doubt.spare_folds, config.doubt.max_folds)
    share = min((rounds + config.effort.further) / (count - 1), 1)
    epochs = share * settings_for(training.embedding, graph, training.settings).epochs
    shorter = replace(training, settings={**training.settings, "epochs": epochs})
    seconds = training.time_limit and config.effort.fused_training * training.time_limit / count
    return count, Budget(replace(job, training=shorter), effort, seconds)


def _describe(
    head: Confidence,
    signals: Signals,
    graph: Graph,
    split: KFolds,
    rows: Bools,
    corruptions: int,
    random: np.random.Generator,
) -> list[HeldOutEdges]:
    """The hidden facts, and then each kind of corruption."""
    facts, edges, lone = graph.triples[rows], [graph.triples[rows]], [split.lone[rows]]
    for kind in CORRUPTIONS.values():
        sources = facts if kind.in_place else signals.graph.triples
        drawn = random.permutation(len(sources))[np.arange(corruptions) % len(sources)]
        edges.append(graph.with_triples(kind.spoil(sources[drawn], graph, random)).triples)
        # An error may or may not have been entered with its twin.
        lone.append(split.twinned[edges[-1][:, 1]] & (random.random(len(edges[-1])) < 0.5))

    def summarise(table: FeatureTable) -> np.ndarray:
        return np.column_stack([head.describe_end(table), _contradiction(signals, table)])

    triples = np.concatenate(edges)
    forward, backward = np.split(signals.describe(both_ways(triples), head.names, summarise), 2)
    described = head.join_ends(triples, forward[:, :-1], backward[:, :-1]).features
    contradiction = np.maximum(forward[:, -1], backward[:, -1])
    features = np.column_stack([described, np.concatenate(lone), contradiction]).astype(np.float32)
    return [*map(HeldOutEdges, edges, np.split(features, np.cumsum([*map(len, edges)])[:-1]))]


def _contradiction(signals: Signals, table: FeatureTable) -> Floats:
    """A better answer contradicts an edge only if the query has room for just one."""
    heads, steps, _ = table.edges.T
    alone = answer_counts(signals.graph.adjacency, heads, steps) == 0
    factors = {"against": 1, "behind": -signals.schema.steps.single_share[steps] * alone}
    found = np.zeros(len(heads), np.float32)
    for column in signals.columns:
        if column.contradiction:
            found = np.maximum(found, table.columns[column.name] * factors[column.contradiction])
    return found
