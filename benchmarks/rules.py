"""Rule counts, time and memory of the in-memory engine, and its agreement with Takahashi et al."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

from harness import PeakMemory, load, record
from takahashi import constraints

from kgstore.engine.rules import mine_rules
from kgstore.graph import Graph
from kgstore.records import Rule

GRAPHS = ["umls", "family", "codex-s", "fb15k-237", "fb15k", "fb13"]


def measure(name: str) -> dict[str, Any]:
    mine_rules(Graph.from_facts([("a", "r", "a")]), min_support=1)  # loads the compiled kernels
    graph = load(name).graph
    with PeakMemory() as memory:
        start = perf_counter()
        rules = mine_rules(graph)
        seconds = round(perf_counter() - start, 2)
    result = {"rules": len(rules), "seconds": seconds, "gigabytes": memory.gigabytes}
    return result | agreement(graph, rules) if name == "fb15k-237" else result


def agreement(graph: Graph, rules: list[Rule]) -> dict[str, Any]:
    mined = {
        (tuple(map(graph.step_number, rule.body)), 2 * graph.relation(rule.head)): rule.jaccard
        for rule in rules
    }
    published = [c for c in constraints(graph) if c.target % 2 == 0]
    errors = [
        abs(mined[key] - c.jaccard) for c in published if (key := (c.body, c.target)) in mined
    ]
    return {"published": len(published), "found": len(errors), "jaccard_error": max(errors)}


if __name__ == "__main__":
    # A process for each graph, so that none is charged with another's memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        record("rules", dict(zip(GRAPHS, pool.map(measure, GRAPHS), strict=True)))
