"""The composed relations that a workspace knows by name.

Only the definition is stored. It is fitted when it is used, so it follows the graph and the model.
"""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass

import torch
from pydantic import TypeAdapter

from kgstore.adjacency import inverse_path
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.folders import write_private_file
from kgstore.models.archive import Archive, read_archive, require_format, write_archive
from kgstore.models.composers.methods import compose_scorer, require_method
from kgstore.models.composers.network import Network, train_network, training_rules
from kgstore.models.embeddings.relwalk import RelWalk
from kgstore.models.pipeline.combined import Combined
from kgstore.models.pipeline.composed_relation import ComposedRelation, joined_path
from kgstore.progress import log
from kgstore.records import Step
from kgstore.service.registry import Model, model_path
from kgstore.service.workspace import Workspace

FORMAT_VERSION = 1
FITTED_AT_ONCE = 32


@dataclass(frozen=True)
class Definition:
    name: str
    path: tuple[Step, ...]  # of the graph's own relations, however it was first written
    method: str


class Definitions:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self._workspace, self._model = workspace, model
        self._file = workspace.home / "composed.json"
        self._fitted: dict[Definition, ComposedRelation] = {}
        self.saved: dict[str, Definition] = {}

    def reload(self) -> None:
        self.saved = self.read()

    def __contains__(self, name: str) -> bool:
        return name in self.saved

    def identify(self, text: str) -> str:
        """The id of a composed relation, or of one of the graph's."""
        graph = self._model.graph
        return text if text in self else graph.relations[graph.relation(text)]

    def expand(self, step: str) -> tuple[Step, ...]:
        """`R` or `^R` in the graph's own relations. `R` may be composed."""
        graph = self._model.graph
        if step in self:
            return self.saved[step].path
        if step.startswith("^") and step[1:] in self and step not in graph.relations:
            path = [*map(graph.step_number, self.saved[step[1:]].path)]
            return tuple(map(graph.step, inverse_path(path)))
        try:
            return (graph.step(graph.parse_step(step)),)
        except UnknownNameError:
            known = {*graph.relations, *graph.relation_names.values(), *self.saved}
            raise UnknownNameError("relation", step.removeprefix("^"), known) from None

    def save(self, definition: Definition) -> None:
        with self._workspace.lock():
            self.saved = self.read() | {definition.name: definition}
            relations = [asdict(saved) for saved in self.saved.values()]
            document = {"format": FORMAT_VERSION, "relations": relations}
            write_private_file(self._file, json.dumps(document, indent=2))

    def open(self, name: str) -> ComposedRelation:
        return self.fit(self.saved[name])

    def fit(self, definition: Definition) -> ComposedRelation:
        if definition not in self._fitted:
            model, method = self._model, definition.method
            path = tuple(map(model.graph.step_number, definition.path))
            require_method(method, model.scorer, model.graph, path)
            along = joined_path(model.graph, path)
            network = self._network if method == "supervised" else None
            scorer = compose_scorer(
                method, model.scorer, model.graph, path, model.training.seed, network and network()
            )
            if len(self._fitted) == FITTED_AT_ONCE:
                del self._fitted[next(iter(self._fitted))]
            self._fitted[definition] = ComposedRelation(
                definition.name, path, method, model.graph, along, scorer, model.predictor
            )
        return self._fitted[definition]

    def combined(self, names: Collection[str]) -> Combined:
        """The model's relations, with those of these names that are composed."""
        composed = [self.open(name) for name in sorted(names) if name in self]
        return Combined(self._model.predictor, self._model.graph, composed)

    def _network(self) -> Network:
        """The supervised composer, which is trained when first needed and kept with its model."""
        model, scorer = self._model, self._model.scorer
        assert isinstance(scorer, RelWalk)
        file = model_path(self._workspace, model.name).with_suffix(".network")
        saved = read_archive(file, "Delete it, and compose again.") if file.exists() else None
        if saved and saved.document["model"] == model.id:
            return Network.from_state(saved.tensors).to(scorer.device)
        rules = training_rules(model.graph, scorer.relation_count)
        log.info("Training the composing network on %d rules...", len(rules))
        with torch.enable_grad():
            network = train_network(scorer, rules, model.training.seed)[0]
        with self._workspace.lock():
            write_archive(file, Archive({"model": model.id}, network.state_dict()))
        return network

    def read(self) -> dict[str, Definition]:
        """Those in the workspace at this moment."""
        if not self._file.exists():
            return {}
        try:
            document = json.loads(self._file.read_bytes())
        except ValueError as error:
            raise KgstoreError(f"{self._file} is damaged. Delete it, and compose again.") from error
        require_format(self._file, document["format"], FORMAT_VERSION)
        saved = TypeAdapter(list[Definition]).validate_python(document["relations"])
        return {definition.name: definition for definition in saved}
