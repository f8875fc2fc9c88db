"""How long a loaded model takes to answer. `lists.py fb15k-237` runs this on its workspace."""

import json
import subprocess
from collections.abc import Callable
from functools import partial
from time import perf_counter

import httpx
import numpy as np
from harness import Dataset
from jobs import PROGRAM
from takahashi import constraints

from kgstore import Project
from kgstore.service.workspace import Workspace

QUERIES, COMPOSITIONS = 400, 8


def measure_latency(workspace: Workspace, data: Dataset) -> dict[str, float]:
    """Top-10 queries from test triples, at each end in turn, and paths from published rules."""
    random, graph = np.random.default_rng(0), data.graph
    test = graph.encode(data.test)
    facts = graph.decode(random.permutation(test[test.min(1) >= 0])[:QUERIES])
    queries = [
        {"relation": r} | ({"head": h} if i % 2 else {"tail": t})
        for i, (h, r, t) in enumerate(facts)
    ]
    bodies = random.permutation([rule.body for rule in constraints(graph)])[:COMPOSITIONS]
    paths = [{"step": [str(graph.step(step)) for step in body], "top": 100} for body in bodies]
    command = [PROGRAM, "serve", "--json", "--port", "0", "--home", workspace.home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                predicting = [_time(client, "/predict", query) for query in queries]
                composing = [_time(client, "/compose", path) for path in paths]
        finally:
            server.terminate()
    project = Project(workspace.home)
    in_python = [_seconds(partial(project.predict, **query)) for query in queries]
    return {
        "project_first_seconds": round(in_python[0], 2),
        "project_median_ms": round(1000 * np.median(in_python[1:]), 1),
        "project_p95_ms": round(1000 * np.quantile(in_python[1:], 0.95), 1),
        "predict_median_ms": round(1000 * np.median(predicting), 1),
        "predict_p95_ms": round(1000 * np.quantile(predicting, 0.95), 1),
        "compose_median_seconds": round(np.median(composing), 2),
        "compose_max_seconds": round(max(composing), 2),
    }


def _time(client: httpx.Client, route: str, parameters: dict) -> float:
    return _seconds(lambda: client.get(route, params=parameters).raise_for_status())


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start
