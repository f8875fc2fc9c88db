"""Opening files, gzipped or not, with every failure put as one line."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from kgstore.errors import KgstoreError

_GZIP_SIGNATURE = b"\x1f\x8b"


def extension(path: Path) -> str:
    """The suffix that names the format: `.tsv` for `facts.TSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedReader | gzip.GzipFile]:
    try:
        with path.open("rb") as stream:
            zipped = stream.peek(2).startswith(_GZIP_SIGNATURE)
            yield gzip.GzipFile(fileobj=stream) if zipped else stream
    except FileNotFoundError:
        raise KgstoreError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise KgstoreError(f"{path} is a folder. Name the files in it.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise KgstoreError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise KgstoreError(f"Cannot read {path}: {error.strerror or error}.") from None
