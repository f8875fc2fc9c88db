"""What a user may say about how their files are read."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypedDict, Unpack

from kgstore.errors import KgstoreError

SAME = "same"  # for `kinds`: equal ids are one entity
EVERY_ROW = "all"  # for `where`
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Reading(TypedDict, total=False):
    """The keywords of every function that reads files."""

    columns: str | Sequence[str | int] | None  # "H,R,T", by name or position. `=name` is a constant
    encoding: str | None
    separator: str | None
    header: bool | None
    sheet: str | Sequence[str] | None
    where: str | None  # such as "label=1" or "4>0.5"
    kinds: str | Sequence[str] | None  # "HEAD,TAIL"
    spellings: Literal["merge", "keep"] | None


class Condition(NamedTuple):
    column: str
    operator: str
    value: str


@dataclass(frozen=True)
class ReadOptions:
    columns: tuple[str, ...] = ()
    encoding: str = "utf-8"
    separator: str | None = None
    header: bool | None = None
    sheets: tuple[str, ...] = ()
    where: Condition | None = None
    every_row: bool = False
    kinds: tuple[str, ...] = ()
    same_kind: bool = False
    spellings: str | None = None
    false_rows: bool = False  # the file is read for its false triples, which `where` leaves out
    names_only: bool = False  # or for the names of nodes, and not their properties
    long_rows: bool = False  # or for their properties, which may be long texts

    @classmethod
    def of(cls, **given: Unpack[Reading]) -> Self:
        kinds, where, sheet = given.get("kinds"), given.get("where"), given.get("sheet") or ()
        return cls(
            _parts("--columns HEAD,RELATION,TAIL", given.get("columns")),
            _encoding(given.get("encoding") or cls.encoding),
            _separator(given.get("separator")),
            given.get("header"),
            (sheet,) if isinstance(sheet, str) else tuple(sheet),
            _condition(where) if where and where != EVERY_ROW else None,
            where == EVERY_ROW,
            () if kinds == SAME else _parts("--kinds HEAD,TAIL", kinds),
            kinds == SAME,
            given.get("spellings"),
        )

    @property
    def column_names(self) -> list[str]:
        return [name for name in self.columns if not name.isdecimal() and name[0] != "="]


def _parts(usage: str, given: str | Sequence[str | int] | None) -> tuple[str, ...]:
    listed = given.split(",") if given and isinstance(given, str) else given or ()
    parts, count = tuple(str(part).strip() for part in listed), usage.count(",") + 1
    if parts and (len(parts) != count or not all(part.removeprefix("=") for part in parts)):
        raise KgstoreError(f"{usage} takes {count} values, not {','.join(parts)!r}.")
    return parts


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # which also refuses codecs such as base64
    except (LookupError, ValueError):
        raise KgstoreError(
            f"{name!r} is no encoding. Give --encoding one such as cp1252, latin-1 or utf-16."
        ) from None
    return codecs.lookup(name).name


def _separator(given: str | None) -> str | None:
    if given is not None and not re.fullmatch(r'[^"\r\n\0]+', given):
        raise KgstoreError(f"{given!r} cannot be a --separator. Give one such as ';' or tab.")
    return given and _SEPARATOR_NAMES.get(given, given)


def _condition(text: str) -> Condition:
    found = re.fullmatch(r"(.+?)(!=|[<>]=?|=)(.*)", text.strip("'\" "))
    if not found or (found[2][0] in "<>" and not re.fullmatch(r" *-?\d*\.?\d+", found[3])):
        raise KgstoreError(
            f"--where takes a condition such as label=1 or '4>0.5', or else all, not {text!r}."
        )
    return Condition(found[1].strip(), found[2], found[3].strip())
