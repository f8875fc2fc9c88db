"""Telling a workspace's own files from the user's, in a folder that holds both."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from kgstore.errors import ForeignFileError
from kgstore.folders import is_private_folder


def require_own(home: Path, *names: str) -> None:
    """Refuse if one of these names, or of all that a workspace uses, is taken by the user."""
    if is_private_folder(home):
        return
    for name in names or _WRITTEN_BY_JOBS:
        if (path := home / name).exists() and not _is_own(path):
            raise ForeignFileError(path)


def _is_own(path: Path) -> bool:
    if path.is_dir() and not any(path.iterdir()):
        return path.name in ("models", "checkpoints", "demo")
    with suppress(OSError, ValueError, AttributeError, TypeError):
        return _RECOGNISERS[path.name](path)
    return False


def _document(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _holds_keys(path: Path) -> bool:
    by_label = [key for database in _document(path).values() for key in database.values()]
    return bool(by_label) and all(isinstance(key, list) for key in by_label)


def _holds_models(folder: Path) -> bool:
    for path in folder.glob("*.safetensors"):
        with suppress(SafetensorError), safe_open(path, "numpy") as file:
            if "document.json" in file.keys():  # noqa: SIM118 (it is no dict)
                return True
    return all(path.name.endswith(".safetensors.partial") for path in folder.iterdir())


def _holds_checkpoints(folder: Path) -> bool:
    jobs = (path for path in folder.iterdir() if path.suffix != ".lock")
    return all((job / "job.json").exists() or not any(job.iterdir()) for job in jobs)


_RECOGNISERS: dict[str, Callable[[Path], bool]] = {
    "lock": lambda path: path.is_file() and not path.stat().st_size,
    "keys.json": _holds_keys,
    "composed.json": lambda path: _document(path).keys() == {"format", "relations"},
    "models": _holds_models,
    "checkpoints": _holds_checkpoints,
    "demo": is_private_folder,
}
_WRITTEN_BY_JOBS = [name for name in _RECOGNISERS if name != "demo"]
