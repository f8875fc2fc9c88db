"""Errors that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class KgstoreError(Exception):
    """A mistake or fault, described in one line that gives the cause and the remedy."""


class UnknownNameError(KgstoreError):
    """An entity, relation or model that does not exist."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        nearest = ", ".join(map(repr, get_close_matches(name, list(known), n=3, cutoff=0.5)))
        hint = f" Did you mean {nearest}?" if nearest else ""
        super().__init__(f"There is no {kind} {name!r}.{hint}")
