"""Training a model on the stored graph, with checkpoints to resume from."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from time import perf_counter
from typing import Any, Unpack

from filelock import FileLock

from kgstore.adjacency import Ints
from kgstore.errors import KgstoreError
from kgstore.files import TripleFile
from kgstore.files.options import Reading
from kgstore.folders import holding, make_private_folder, write_private_file
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import Audit
from kgstore.models.pipeline.fitting import fit_predictor, require_trainable
from kgstore.models.training.options import FUSED, Training, TrainingJob
from kgstore.progress import log
from kgstore.records import Rule, Triple
from kgstore.service.arguments import Count, Device, Missing, Names, Positive, Seed, Table
from kgstore.service.completeness import Estimate, estimate
from kgstore.service.descriptions import described, require_encoders, with_text_vectors
from kgstore.service.registry import Model, file_stem, new_model, save_model
from kgstore.service.session import Session


@dataclass(frozen=True)
class Trained:
    model: str
    name: str
    seconds: float
    stages: dict[str, float]  # seconds
    epochs: float
    embedding_mrr: float | None  # on the facts that chose when to stop
    audit: Audit
    completeness: Estimate
    properties: list[str]  # those that mattered


@dataclass(frozen=True)
class TrainingRequest:
    """The options that `train` and `complete` share, checked as far as can be with no graph."""

    training: Training
    name: str
    valid_file: TripleFile | None
    resume: bool
    valid: Sequence[Triple] = ()  # once it has been checked against the graph

    @classmethod
    def of(
        cls,
        model: str,
        name: str | None,
        valid: Table | None,
        seed: int,
        device: str,
        time_limit: float | None,
        resume: bool,
        dimension: int | None,
        epochs: float | None,
        settings: Mapping[str, Any] | None,
        partners: Iterable[str],
        missing: float | None,
        no_properties: bool,
        text_model: str | None,
        reading: Reading,
    ) -> "TrainingRequest":
        named = {"dimension": dimension, "epochs": epochs}
        changes = {**(settings or {}), **{k: v for k, v in named.items() if v is not None}}
        training = Training(
            model,
            seed,
            device,
            time_limit,
            changes,
            tuple(partners),
            missing,
            not no_properties,
            text_model,
        )
        training.check()
        if text_model is not None:
            require_encoders()
        file_stem("model", name := model if name is None else name)
        return cls(training, name, None if valid is None else TripleFile(valid, **reading), resume)

    def checked(self, session: Session, graph: Graph, *others: Graph) -> "TrainingRequest":
        """Find the other mistakes. A checkpoint may be of `graph` or of one of the `others`."""
        require_trainable(graph, self.training)
        request = replace(self, valid=self.valid_file.matched(graph) if self.valid_file else [])
        validation_facts(graph.symmetric, request.valid)
        record = self.checkpoints(session) / "job.json"
        jobs = map(request.description, (graph, *others))
        if self.resume and record.exists() and record.read_text(encoding="utf-8") not in jobs:
            raise KgstoreError(
                f"The checkpoint of {self.name!r} is for other facts or settings. "
                "Repeat the interrupted command's options, or leave out --resume."
            )
        return request

    def description(self, graph: Graph) -> str:
        """All that a checkpoint depends on."""
        valid = sha256(repr(self.valid).encode()).hexdigest()
        facts = {"graph": graph.symmetric.fingerprint, "valid": valid, "device": None}
        return json.dumps(asdict(self.training) | facts, sort_keys=True)

    def checkpoints(self, session: Session) -> Path:
        return session.home / "checkpoints" / file_stem("model", self.name)


def train(
    session: Session,
    *,
    model: str = FUSED,
    name: str | None = None,
    valid: Table | None = None,
    seed: Seed = 0,
    device: Device = "auto",
    time_limit: Positive | None = None,
    resume: bool = False,
    dimension: Count | None = None,
    epochs: Positive | None = None,
    settings: Mapping[str, Any] | None = None,
    partners: Names = (),
    missing: Missing | None = None,
    no_properties: bool = False,
    text_model: str | None = None,
    **reading: Unpack[Reading],
) -> Trained:
    """Train on the stored graph, and save the model as `name`, which defaults to its kind."""
    request = TrainingRequest.of(
        *(model, name, valid, seed, device, time_limit, resume),
        *(dimension, epochs, settings, partners),
        *(missing, no_properties, text_model, reading),
    )
    graph = session.graph()
    return fit(session, graph, request.checked(session, graph))[1]


def fit(
    session: Session,
    graph: Graph,
    request: TrainingRequest,
    rules: Sequence[Rule] | None = None,
    *,
    save: bool = True,
) -> tuple[Model, Trained]:
    start, training, name = perf_counter(), request.training, request.name
    rules = None if graph.undirected else rules  # those saw one direction
    graph = as_learned(session, graph, training, save=save)
    valid = graph.with_triples(
        validation_facts(graph, request.valid, quietly=True)
    ).symmetric.triples
    with _checkpoints(session, graph, request) if save else nullcontext() as folder:
        predictor = fit_predictor(
            graph, valid, job := TrainingJob(training, folder, session.group), rules
        )
        model = new_model(name, training, predictor, valid)
        if save:
            save_model(session, model)
    history = predictor.signals.history
    figures = perf_counter() - start, job.seconds, history.epochs, history.best_mrr
    return model, Trained(
        training.model,
        name,
        *figures,
        predictor.audit,
        estimate(model),
        predictor.signals.properties,
    )


def as_learned(session: Session, graph: Graph, training: Training, *, save: bool = True) -> Graph:
    """The graph with all that this training reads, and with undirected facts both ways."""
    if training.properties:
        graph = described(graph, session.properties(), session.store.choices.ignored)
    if training.text_model is not None:
        graph = with_text_vectors(
            graph, training.text_model, training.device, session.home, save=save
        )
    return graph.symmetric


def validation_facts(graph: Graph, valid: Sequence[Triple], *, quietly: bool = False) -> Ints:
    """The distinct triples that can validate: about known entities, and not already facts."""
    known = graph.encode_known(valid)
    usable = graph.with_triples(known[~graph.contains(known)]).triples
    causes = (
        f"{len(valid) - len(known):,} name an entity or relation that the graph lacks, "
        f"and {graph.contains(known).sum():,} are in the graph"
    )
    if valid and not len(usable):
        raise KgstoreError(f"No validation triple can be used: {causes}. Check --valid.")
    if len(usable) < len(valid) and not quietly:
        log.info("Using %d of %d validation triples: %s.", len(usable), len(valid), causes)
    return usable


@contextmanager
def _checkpoints(session: Session, graph: Graph, request: TrainingRequest) -> Iterator[Path]:
    """A folder that is this job's alone, and is removed once the model is saved."""
    folder, job, name = request.checkpoints(session), request.description(graph), request.name
    record = folder / "job.json"
    make_private_folder(session.home)
    folder.parent.mkdir(exist_ok=True)
    with holding(FileLock(folder.with_suffix(".lock")), f"training {name!r}"):
        if not (request.resume and record.exists() and record.read_text(encoding="utf-8") == job):
            if request.resume:
                log.info("There is no checkpoint of %r, so training starts afresh.", name)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            write_private_file(record, job)
        try:
            yield folder
        except KeyboardInterrupt:
            log.info("Saved a checkpoint. Add --resume to carry on from it.")
            raise
        shutil.rmtree(folder)
