"""The demo works, and every `sh` and `python` example of the docs runs on what it leaves."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from neo4j import GraphDatabase
from store_helpers import Cli, dump, empty, restore

from kgstore.server import LocalServer

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def demo(neo4j, driver, tmp_path_factory):
    """The demo, run once by a user who has a database of their own in NEO4J_URI."""
    empty(driver)
    home = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEO4J_URI", neo4j.uri)
        patch.setenv("NEO4J_PASSWORD", neo4j.password)
        patch.setenv("KGSTORE_HOME", str(home))
        try:
            done, server = Cli().json("demo"), LocalServer(home / "demo")
            assert Cli().json("db", "status", "--home", done["home"])
            with pytest.MonkeyPatch.context() as newcomer:
                newcomer.delenv("NEO4J_URI")
                newcomer.delenv("NEO4J_PASSWORD")
                assert Cli().json("db", "browser")["uri"] == server.uri
            with GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as own:
                database = dump(own)
        finally:
            Cli().json("db", "stop")
    assert not server.status().running
    return SimpleNamespace(done=done, home=home / "demo", database=database, users=dump(driver))


def test_the_demo_finds_its_hidden_facts_and_keeps_to_a_server_of_its_own(demo):
    assert demo.users["nodes"] == [] and demo.done["home"] == str(demo.home)
    assert demo.done["recovered_in_best_100"] >= 85
    assert demo.done["recovered"] > demo.done["hidden"] / 2
    assert demo.done["planted_found"] > demo.done["planted"] / 2


@pytest.mark.parametrize(
    "page", [page for page in PAGES if FENCE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, demo, workspace, driver, tmp_path):
    restore(driver, demo.database)
    shutil.copytree(demo.home / "models", workspace.home / "models")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
    for language, code in FENCE.findall(page.read_text()):
        program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run([*program, "-c", code], capture_output=True, **options)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_demo_s_reasons_are_sentences_that_account_for_a_low_confidence(demo):
    edges = demo.done["edges"]
    for reason in (own for edge in (*edges, *demo.done["suspects"]) for own in edge["why"]):
        assert reason.endswith(".") and not re.search(r"[∧⇒^]|->|embedding|shortlist", reason)
    strong = [e for e in edges if any((walk["confidence"] or 0) > 0.8 for walk in e["evidence"])]
    doubted = [edge["why"] for edge in strong if edge["confidence"] < 0.3]
    assert doubted and all(any(own.startswith("Against it") for own in why) for why in doubted)
