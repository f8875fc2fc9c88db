"""What the command line, `Project` and HTTP all work through."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from kgstore.graph import Graph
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
    _inference: "Inference | None" = None
    _opened: Hashable = None  # all that the open model rests on
    _refreshed: Hashable = None  # all that its rejections and composed relations rest on

    def graph(self) -> Graph:
        """The stored facts. It is the same object until they, or their names, change."""
        return self._current()[1]

    def inference(self, use: str | None = None, device: str = "auto") -> "Inference":
        """The model named `use`, or else the default, on the graph as it now stands."""
        from kgstore.service import inference, registry  # torch is slow to import

        name, (version, graph) = registry.choose_model(self, use), self._current()
        opened = name, device, graph, _stamp(registry.model_path(self, name))
        refreshed = version, _stamp(self.home / "composed.json")
        if self._inference is None or opened != self._opened:
            self._inference = None  # two open models may not fit in memory
            self._inference = inference.Inference(
                self, registry.open_model(self, use, device, graph)
            )
        elif refreshed != self._refreshed:
            self._inference.refresh()
        self._opened, self._refreshed = opened, refreshed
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
