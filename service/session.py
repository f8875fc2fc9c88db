"""What the command line, `Project` and HTTP all work through."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from kgstore.graph import Graph
from kgstore.properties import Properties
from kgstore.service.workspace import Workspace

if TYPE_CHECKING:
    from kgstore.models.training.distributed import ProcessGroup
    from kgstore.service.inference import Inference


class Session(Workspace):
    """A workspace that keeps its graph and its open model for as long as they are current.

    Each call asks Neo4j for its last transaction, so it sees the user's own writes too.
    """

    group: "ProcessGroup | None" = None  # the processes that help to train, under torchrun
    _read: tuple[Hashable, Graph] | None = None  # the database's version, and its graph then
    _properties: tuple[Hashable, Properties] | None = None  # likewise
    _inference: "Inference | None" = None
    _opened: Hashable = None  # all that the open model rests on
    _described: object = None  # the properties that it was opened with
    _refreshed: Hashable = None  # all that its rejections and composed relations rest on

    def graph(self) -> Graph:
        """The stored facts. It is the same object until they, or their names, change."""
        return self._current()[1]

    def properties(self) -> Properties:
        """As models read them. It is the same object until they change."""
        version, read = self.store.version(), self._properties
        if read is None or version != read[0]:
            found = self.store.read_properties()
            self._properties = read = version, read[1] if read and read[1] == found else found
        return read[1]

    def inference(self, use: str | None = None, device: str = "auto") -> "Inference":
        """The model named `use`, or else the default, on the graph as it now stands."""
        from kgstore.service import inference, registry  # torch is slow to import

        name, (version, graph) = registry.choose_model(self, use), self._current()
        opened = name, device, graph, _stamp(registry.model_path(self, name))
        refreshed = version, _stamp(self.home / "composed.json")
        reads_properties = self._inference is not None and self._inference.model.described
        stale = reads_properties and self._described is not self.properties()
        if self._inference is None or opened != self._opened or stale:
            self._inference = None  # two open models may not fit in memory
            self._inference = inference.Inference(
                self, registry.open_model(self, use, device, graph, self.properties)
            )
        elif refreshed != self._refreshed:
            self._inference.refresh()
        self._opened, self._refreshed = opened, refreshed
        self._described = self._properties and self._properties[1]
        return self._inference

    def _current(self) -> tuple[Hashable, Graph]:
        version, read = self.store.version(), self._read
        if read is None or version != read[0]:
            graph = self.store.read_graph()
            self._read = read = version, read[1] if read and read[1].same_as(graph) else graph
        return read


def _stamp(file: Path) -> tuple[int, int] | None:
    """What changes when a file is replaced."""
    status = file.stat() if file.exists() else None
    return status and (status.st_ino, status.st_mtime_ns)
