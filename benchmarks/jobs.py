"""Running kgstore as a user does, in a fresh workspace with its own Neo4j."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from harness import PeakMemory

from kgstore.service.session import Session
from kgstore.threads import thread_count

PROGRAM = Path(sys.executable).with_name("kgstore")


@contextmanager
def fresh_workspace() -> Iterator[Session]:
    os.environ.pop("NEO4J_URI", None)
    with TemporaryDirectory() as home, Session(home) as workspace:
        try:
            yield workspace
        finally:
            workspace.server.stop()


def run(workspace: Session, *arguments: object) -> tuple[Any, dict[str, float]]:
    """A command's JSON, and its time and peak memory, with Neo4j's start and memory included."""
    command = [PROGRAM, "--json", "--home", workspace.home, *map(str, arguments)]
    start = perf_counter()
    with PeakMemory(workspace.server.start().pid, itself=False) as memory:
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    cost = {"seconds": round(perf_counter() - start, 1), "gigabytes": memory.gigabytes}
    return json.loads(output), cost | {"threads": thread_count()}
