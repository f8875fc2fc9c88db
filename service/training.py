"""Training a model on the stored graph, with checkpoints to resume from."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from os import PathLike
from pathlib import Path
from time import perf_counter

import pandas as pd
from filelock import FileLock

from kgstore.adjacency import Ints
from kgstore.errors import KgstoreError
from kgstore.files import read_triples
from kgstore.folders import holding, make_private_folder, write_private_file
from kgstore.graph import Graph
from kgstore.models.follower import follow
from kgstore.models.predictor.audit import Audit
from kgstore.models.predictor.fitting import Training, fit_predictor, require_trainable
from kgstore.models.team import teamwork
from kgstore.progress import log
from kgstore.records import Rule, Triple
from kgstore.service.library import Model, file_stem, new_model, save_model
from kgstore.service.workspace import Workspace

Triples = str | PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Trained:
    model: str
    name: str
    seconds: float
    stages: dict[str, float]  # seconds
    epochs: float
    embedding_mrr: float | None  # on the facts that chose when to stop
    audit: Audit


def triples_of(source: Triples | None) -> list[Triple]:
    """The rows of a validation, test or query file, or of a frame."""
    return [] if source is None else read_triples(source)


def train(
    workspace: Workspace,
    training: Training,
    *,
    name: str | None = None,
    valid: Triples | None = None,
    resume: bool = False,
) -> Trained:
    """Train on the stored graph, and save the model as `name`, which defaults to its kind."""
    training.check()
    held, graph = triples_of(valid), workspace.store.read_graph()
    return fit(workspace, graph, held, training, name=name, resume=resume)[1]


def fit(
    workspace: Workspace,
    graph: Graph,
    valid: Sequence[Triple],
    training: Training,
    *,
    name: str | None = None,
    resume: bool = False,
    rules: Sequence[Rule] | None = None,
    save: bool = True,
) -> tuple[Model, Trained]:
    start, name = perf_counter(), training.model if name is None else name
    require_trainable(graph, training)
    held = validation_facts(graph, valid)
    if save:
        if resume:
            require_resumable(workspace, name, [graph], valid, training)
        with _checkpoints(workspace, name, _job(graph, held, training), resume) as folder:
            fitted = fit_predictor(graph, held, training, rules, folder)
            save_model(workspace, model := new_model(name, training, fitted.predictor, held))
    else:
        fitted = fit_predictor(graph, held, training, rules)
        model = new_model(name, training, fitted.predictor, held)
    history, seconds = fitted.history, perf_counter() - start
    audit = fitted.predictor.audit
    return model, Trained(
        training.model, name, seconds, fitted.seconds, history.epochs, history.best_mrr, audit
    )


@contextmanager
def leadership(device: str) -> Iterator[bool]:
    """Under torchrun, join the others. Is this the process that runs the job?

    The rest get False, once they have helped it to the end.
    """
    if "RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield True
        return
    with teamwork(device) as team:
        if team.rank:
            follow(team, device)
        yield team.rank == 0


def validation_facts(graph: Graph, valid: Sequence[Triple]) -> Ints:
    """The distinct triples that can validate: about known entities, and not already facts."""
    triples = graph.encode(valid)
    known, usable = triples[(triples >= 0).all(1)], _usable(graph, triples)
    causes = (
        f"{len(valid) - len(known):,} name an entity or relation that the graph lacks, "
        f"and {graph.contains(known).sum():,} are in the graph"
    )
    if valid and not len(usable):
        raise KgstoreError(f"No validation triple can be used: {causes}. Check --valid.")
    if len(usable) < len(valid):
        log.info("Using %d of %d validation triples: %s.", len(usable), len(valid), causes)
    return usable


def require_resumable(
    workspace: Workspace,
    name: str,
    graphs: Sequence[Graph],
    valid: Sequence[Triple],
    training: Training,
) -> None:
    """Refuse a checkpoint that is not of this training on one of these graphs."""
    record = _checkpoint_folder(workspace, name) / "job.json"
    jobs = (_job(graph, _usable(graph, graph.encode(valid)), training) for graph in graphs)
    if record.exists() and record.read_text(encoding="utf-8") not in jobs:
        raise KgstoreError(
            f"The checkpoint of {name!r} is for other facts or settings. "
            "Repeat the interrupted command's options, or leave out --resume."
        )


def _usable(graph: Graph, triples: Ints) -> Ints:
    known = triples[(triples >= 0).all(1)]
    return graph.with_triples(known[~graph.contains(known)]).triples


def _job(graph: Graph, valid: Ints, training: Training) -> str:
    """All that a checkpoint depends on."""
    facts = {"graph": graph.fingerprint, "valid": sha256(valid.tobytes()).hexdigest()}
    return json.dumps(facts | training.to_json() | {"device": None}, sort_keys=True)


def _checkpoint_folder(workspace: Workspace, name: str) -> Path:
    return workspace.home / "checkpoints" / file_stem("model", name)


@contextmanager
def _checkpoints(workspace: Workspace, name: str, job: str, resume: bool) -> Iterator[Path]:
    """A folder that is this job's alone, and is removed once the model is saved."""
    folder = _checkpoint_folder(workspace, name)
    record = folder / "job.json"
    make_private_folder(workspace.home)
    folder.parent.mkdir(exist_ok=True)
    with holding(FileLock(folder.with_suffix(".lock")), f"training {name!r}"):
        resuming = resume and record.exists() and record.read_text(encoding="utf-8") == job
        if resume and not resuming:
            log.info("There is no checkpoint of %r, so training starts from the beginning.", name)
        if not resuming:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            write_private_file(record, job)
        try:
            yield folder
        except KeyboardInterrupt:
            log.info("Saved a checkpoint. Add --resume to carry on from it.")
            raise
        shutil.rmtree(folder)
