"""Giving a column of text the type that it declares, or that all of its values have."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from kgstore.files.locales import decimal_marks, local_readings, may_be_thousands
from kgstore.files.marks import NO_VALUES
from kgstore.properties import Value, value_of

_DECLARED = re.compile(
    r"(.*?):([a-z]+)(\[\])?(?:\(\w*\)|\{.*\})?(\[\])?", re.IGNORECASE | re.DOTALL
)
_VOCABULARIES = {"dc", "dct", "dcterms", "schema", "geo", "georss", "ical", "xsd"}  # as in dc:date


def _truth(text: str) -> bool:
    return {"true": True, "false": False}[text.lower()]


def _time(text: str) -> date:
    return (
        date.fromisoformat(text) if len(text) == len("2000-01-01") else datetime.fromisoformat(text)
    )


def _json(text: str) -> Any:
    """neo4j-admin leaves the keys of a point unquoted."""
    return json.loads(
        text if '"' in text else re.sub(r"(\w+)\s*:", r'"\1":', text.replace("'", ""))
    )


_Reader = Callable[[str], Any]
_READERS: dict[str, _Reader] = {
    **dict.fromkeys(("int", "long", "short", "byte", "integer", "gyear"), int),
    **dict.fromkeys(("nonnegativeinteger", "positiveinteger", "unsignedint", "unsignedlong"), int),
    **dict.fromkeys(("float", "double", "decimal"), float),
    **dict.fromkeys(("bool", "boolean"), _truth),
    **dict.fromkeys(("date", "datetime", "localdatetime"), _time),
    **dict.fromkeys(("string", "char", "token", "duration", "time", "localtime"), str),
    "point": _json,
}
# A leading zero, as in a postal code, makes a number text.
_LOOKS: tuple[tuple[re.Pattern[str], _Reader], ...] = (
    (re.compile(r"-?(0|[1-9][0-9]{0,17})"), int),
    (re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]+)?"), float),
    (re.compile(r"true|false", re.IGNORECASE), _truth),
    (re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?"), _time),
    (re.compile(r"\[.*\]|\{.*\}", re.DOTALL), json.loads),
)


def typed_column(
    title: str, texts: Sequence[str], notes: list[str] | None = None, marks: str = ""
) -> tuple[str, list[Value | None]]:
    """A column's name without any `:type`, and its values. `notes` is told of any doubt.

    `marks` are the decimal marks that its file may use, if anything shows that.
    """
    if declared := _declared(title):
        kind, listed = declared[2], declared[3] or declared[4]
        values = (
            [typed(own, kind) for own in text.split(";")] if listed else typed(text, kind)
            for text in texts
        )
        return declared[1], [*map(value_of, values)]
    distinct = _given(texts)
    plain = distinct and not ("," in marks and may_be_thousands(distinct))
    for look, read in _LOOKS if plain else ():
        with suppress(ValueError, RecursionError):
            if all(map(look.fullmatch, distinct)):
                found = {text: value_of(read(text)) for text in distinct}
                versions = read is float and _are_versions(distinct)
                return title, [*map(value_of if versions else found.get, texts)]
    readings = local_readings(distinct, marks)
    if len(readings) == 1:
        if notes is not None and marks and len(local_readings(distinct)) > 1:
            notes.append(
                f"{title!r} is read with {marks!r} as its decimal mark, as other columns are"
            )
        decimals = any(isinstance(value, float) for value in readings[0].values())
        local = map(readings[0].get, texts)
        return title, [float(own) if decimals and isinstance(own, int) else own for own in local]
    if readings and notes is not None:
        text = min(text for text in distinct if readings[0][text] != readings[1][text])
        first, second = (own[text] for own in readings[:2])
        notes.append(
            f"{title!r} stays text, as {text!r} could be {first} or {second}. Write it in one of "
            "those ways to have it compared as a number or a date"
        )
    return title, [*map(value_of, texts)]


def file_marks(columns: Iterable[tuple[str, Sequence[str]]], *, semicolons: bool) -> str:
    """The decimal marks that a file may use, by the titles and values of its columns."""
    given = (_given(texts) for title, texts in columns if not _declared(title))
    marks = decimal_marks(own for own in given if not _are_versions(own))
    # Without semicolons, 1,2 may as well be a list.
    return ".," if marks == ("" if semicolons else ",") else marks


def _declared(title: str) -> re.Match[str] | None:
    found = _DECLARED.fullmatch(title)
    return (
        found if found and found[2].lower() in _READERS and found[1] not in _VOCABULARIES else None
    )


def _given(texts: Sequence[str]) -> set[str]:
    return {text for text in set(texts) if len(text) > 8 or text.lower() not in NO_VALUES}


def typed(text: str, kind: str) -> Value | None:
    """A value that is not of its declared type stays text."""
    with suppress(ValueError, KeyError, RecursionError):
        return value_of(_READERS[kind.lower()](text))
    return value_of(text)


def _are_versions(texts: set[str]) -> bool:
    """Prices have a fixed number of decimals. Beside 3.9, the 0 of 3.10 means something."""
    decimals = {text.partition(".")[2] for text in texts if "e" not in text.lower()} - {""}
    return len({*map(len, decimals)}) > 1 and any(own[1:] and own[-1] == "0" for own in decimals)
