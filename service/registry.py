"""A workspace's saved models, and opening one on the graph as it now stands."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from secrets import token_hex
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import torch
from pydantic import TypeAdapter

from kgstore.adjacency import Bools, Ints
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.models.archive import Archive, read_archive, write_archive
from kgstore.models.devices import choose_device
from kgstore.models.embeddings.base import Scorer
from kgstore.models.migrations import upgraded
from kgstore.models.pipeline.persistence import pack, unpack
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.signals.described import Described
from kgstore.models.signals.encoder import Encoder
from kgstore.models.training.options import FUSED, Training
from kgstore.progress import log
from kgstore.properties import Properties
from kgstore.service.descriptions import with_text_vectors
from kgstore.service.workspace import Workspace

SUFFIX = ".safetensors"
MAX_FILE_NAME = 200  # bytes, so that suffixes fit within the usual 255
# The share of a model's facts that the graph must have. Ids such as 1 recur in unrelated databases.
SAME_DATABASE_SHARE, OTHER_DATABASE_SHARE = 0.5, 0.95


@dataclass(frozen=True, eq=False)
class Model:
    """A predictor, and the current facts numbered as it numbers them. What is new comes last."""

    name: str
    id: str  # of this training, which a later one of the same name does not share
    training: Training
    predictor: Predictor
    graph: Graph
    trained: Ints  # the facts that it learned from, which may since have changed
    valid: Ints
    present: Bools  # False for an entity that has left the graph

    @property
    def scorer(self) -> Scorer[Any]:
        return self.predictor.scorer

    @property
    def described(self) -> list[str]:
        """Its signals that read properties."""
        signals = self.predictor.signals.members.values()
        return [own.name for own in signals if isinstance(own, Described) and own.columns]

    def relation(self, text: str) -> int:
        """A relation that the model can predict."""
        if (relation := self.graph.relation(text)) >= self.scorer.relation_count:
            raise KgstoreError(
                f"The relation {text!r} is newer than the model {self.name!r}. "
                "Run `kgstore train` again."
            )
        return relation


def file_stem(kind: str, name: str) -> str:
    """Any name, as a file name that stays inside its folder."""
    stem = quote(name, safe="").replace(".", "%2E")
    if not name.strip() or len(stem) > MAX_FILE_NAME:
        raise KgstoreError(f"{name[:40]!r} is empty or too long to name a {kind}. Choose another.")
    return stem


def model_path(workspace: Workspace, name: str) -> Path:
    return workspace.home / "models" / (file_stem("model", name) + SUFFIX)


def new_model(name: str, training: Training, predictor: Predictor, valid: Ints) -> Model:
    graph = predictor.graph
    everyone = np.ones(graph.entity_count, np.bool_)
    return Model(name, token_hex(8), training, predictor, graph, graph.triples, valid, everyone)


def save_model(workspace: Workspace, model: Model) -> None:
    """Replace any model of this name, all at once."""
    graph, known = model.graph, {"trained": model.trained, "valid": model.valid}
    facts = Archive({}, {name: torch.tensor(triples).int() for name, triples in known.items()})
    archive = Archive.of_parts(
        pack(model.predictor).parts() | {"facts": facts},
        id=model.id,
        database=workspace.store.database_id,
        training=asdict(model.training),
        entities=list(graph.entities),
        relations=list(graph.relations),
        undirected=sorted(graph.undirected),
        described=model.described,
    )
    write_archive(model_path(workspace, model.name), archive)


def open_model(
    workspace: Workspace,
    use: str | None,
    device: str,
    stored: Graph,
    properties: Callable[[], Properties],
    *,
    save: bool = True,
) -> Model:
    """The model named `use`, or else the default predictor, or else the only model there is.

    `save` is for the vectors of any text that is new.
    """
    place, name = choose_device(device), choose_model(workspace, use)
    if use is None:
        log.info("Using the model %r.", name)
    archive = upgraded(read_archive(model_path(workspace, name), "Run `kgstore train` again."))
    document = archive.document
    entities, relations = document["entities"], document["relations"]
    trained, valid = (archive.tensors[f"facts/{p}"].long().numpy() for p in ("trained", "valid"))
    undirected = stored.undirected.union(document["undirected"])
    graph = replace(stored.renumbered(entities, relations), undirected=undirected).symmetric
    training = TypeAdapter(Training).validate_python(document["training"])
    graph = replace(graph, properties=properties()) if document["described"] else graph
    if training.text_model is not None and Encoder.name in document["described"]:
        graph = with_text_vectors(graph, training.text_model, device, workspace.home, save=save)
    predictable = graph.with_relations(len(relations))
    same_database = document["database"] == workspace.store.database_id
    needed = SAME_DATABASE_SHARE if same_database else OTHER_DATABASE_SHARE
    if predictable.contains(trained).mean() < needed:
        raise KgstoreError(
            f"The model {name!r} was trained on another graph. Run `kgstore train` on this one, "
            "or check --home, NEO4J_URI, --label and --type."
        )
    if new := graph.entity_count - len(entities):
        log.info("%s entities are newer than the model, and are placed by their neighbours.", new)
    there = set(stored.entities)
    present = np.array([entity in there for entity in graph.entities])
    predictor = unpack(archive, predictable, place)
    return Model(name, document["id"], training, predictor, graph, trained, valid, present)


def choose_model(workspace: Workspace, use: str | None) -> str:
    names = sorted(unquote(path.stem) for path in (workspace.home / "models").glob(f"*{SUFFIX}"))
    if not names:
        raise KgstoreError(
            f"There is no model in {workspace.home}. Run `kgstore train` or `kgstore complete`."
        )
    if use is not None:
        if use not in names:
            raise UnknownNameError("model", use, names)
        return use
    if FUSED not in names and len(names) > 1:
        raise KgstoreError(f"Choose a model with --use: {', '.join(map(repr, names))}.")
    return FUSED if FUSED in names else names[0]
