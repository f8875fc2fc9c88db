"""Errors that a user can put right."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class KgstoreError(Exception):
    """A mistake or fault, described in one line that gives the cause and the remedy."""


@contextmanager
def explaining_faults() -> Iterator[None]:
    """Put the machine's faults in a user's words."""
    try:
        yield
    except MemoryError:
        raise KgstoreError(
            "Out of memory. Close other programs, or use a smaller graph or model."
        ) from None
    except OSError as error:
        raise KgstoreError(_describe(error)) from error
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which is slow to import
            raise
        raise KgstoreError(
            "The GPU ran out of memory. Use a smaller --dimension, or --device cpu."
        ) from None


def _describe(error: OSError) -> str:
    if error.errno == errno.EPIPE:
        return "The output was closed before all of it was written."
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{where}. Free some space and run the command again."
    remedy = " Check the path and its permissions." if error.filename else ""
    return f"{error.strerror or error}{where}.{remedy}"


class UnknownNameError(KgstoreError):
    """An entity, relation or model that does not exist."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        nearest = ", ".join(map(repr, get_close_matches(name, list(known), n=3, cutoff=0.5)))
        hint = f" Did you mean {nearest}?" if nearest else ""
        super().__init__(f"There is no {kind} {name!r}.{hint}")


class UnavailableError(KgstoreError):
    """A database that does not answer. The same request may work later."""


class DamagedDatabaseError(UnavailableError):
    """A database that does not come up, and that `db repair` may be able to start."""


class ForeignFileError(KgstoreError):
    """Something of the user's own, where a workspace would keep its own files."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"kgstore did not make {path}, and would have to write there. Give --home another "
            f"folder, such as {path.parent / '.kgstore'}."
        )
