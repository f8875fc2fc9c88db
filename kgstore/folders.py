"""Private folders and files, and locks between processes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, Timeout

from kgstore.atomic import replacing
from kgstore.progress import log

_IGNORE_ALL = b"*\n"


def make_private_folder(folder: Path) -> None:
    """Create a folder that other users cannot enter and git ignores.

    One that already holds files may be the user's own project, and is left as it is.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        folder.chmod(0o700)
        (folder / ".gitignore").write_bytes(_IGNORE_ALL)


def is_private_folder(folder: Path) -> bool:
    """Whether `make_private_folder` made this folder."""
    return (mark := folder / ".gitignore").is_file() and mark.read_bytes() == _IGNORE_ALL


def write_private_file(path: Path, text: str) -> None:
    """Replace a file all at once with one that only this user can read."""
    with replacing(path) as partial:
        partial.touch(mode=0o600)
        partial.write_text(text, encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    """One of a workspace's JSON files. If it is missing or damaged, nothing is remembered."""
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(path.read_bytes()))
    return {}


@contextmanager
def holding(lock: BaseFileLock, doing: str) -> Iterator[None]:
    """Hold a lock, and say so if that means waiting. A lock ends with the process that holds it."""
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        log.info("Waiting for another kgstore command, which is %s...", doing)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
