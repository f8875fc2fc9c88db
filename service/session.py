"""The graph and the open model, kept from one call to the next for as long as they are current."""

from pathlib import Path

from kgstore.graph import Graph
from kgstore.service.library import choose_model, model_path, open_model
from kgstore.service.prediction import Oracle
from kgstore.service.workspace import Workspace


class Session:
    """Each call asks Neo4j for its last transaction, so it sees the user's own writes too."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._graph: tuple[frozenset[str], Graph] | None = None
        self._oracle: tuple[object, object, Oracle] | None = None

    def graph(self) -> Graph:
        """The stored facts. It is the same object until they, or their names, change."""
        version = self.workspace.store.version()
        if self._graph is None or self._graph[0] != version:
            graph = self.workspace.store.read_graph()
            same = self._graph is not None and self._graph[1].same_as(graph)
            self._graph = version, self._graph[1] if self._graph and same else graph
        return self._graph[1]

    def oracle(self, use: str | None = None, device: str = "auto") -> Oracle:
        name, graph = choose_model(self.workspace, use), self.graph()
        model = name, device, graph, _stamp(model_path(self.workspace, name))
        decisions = self._graph and self._graph[0], _stamp(self.workspace.home / "composed.json")
        if self._oracle is None or self._oracle[0] != model:
            oracle = Oracle(self.workspace, open_model(self.workspace, use, device, graph))
        else:
            oracle = self._oracle[2]
            if self._oracle[1] != decisions:
                oracle.refresh()
        self._oracle = model, decisions, oracle
        return oracle


def _stamp(file: Path) -> tuple[int, int] | None:
    """What changes when a file is replaced."""
    status = file.stat() if file.exists() else None
    return status and (status.st_ino, status.st_mtime_ns)
