"""Training a predictor: rehearse on held-out facts, learn from that, and then use every fact."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import ceil
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from kgstore.adjacency import Ints
from kgstore.engine.path_rules import PathRules, mine_path_rules
from kgstore.engine.rules import mine_rules
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.limits import require_memory
from kgstore.models.checkpoints import History
from kgstore.models.devices import choose_device
from kgstore.models.predictor.audit import audit
from kgstore.models.predictor.composed import Composed, rule_thresholds
from kgstore.models.predictor.confidence import Confidence, fit_confidence
from kgstore.models.predictor.features import Sources
from kgstore.models.predictor.holdout import AUDIT_FOLD, SHARE, folds, hold_out
from kgstore.models.predictor.predictor import Predictor
from kgstore.models.predictor.proposals import Budget
from kgstore.models.predictor.ranker import Examples, fit_ranker, gather_examples
from kgstore.models.predictor.rounds import Round, rehearse
from kgstore.models.scorers import SCORERS, new_scorer, training_memory
from kgstore.models.scorers.base import Scorer
from kgstore.models.trainer import Schedule, Trainer
from kgstore.models.tuning import tuned
from kgstore.progress import log, stage
from kgstore.records import Rule

FUSED = "fused"
MIN_FACTS = 30
BASE_MEMORY, MEMORY_PER_FACT = 10**9, 800  # bytes, besides the embedding
MIN_VALID = 200  # fewer validation facts than this are too few to rehearse on
HELD_OUT_WANTED = 6000  # a small graph takes several rounds to hold out this many facts
RULE_WORK = 2e9  # edge visits
RANKER_QUERIES = 32_000
FULL_EFFORT_SECONDS = 480  # under a shorter time limit, every budget shrinks in proportion
EMBEDDING_EFFORT = 0.1  # a bare embedding needs only a confidence and reasons
CATCH_UP = 0.15  # of the epochs, spent on all the facts once some have served as held out


@dataclass(frozen=True)
class Training:
    """What the user may choose."""

    model: str = FUSED
    seed: int = 0
    device: str = "auto"
    time_limit: float | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the embedding's settings
    partners: tuple[str, ...] = ()  # other embeddings, whose scores join the ranker if they help

    @classmethod
    def of(
        cls,
        model: str,
        seed: int,
        device: str,
        time_limit: float | None,
        dimension: int | None,
        epochs: float | None,
        settings: Mapping[str, Any] | None,
        partners: Iterable[str],
    ) -> "Training":
        """From the options of the command line and of `Project`."""
        named = {"dimension": dimension, "epochs": epochs}
        changes = {**(settings or {}), **{k: v for k, v in named.items() if v is not None}}
        return cls(model, seed, device, time_limit, changes, tuple(partners))

    @property
    def embedding(self) -> str:
        return "complex" if self.model == FUSED else self.model

    def check(self) -> None:
        """Find the mistakes that need no graph."""
        choose_device(self.device)
        if self.model not in (models := (FUSED, *SCORERS)):
            raise UnknownNameError("model", self.model, models)
        if self.partners and self.model != FUSED:
            raise KgstoreError(f"Only the {FUSED} model takes other embeddings. Leave out --with.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Training":
        return cls(**{**saved, "partners": tuple(saved["partners"])})


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    history: History  # of the embedding, on the last round
    seconds: dict[str, float]  # by stage


def require_trainable(graph: Graph, training: Training) -> None:
    """Refuse, before any work is done, a job that cannot succeed."""
    if (facts := len(graph.triples)) < MIN_FACTS:
        raise KgstoreError(
            f"The graph has {facts} facts, which is too few to learn from. "
            f"It needs at least {MIN_FACTS}: load more with `kgstore ingest FILE`."
        )
    needed = training_memory(training.embedding, graph, training.changes)
    needed += sum(training_memory(partner, graph, {}) for partner in training.partners)
    require_memory(
        f"Training {training.model}",
        needed + BASE_MEMORY + MEMORY_PER_FACT * facts,
        "Use a smaller --dimension, or part of the graph (--type, --label).",
    )


def fit_predictor(
    graph: Graph,
    valid: Ints,
    training: Training,
    rules: Sequence[Rule] | None = None,
    checkpoints: Path | None = None,
) -> Fitted:
    """Train on `graph`. `valid` is only ever held out. `rules` are its A ∧ B ⇒ C, if mined."""
    require_trainable(graph, training)
    return _Job(graph, valid, training, checkpoints).run(rules)


class _Job:
    def __init__(
        self, graph: Graph, valid: Ints, training: Training, checkpoints: Path | None
    ) -> None:
        self.graph, self.valid, self.training = graph, valid, training
        self.checkpoints, self.fused = checkpoints, training.model == FUSED
        self.known = graph.with_triples(np.concatenate([graph.triples, valid]))
        self.seconds: dict[str, float] = {}
        limit, facts = training.time_limit, len(graph.triples)
        self.deadline = perf_counter() + (limit or np.inf)
        # A small graph needs little of any budget, so only a very short limit cuts into its work.
        needed = FULL_EFFORT_SECONDS * min(facts / 200_000, 1)
        self.effort = float(np.clip((limit or needed) / needed, 0.02, 1))
        self.hurried, self.changes = self.effort < 1, training.changes
        if not self.fused:
            self.effort *= float(np.clip(5000 / facts, EMBEDDING_EFFORT, 1))
        self.budget = Budget.for_graph(graph, self.effort)
        self.given = len(valid) >= MIN_VALID
        self.share = min(len(valid) / facts, 0.3) if self.given else SHARE
        wanted = HELD_OUT_WANTED * (self.effort if self.fused else 0.02)
        self.rounds = min(ceil(wanted / (self.share * facts)), 10 if facts < 1000 else 4)

    def run(self, rules: Sequence[Rule] | None) -> Fitted:
        graph, seed = self.graph, self.training.seed
        rounds, examples = [], []
        for number in range(self.rounds):
            if self.rounds > 1:
                log.info("Holding out facts, round %d of %d.", number + 1, self.rounds)
            last_is_given = self.given and number == self.rounds - 1
            held = self.valid if last_is_given else hold_out(graph, self.share, seed, number)
            fitting = held[folds(held) != AUDIT_FOLD]
            visible = graph if last_is_given else graph.without(held)
            trainers, history = self._train(visible, fitting, number)
            scorer, *partners = (trainer.scorer for trainer in trainers)
            sources = Sources(visible, scorer, *self._mine(visible, scorer, None))
            with stage("rehearsing", self.seconds):
                rounds.append(rehearse(sources, held, self.known, self.budget))
            if self.fused and len(fitting):
                with stage("retrieving", self.seconds):
                    limit = int(self.effort * min(RANKER_QUERIES, 1.5e9 / graph.entity_count))
                    examples.append(
                        gather_examples(sources, partners, fitting, self.known, limit, seed)
                    )

        with stage("calibrating", self.seconds):
            confidence = self._calibrate(rounds)
            report = audit([round_.trial(confidence) for round_ in rounds], self.share)
        del rounds
        path_rules, composed = sources.rules, sources.composed
        if not self.given:
            self._catch_up(trainers, history)
            path_rules, composed = self._mine(graph, scorer, rules)
        predictor = Predictor(graph, scorer, path_rules, confidence, report, self.budget)
        if self.fused:
            with stage("fitting the ranker", self.seconds):
                ranker, helped = fit_ranker(Examples.joined(examples), seed, self.deadline)
            if partners:
                log.info(
                    "The other embeddings %s on validation.", "help" if helped else "do not help"
                )
            kept = partners if helped else ()
            predictor = replace(predictor, ranker=ranker, composed=composed, partners=kept)
        return Fitted(predictor, history, self.seconds)

    def _train(self, graph: Graph, valid: Ints, number: int) -> tuple[list[Trainer], History]:
        training, trainers, histories = self.training, [], []
        if number == 0 and not self.hurried:
            with stage("tuning", self.seconds):
                self.changes = tuned(
                    training.embedding,
                    graph,
                    valid,
                    training.changes,
                    seed=training.seed,
                    device=training.device,
                    checkpoints=self.checkpoints,
                )
        models = [(training.embedding, self.changes), *((p, {}) for p in training.partners)]
        with stage("training", self.seconds):
            for model, changes in models:
                scorer = new_scorer(model, graph, training.seed, **changes)
                trainers.append(Trainer(scorer, seed=training.seed, device=training.device))
                schedule = self._schedule(f"{number}-{len(trainers)}", 1.0)
                histories.append(trainers[-1].fit(graph, valid, schedule))
        return trainers, histories[0]

    def _catch_up(self, trainers: Sequence[Trainer], history: History) -> None:
        with stage("training", self.seconds):
            for place, trainer in enumerate(trainers):
                schedule = self._schedule(f"all-{place}", CATCH_UP)
                trainer.fit(self.graph, None, replace(schedule, epochs=CATCH_UP * history.epochs))

    def _schedule(self, name: str, length: float) -> Schedule:
        """One embedding's part of the time limit, and its checkpoint."""
        limit, runs = self.training.time_limit, self.rounds + CATCH_UP * (not self.given)
        share = (0.4 if self.fused else 0.85) * length / runs / (1 + len(self.training.partners))
        checkpoint = self.checkpoints and self.checkpoints / f"{name}.safetensors"
        return Schedule(time_limit=limit and share * limit, checkpoint=checkpoint)

    def _mine(
        self, graph: Graph, scorer: Scorer[Any], rules: Sequence[Rule] | None
    ) -> tuple[PathRules, Composed | None]:
        seed, composed = self.training.seed, None
        with stage("mining rules", self.seconds):
            work = self.effort * min(RULE_WORK, 3e4 * len(graph.triples))
            path_rules = mine_path_rules(graph, work, seed)
            if self.fused and rules is None:
                support, jaccard = rule_thresholds(graph)
                rules = mine_rules(graph, min_support=support, min_jaccard=jaccard)
        if self.fused and rules:
            with stage("composing", self.seconds):
                composed = Composed.fit(scorer, graph, rules, seed)
        return path_rules, composed

    def _calibrate(self, rounds: Sequence[Round]) -> Confidence:
        parts = [
            (round_.features[rows], round_.right[rows], round_.folds[rows])
            for round_ in rounds
            for rows in [round_.folds != AUDIT_FOLD]
        ]
        features, right, own_folds = map(np.concatenate, zip(*parts, strict=True))
        chance = float(np.mean([round_.chance for round_ in rounds]))
        return fit_confidence(features, right, own_folds, chance, self.training.seed, self.deadline)
