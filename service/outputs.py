"""Writing a file where the user asks, and never over one of theirs."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from kgstore.errors import KgstoreError
from kgstore.files.writing import check_target
from kgstore.folders import read_record, write_private_file
from kgstore.service.workspace import Workspace

_RECORD = "kgstore-outputs.json"  # for each file that was written, what it held and its digest


class Output:
    """A path for `export` or `report`. It must be free, or hold this kind of output, untouched."""

    def __init__(
        self,
        workspace: Workspace,
        path: str | PathLike[str],
        kind: str,
        formats: Sequence[str],
        *,
        force: bool,
    ) -> None:
        self._workspace, self._path, self._kind, self._force = workspace, Path(path), kind, force
        # Relative, so that a project's folder can move with its workspace.
        self._key = os.path.relpath(self._path.absolute(), workspace.home)
        self._record = workspace.home / _RECORD
        check_target(self._path, formats)
        self._require_replaceable()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        with self._workspace.lock():
            self._require_replaceable()  # it may have been saved again while the job ran
            yield self._path
            written = {self._key: {"kind": self._kind, "sha256": self._digest()}}
            record = json.dumps(read_record(self._record) | written, indent=2)
            write_private_file(self._record, record)

    def _require_replaceable(self) -> None:
        if self._force or not (self._path.exists() or self._path.is_symlink()):
            return
        if (
            earlier := read_record(self._record).get(self._key)
        ) is None or not self._path.is_file():
            fault = "already exists, and was not written from this workspace"
        elif earlier["sha256"] != self._digest():
            fault = "has been changed since kgstore wrote it"
        elif earlier["kind"] != self._kind:
            fault = f"holds kgstore's {earlier['kind']}, not its {self._kind}"
        else:
            return
        raise KgstoreError(
            f"{self._path} {fault}. Choose another name, or add --force to overwrite it."
        )

    def _digest(self) -> str:
        with self._path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
