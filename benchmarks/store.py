"""Ingest, reading back and rule mining in Neo4j, each beside a plain way to do the same.

python benchmarks/store.py [load] [rules]
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, TypeVar

import psutil
from harness import record, split_file
from neo4j import Driver, GraphDatabase

from kgstore.engine.rules import mine_rules
from kgstore.files import read_facts
from kgstore.service import graph, ingestion
from kgstore.service.session import Session
from kgstore.store.naming import quoted

Result = TypeVar("Result")

PLAIN_BATCH = 10_000
READS = 3


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = perf_counter()
    result = work()
    return round(perf_counter() - start, 2), result


def processor_seconds() -> float:
    """Of this process and the running server. Other work on the machine hardly changes them."""
    processes = [psutil.Process(), *psutil.Process().children()]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


@contextmanager
def fresh_server() -> Iterator[tuple[Session, Driver]]:
    with TemporaryDirectory() as home, Session(home, local=True) as workspace:
        try:
            login = workspace.login()
            with GraphDatabase.driver(login.uri, auth=(login.username, login.password)) as driver:
                yield workspace, driver
        finally:
            workspace.server.stop()


def plain_ingest(driver: Driver) -> None:
    """A statement for each type, with no check for facts that are already there."""
    frame = read_facts(split_file("fb15k-237", "train")).frame
    driver.execute_query("CREATE CONSTRAINT FOR (n:Entity) REQUIRE n.id IS UNIQUE")
    ids = sorted({*frame["head"], *frame["tail"]})
    driver.execute_query("UNWIND $ids AS id CREATE (:Entity {id: id, name: id})", ids=ids)
    for relation, group in frame.groupby("relation"):
        pairs = group[["head", "tail"]].to_numpy().tolist()
        for start in range(0, len(pairs), PLAIN_BATCH):
            driver.execute_query(
                "UNWIND $pairs AS pair MATCH (h:Entity {id: pair[0]}) "
                f"MATCH (t:Entity {{id: pair[1]}}) CREATE (h)-[:{quoted(str(relation))}]->(t)",
                pairs=pairs[start : start + PLAIN_BATCH],
            )


def plain_read(driver: Driver) -> list[list[Any]]:
    with driver.session() as session:
        return session.run("MATCH (h:Entity)-[f]->(t:Entity) RETURN h.id, type(f), t.id").values()


def load() -> dict[str, Any]:
    with fresh_server() as (_, driver):
        start = processor_seconds()
        plain_seconds, _ = timed(partial(plain_ingest, driver))
        plain_work = processor_seconds() - start
    with fresh_server() as (workspace, driver):
        ingest = partial(ingestion.ingest, workspace, [split_file("fb15k-237", "train")])
        start = processor_seconds()
        seconds, result = timed(ingest)
        work = processor_seconds() - start
        reads, plain_reads = [], []
        for _ in range(READS):
            reads.append(timed(workspace.store.read_graph)[0])
            plain_reads.append(timed(partial(plain_read, driver))[0])
        again_seconds, again = timed(ingest)
        assert again.added == 0
        assert len(workspace.store.read_graph().triples) == result.added
    return {
        "ingest": {
            "facts": result.added,
            "seconds": seconds,
            "plain_seconds": plain_seconds,
            "speedup": round(plain_seconds / seconds, 2),
            "processor_seconds": round(work, 1),
            "plain_processor_seconds": round(plain_work, 1),
            "again_seconds": again_seconds,
        },
        "read": {
            "seconds": reads,
            "plain_seconds": plain_reads,
            "speedup_of_medians": round(sorted(plain_reads)[1] / sorted(reads)[1], 1),
        },
    }


def rules() -> dict[str, Any]:
    results = {}
    with fresh_server() as (workspace, driver):
        for name in ("umls", "family", "codex-s"):
            driver.execute_query("MATCH (n) DETACH DELETE n")
            ingestion.ingest(workspace, [split_file(name, "train")])
            seconds, found = timed(partial(graph.rules, workspace, engine="cypher"))
            same = found == mine_rules(workspace.store.read_graph())
            results[name] = {"seconds": seconds, "rules": len(found), "same_as_memory": same}
    return {"cypher_rules": results}


if __name__ == "__main__":
    parts = {"load": load, "rules": rules}
    for part in sys.argv[1:] or parts:
        record("store", parts[part]() | {f"{part}_load_average": round(os.getloadavg()[0], 1)})
