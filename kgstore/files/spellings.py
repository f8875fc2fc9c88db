"""One id in two spellings: `Köln` with its accent apart, or 7 that pandas has written as 7.0."""

import re
from collections.abc import Callable, Collection, Iterable, Set
from unicodedata import normalize

from kgstore.errors import KgstoreError
from kgstore.files.table import question, quoted

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")
_FEWEST_TWINS = 2  # one pair may well be a number and a version


def may_vary(id_: str) -> bool:
    return not id_.isascii() or id_.endswith(".0")


def respellings(
    ids: Set[str], stored: Callable[[], Iterable[str]], choice: str | None
) -> dict[str, str]:
    """The id to use in place of each that has another spelling, here or among those `stored`."""
    odd = [*filter(may_vary, ids)]
    if choice == "keep" or not odd:
        return {}
    known = set(stored())
    floats = {
        id_: id_[:-2] for id_ in sorted(odd) if _WHOLE_FLOAT.fullmatch(id_) and id_ not in known
    }
    twins = [pair for pair in floats.items() if pair[1] in ids or pair[1] in known]
    if len(twins) >= _FEWEST_TWINS and choice is None:
        doubt = f"{len(twins):,} numbers are written in two ways, such as {quoted(twins[0])}"
        answers = {"--spellings merge": "if each pair is one entity", "--spellings keep": "if not"}
        raise KgstoreError(question(doubt, (), answers))
    accented = sorted((id_ for id_ in odd if id_ not in known), key=lambda id_: (len(id_), id_))
    first: dict[str, str] = {}
    for id_ in [*sorted(own for own in known if not own.isascii()), *accented]:
        first.setdefault(normalize("NFC", id_), id_)
    merged = {id_: own for id_ in accented if (own := first[normalize("NFC", id_)]) != id_}
    return merged | (floats if choice == "merge" else {})


def known_spellings(ids: Set[str], known: Collection[str], choice: str | None) -> dict[str, str]:
    """For ids that can only mean something known, so there is nothing to ask."""
    found = respellings(ids, lambda: known, choice or "merge")
    there = set(known) if found else ()
    return {id_: own for id_, own in found.items() if own in there}
