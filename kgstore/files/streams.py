"""Opening files, gzipped or not, with every failure put as one line."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import Any

from kgstore.errors import KgstoreError
from kgstore.limits import require_memory

_GZIP_SIGNATURE = b"\x1f\x8b"
MAX_EXPANSION = 200  # times. Real graphs pack to between a third and a fiftieth of their size
FREE_EXPANSION = 8_000_000  # bytes that any file may unpack to


def extension(path: Path) -> str:
    """The suffix that names the format: `.tsv` for `facts.TSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_modest(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(MAX_EXPANSION * packed, FREE_EXPANSION):
        raise KgstoreError(
            f"{name} expands past the limit of {MAX_EXPANSION} times its size. "
            "If it really is a graph, give it unpacked."
        )


@contextmanager
def open_bytes(path: Path, *, copies: int = 0) -> Iterator[BufferedReader]:
    """`copies` is how many times its size a reader that holds the whole file needs in memory."""
    try:
        with path.open("rb") as stream:
            _require_room(path, copies * os.fstat(stream.fileno()).st_size)
            zipped = stream.peek(2).startswith(_GZIP_SIGNATURE)
            yield BufferedReader(_Unpacked(path, stream, copies), 1 << 18) if zipped else stream
    except FileNotFoundError:
        raise KgstoreError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise KgstoreError(f"{path} is a folder. Name the files in it.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise KgstoreError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise KgstoreError(f"Cannot read {path}: {error.strerror or error}.") from None


class _Unpacked(RawIOBase):
    """A gzip stream that stops once it has expanded too far."""

    def __init__(self, path: Path, packed: BufferedReader, copies: int) -> None:
        self._path, self._copies = path, copies
        self._source, self._is_file = packed, packed.seekable()
        self._zipped = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._is_file

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        while whence == os.SEEK_END and self.read(1 << 20):  # so that the limits hold
            pass
        return self._zipped.seek(
            offset, os.SEEK_CUR if whence == os.SEEK_END and not offset else whence
        )

    def readinto(self, buffer: Any) -> int:
        count = self._zipped.readinto(buffer)
        if self._is_file:
            require_modest(self._path, self._source.tell(), self._zipped.tell())
        _require_room(self._path, self._copies * self._zipped.tell())
        return count


def _require_room(path: Path, needed: int) -> None:
    if needed:
        require_memory(f"Reading {path}", needed, "Split it, or export it as CSV or N-Triples.")
