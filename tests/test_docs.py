"""Every `sh` and `python` example of the docs runs, in order, on a copy of the demo's workspace."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!http)([^)#]+)")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(command, folder, home):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "KGSTORE_HOME": str(home)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo") / "home"
    try:
        run(["kgstore", "demo", "--home", home], home.parent, home)
    finally:
        run(["kgstore", "db", "stop"], home.parent, home)
    return home


@pytest.mark.parametrize(
    "page", [page for page in PAGES if FENCE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, demo_home, tmp_path):
    home = shutil.copytree(demo_home, tmp_path / "home", symlinks=True)
    try:
        for language, code in FENCE.findall(page.read_text()):
            program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
            run([*program, "-c", code], tmp_path, home)
    finally:
        run(["kgstore", "db", "stop"], tmp_path, home)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [
        link for link in LINK.findall(page.read_text()) if not (page.parent / link).exists()
    ] == []
