"""Telling, before Neo4j recovers, whether recovery would lose a committed transaction.

A full disk leaves a torn transaction at the end of the log, which Neo4j skips only if it is told
to skip any damage. So kgstore checks the log first. The layout below is that of the pinned Neo4j.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from google_crc32c import value as crc32c

from kgstore.folders import write_private_file

_LOG, _CHECKPOINTS = "neostore.transaction.db", "checkpoint"
_HEADER = struct.Struct(">8xQ112x")  # of a file of either kind: the last transaction before it
# Where replay starts (the log's number and an offset), the last transaction before that, a CRC.
_CHECKPOINT = struct.Struct("<2xQQ88xQ114xI")
# A transaction's last entry: a version, the type 5, its id, the time in milliseconds, and its CRC.
_COMMIT = re.compile(rb"\x05(?=(.{5}\0{3}).{5}[\x01-\x07]\0\0(.{4}))", re.DOTALL)
_COMMIT_BYTES, _CRC_BYTES = 22, 4
_ACKNOWLEDGED = "kgstore-committed"  # the id of a transaction that is known to have committed


@dataclass(frozen=True)
class Inspection:
    lost: int  # committed transactions that recovery would not bring back
    torn: bool  # some file ends in bytes that Neo4j cannot read


class TransactionLog:
    """The log files of one database."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def acknowledge(self) -> None:
        """Note the newest commit, since a log that has lost its end looks like a whole one."""
        with suppress(OSError, ValueError):  # the note is a second guard, and must fail no write
            with max(self._files(_LOG).items())[1].open("rb") as file:
                file.seek(-_COMMIT_BYTES, 2)
                [(transaction, _, _)] = _commits(file.read(), 0)
            write_private_file(self._note, str(transaction))

    def inspect(self) -> Inspection:
        """Follow the transactions from the last checkpoint, for as long as each CRC is right."""
        logs = self._files(_LOG)
        checkpoint, torn = self._last_checkpoint()
        if not logs or (checkpoint is None and logs[min(logs)].stat().st_size < _HEADER.size):
            return Inspection(0, torn=False)  # Neo4j makes or misses the files itself
        if checkpoint is None:
            checkpoint = min(logs), _HEADER.size, *_HEADER.unpack_from(logs[min(logs)].read_bytes())
        first, start, intact = checkpoint
        committed = self._acknowledged()
        for number in sorted(number for number in logs if number >= first):
            content = logs[number].read_bytes()
            start = start if number == first else _HEADER.size
            for transaction, end, crc in _commits(content, start):
                if transaction == intact + 1 and crc32c(content[start : end - _CRC_BYTES]) == crc:
                    start, intact = end, transaction
                elif transaction <= intact + len(content) // _COMMIT_BYTES:  # not chance bytes
                    committed = max(committed, transaction)
            torn |= start != len(content)
        return Inspection(max(committed - intact, 0), torn)

    def forget(self) -> None:
        """Give up on whatever `acknowledge` noted."""
        self._note.unlink(missing_ok=True)

    @property
    def _note(self) -> Path:
        return self.folder.with_name(f"{_ACKNOWLEDGED}-{self.folder.name}")

    def _acknowledged(self) -> int:
        with suppress(FileNotFoundError, ValueError):
            return int(self._note.read_bytes())
        return 0

    def _last_checkpoint(self) -> tuple[tuple[int, ...] | None, bool]:
        """The last one that is whole, and whether anything unreadable comes after it."""
        found = None
        for _, file in sorted(self._files(_CHECKPOINTS).items()):
            content = file.read_bytes()
            for start in range(_HEADER.size, len(content), _CHECKPOINT.size):
                record = content[start : start + _CHECKPOINT.size].ljust(_CHECKPOINT.size, b"\0")
                *fields, crc = _CHECKPOINT.unpack(record)
                if crc32c(record[:-_CRC_BYTES]) != crc:
                    return found, True
                found = tuple(fields)
        return found, False

    def _files(self, stem: str) -> dict[int, Path]:
        paths = self.folder.glob(f"{stem}.*")
        return {int(path.suffix[1:]): path for path in paths if path.suffix[1:].isdigit()}


def _commits(content: bytes, start: int) -> Iterator[tuple[int, int, int]]:
    """Whatever looks like a commit entry: its transaction, where it ends, and its CRC."""
    for entry in _COMMIT.finditer(content, start):
        yield int.from_bytes(entry[1], "little"), entry.end(2), int.from_bytes(entry[2], "little")
