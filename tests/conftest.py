"""One real Neo4j for the whole test session, emptied for each test that uses it."""

import os
import shutil
from pathlib import Path

import pytest
from neo4j import GraphDatabase
from store_helpers import Cli

from kgstore.server import LocalServer, Memory

# Whatever the shell says, no test may reach the user's own database or workspace.
for name in [*os.environ]:
    if name.startswith("NEO4J_") or name == "KGSTORE_HOME":
        del os.environ[name]

# Test servers live too briefly to repay Java's optimising compiler.
os.environ["JDK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("server"), Memory(heap="768m", page_cache="64m"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def driver(neo4j):
    """The plain Neo4j driver, for checks that must not depend on the store."""
    with GraphDatabase.driver(neo4j.uri, auth=(neo4j.username, neo4j.password)) as driver:
        yield driver


@pytest.fixture
def workspace(neo4j, driver, tmp_path, monkeypatch):
    from kgstore.service.workspace import Workspace

    driver.execute_query("MATCH (n) DETACH DELETE n")
    for kind, listing in (
        ("CONSTRAINT", "SHOW CONSTRAINTS YIELD name"),
        ("INDEX", "SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP'"),
    ):
        for record in driver.execute_query(listing).records:
            driver.execute_query(f"DROP {kind} $name", name=record["name"])
    monkeypatch.setenv("NEO4J_URI", neo4j.uri)
    monkeypatch.setenv("NEO4J_USERNAME", neo4j.username)
    monkeypatch.setenv("NEO4J_PASSWORD", neo4j.password)
    monkeypatch.setenv("KGSTORE_HOME", str(tmp_path / "home"))
    with Workspace() as workspace:
        yield workspace
    workspace.server.stop()  # `demo` starts one of its own


@pytest.fixture
def store(workspace):
    return workspace.store


@pytest.fixture
def cli(workspace):
    return Cli()


@pytest.fixture
def bare_cli(tmp_path, monkeypatch):
    """Commands with no database behind them."""
    monkeypatch.setenv("KGSTORE_HOME", str(tmp_path / "home"))
    return Cli()


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("KGSTORE_DATA")):
        pytest.skip("KGSTORE_DATA does not name a folder of benchmark graphs")
    return Path(folder).resolve()
