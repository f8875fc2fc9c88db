"""The direction of imports, and what a built wheel holds."""

import ast
import shutil
import subprocess
import sys
import zipfile
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["cli", "service", "models", "kgstore", "cypher"]  # each may import those after it


def source_files(layer):
    files = (path for path in (ROOT / layer).rglob("*") if path.is_file())
    return [path for path in files if "__pycache__" not in path.parts and path.name[0] != "."]


def installed_path(path):
    relative = path.relative_to(ROOT)
    return relative if relative.parts[0] == "kgstore" else "kgstore" / relative


def imports(path):
    package = ".".join(installed_path(path).parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    # The bare names, such as `models`, exist only in a checkout.
    forbidden = [name for name in LAYERS if name != "kgstore"]
    forbidden += [f"kgstore.{above}" for above in LAYERS[: LAYERS.index(layer)]]
    if layer == "models":
        forbidden += ["neo4j", "kgstore.store", "kgstore.server", "kgstore.cypher"]
    if layer == "cypher":
        forbidden += ["kgstore"]
    modules = [path for path in source_files(layer) if path.suffix == ".py"]
    # The Python API is offered at the top of the package, wherever it is defined.
    modules = [path for path in modules if path != ROOT / "kgstore" / "__init__.py"]
    assert modules
    assert not [(p.name, name) for p in modules for name in imports(p) if within(name, forbidden)]


def test_no_modules_or_folders_of_models_and_service_import_each_other():
    paths = [p for layer in ("models", "service") for p in source_files(layer) if p.suffix == ".py"]
    modules = {".".join(installed_path(p).with_suffix("").parts): p for p in paths}
    modules = {name.removesuffix(".__init__"): path for name, path in modules.items()}
    by_module, by_folder = defaultdict(set), defaultdict(set)
    for name, path in modules.items():
        for imported in imports(path):
            if other := next(
                (m for m in (imported, imported.rpartition(".")[0]) if m in modules), None
            ):
                by_module[name].add(other)
                if name.count(".") > 2 and modules[other].parent != ROOT / "models":
                    by_folder[name.split(".")[2]] |= {other.split(".")[2]} - {name.split(".")[2]}
    for dependencies in (by_module, by_folder):
        assert len([*TopologicalSorter(dependencies).static_order()]) > 5
    assert "pipeline" not in by_folder["composers"] | by_folder["signals"]


def test_the_pipeline_names_no_signal():
    allowed = {
        "kgstore.models.signals",
        "kgstore.models.signals.base",
        "kgstore.models.signals.schema",
    }
    for path in (ROOT / "models" / "pipeline").glob("*.py"):
        used = {name.rpartition(".")[0] for name in imports(path) if ".signals." in name}
        assert used <= allowed, path.name


@pytest.mark.slow
def test_the_wheel_holds_every_source_file_under_kgstore_and_nothing_else(tmp_path):
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, tmp_path / layer)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist"]
    subprocess.run(build, cwd=tmp_path, check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = [path for layer in LAYERS for path in source_files(layer)]
    assert held == {installed_path(path).as_posix() for path in sources}
