"""Killed writers, a killed server, a full disk, and writers that race."""

import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from store_helpers import candidate, empty, facts, fails, rows, run, stored_candidates, stored_facts

from kgstore.errors import KgstoreError
from kgstore.service.workspace import Workspace
from kgstore.store import ingestion
from kgstore.store.view import View

FACTS = {(f"e{i}", f"r{i % 3}", f"e{i * i % 100}") for i in range(100)}
OLD = [("e1", "old", "e2")]
NEW = [(f"e{i}", "new", "e0") for i in range(10)]

# Dies when the given statement has run for the given time, with its transaction still open.
DOOMED = """
import os, signal, sys
from kgstore.service.workspace import Workspace
from kgstore.store import candidates, ingestion
from kgstore.store.view import View
from test_store_faults import write_everything

ingestion.BATCH, candidates.BATCH, left, original = 30, 4, int(sys.argv[2]), View.run

def run(view, file, **options):
    global left
    result = original(view, file, **options)
    left -= file == sys.argv[1]
    return result if left else os.kill(os.getpid(), signal.SIGKILL)

View.run = run
write_everything(Workspace().store)
"""


def write_everything(store):
    store.ingest(facts(FACTS))
    store.write_run(run("old"), [candidate(*edge) for edge in OLD])
    store.write_run(run("new"), [candidate(*edge) for edge in NEW])


def assert_complete(store):
    counts = "RETURN COUNT { ()-[:!KG_CANDIDATE]->() } AS facts, COUNT { (:Entity) } AS entities"
    assert store.query(counts) == [{"facts": len(FACTS), "entities": 100}]
    assert stored_facts(store) == FACTS
    assert stored_candidates(store) == NEW


@pytest.mark.parametrize(
    ("statement", "time", "visible"),
    [("ingest/add_entities", 2, []), ("ingest/add_facts", 3, []), ("runs/add_candidates", 3, OLD)],
)
def test_a_killed_writer_is_finished_by_the_next(store, statement, time, visible):
    command = [sys.executable, "-c", DOOMED, statement, str(time)]
    doomed = subprocess.run(command, cwd=Path(__file__).parent, timeout=300, check=False)
    assert doomed.returncode == -signal.SIGKILL
    assert stored_candidates(store) == visible
    assert [stored.id for stored in store.runs()] == ["old"] * len(visible)
    write_everything(store)
    assert_complete(store)


def test_racing_writers_add_nothing_twice(store, driver, tmp_path, monkeypatch):
    monkeypatch.setattr(ingestion, "BATCH", 30)
    empty(driver, keeping=None)

    def write(home):
        with Workspace(tmp_path / home) as workspace:
            added = workspace.store.ingest(facts(FACTS))
            workspace.store.write_run(run(home), [candidate(*edge) for edge in NEW])
            return added

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(write, "abc")) == len(FACTS)
    assert_complete(store)
    assert rows(driver, "RETURN COUNT { (:KgRelation) }") == [(3,)]


def kill(server):
    server.kill()


def fill_disk(server):
    """Let the transaction log grow by part of a transaction. Unlike a mount, this needs no root."""
    [log] = Path(server.cwd()).glob("data/transactions/neo4j/neostore.transaction.db.*")
    server.rlimit(psutil.RLIMIT_FSIZE, (log.stat().st_size + 1000, psutil.RLIM_INFINITY))


def free_disk(server):
    server.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))


@pytest.mark.slow
def test_a_server_that_fails_in_the_middle_of_a_write(bare_cli, monkeypatch):
    """One test, because each fault costs a restart, and the next goes on from what it left."""
    monkeypatch.setenv("KGSTORE_NEO4J_HEAP", "512m")
    monkeypatch.setenv("KGSTORE_NEO4J_PAGE_CACHE", "32m")
    monkeypatch.setattr(ingestion, "BATCH", 30)

    def fail(workspace, fault, statement, time, remedy):
        original, times = View.run, Counter()

        def run_then_fail(view, file, **options):
            result = original(view, file, **options)
            times[file] += 1
            if (file, times[file]) == (statement, time):
                fault(psutil.Process(workspace.server.status().pid))
            return result

        with monkeypatch.context() as patch, pytest.raises(KgstoreError, match=remedy):
            patch.setattr(View, "run", run_then_fail)
            write_everything(workspace.store)

    try:
        with Workspace() as workspace:
            fail(workspace, fill_disk, "ingest/add_facts", 2, "disk is full.*kgstore db stop")
        free_disk(psutil.Process(workspace.server.status().pid))
        fails(bare_cli("stats"), "kgstore db stop")
        bare_cli.json("db", "stop")
        with Workspace() as workspace:
            assert len(stored_facts(workspace.store)) == 30
            fail(workspace, kill, "runs/add_candidates", 2, "run the same command again")
        with Workspace() as workspace:
            assert stored_facts(workspace.store) == FACTS
            assert stored_candidates(workspace.store) == OLD
            write_everything(workspace.store)
            assert_complete(workspace.store)
    finally:
        Workspace().server.stop()
