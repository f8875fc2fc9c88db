"""What the benchmarks share: data sets, peak memory, and the files of results."""

import json
import os
import platform
import re
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil

from kgstore.cli.output import as_json
from kgstore.graph import Graph
from kgstore.limits import machine_memory
from kgstore.records import Triple
from kgstore.threads import thread_count

RESULTS = Path(__file__).with_name("results")


@dataclass(frozen=True)
class Dataset:
    graph: Graph  # the training facts
    valid: list[Triple]
    test: list[Triple]


def data_folder() -> Path:
    if not (folder := os.environ.get("KGSTORE_DATA")):
        sys.exit("Set KGSTORE_DATA to a folder that holds NAME/{train,valid,test}.tsv[.gz].")
    return Path(folder).resolve()


def split_file(name: str, split: str) -> Path:
    """`split` is a file's stem: train, valid, test, test_negatives, names..."""
    plain = data_folder() / name / f"{split}.tsv"
    return plain if plain.exists() else plain.with_suffix(".tsv.gz")


def load(name: str) -> Dataset:
    from kgstore.files import read_triples

    train, valid, test = (read_triples(split_file(name, s)) for s in ("train", "valid", "test"))
    return Dataset(Graph.from_facts(train), valid, test)


def record(name: str, results: dict[str, Any]) -> None:
    """Print the results, and merge them by key into results/NAME.json."""
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"{name}.json"
    earlier = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(as_json(earlier | results | {"hardware": _hardware()}) + "\n")
    print(as_json(results))


class PeakMemory:
    """The peak of the summed resident memory of this process `itself`, its children and `pids`."""

    def __init__(self, *pids: int, itself: bool = True) -> None:
        self.bytes = 0
        self._pids = (*pids, os.getpid()) if itself else pids
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    @property
    def gigabytes(self) -> float:
        return round(self.bytes / 1e9, 2)

    def __enter__(self) -> Self:
        self._sample()
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()
        self._sample()

    def _watch(self) -> None:
        while not self._done.wait(0.1):
            self._sample()

    def _sample(self) -> None:
        children = (child.pid for child in psutil.Process().children(recursive=True))
        total = 0
        for pid in {*children, *self._pids}:
            with suppress(psutil.NoSuchProcess):
                total += psutil.Process(pid).memory_info().rss
        self.bytes = max(self.bytes, total)


def _hardware() -> dict[str, object]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return {
        "processor": model[1] if model else platform.machine(),
        "threads": thread_count(),
        "memory_gb": round(machine_memory() / 1e9),
        "python": platform.python_version(),
    }
