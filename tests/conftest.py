"""One real Neo4j for each test process, emptied for each test that uses it."""

import os
import shutil
from pathlib import Path

import pytest
from neo4j import GraphDatabase
from store_helpers import Cli, empty

from kgstore.server import LocalServer, Memory, launch
from kgstore.service.session import Session

# Whatever the shell says, no test may reach the user's own database or workspace.
for name in [*os.environ]:
    if name.upper().startswith("NEO4J_") or name == "KGSTORE_HOME":
        del os.environ[name]

# Many tests start kgstore as a program, which would compile all of its modules each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Test servers live too briefly to repay Java's optimising compiler.
os.environ["JDK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# Planning takes far longer than running a query on a test's graph, which keeps changing size.
KEEP_PLANS = "dbms.cypher.min_replan_interval=1h\n"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Only fast tests that need no Neo4j.")


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        return "neo4j" in item.fixturenames or item.get_closest_marker("slow")

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[*filter(is_slow, items)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("server"), Memory(heap="768m", page_cache="64m"))
    settings = tmp_path_factory.mktemp("settings") / "neo4j.conf"
    settings.write_text(launch._TEMPLATE.read_text() + KEEP_PLANS)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(launch, "_TEMPLATE", settings)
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
def session(neo4j, tmp_path, monkeypatch):
    """A new workspace, on the database as the last test left it."""
    monkeypatch.setenv("NEO4J_URI", neo4j.uri)
    monkeypatch.setenv("NEO4J_USERNAME", neo4j.username)
    monkeypatch.setenv("NEO4J_PASSWORD", neo4j.password)
    monkeypatch.setenv("KGSTORE_HOME", str(tmp_path / "home"))
    with Session() as session:
        yield session


@pytest.fixture
def workspace(session, driver):
    empty(driver)
    return session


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


@pytest.fixture
def save(tmp_path):
    def save(content, name="facts.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("KGSTORE_DATA")):
        pytest.skip("KGSTORE_DATA does not name a folder of benchmark graphs")
    return Path(folder).resolve()
