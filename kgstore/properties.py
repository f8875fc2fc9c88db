"""What nodes say about themselves: the values that a property may have, and their names."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from kgstore.sensitive import is_secret_name, look_secret


class Point(NamedTuple):
    x: float  # the longitude, if it is `geographic`
    y: float
    z: float | None = None
    geographic: bool = True


Scalar = str | int | float | bool | date | datetime | Point
Value = Scalar | list[Scalar]
Properties = Mapping[str, Mapping[str, Value]]  # by entity, and then by name

MAX_NAME = 200  # characters, of a property's name
_RESERVED = re.compile(r"(kg_)*(id|name|kind)")  # an entity's own, and their escapes
_JSON_KEY = re.compile(r'"([^"]{1,100})"\s*:')
_NAMING = re.compile(r"name|title|label|caption|description", re.IGNORECASE)
_MAX_DISPLAY_NAME = 80  # characters, on average
_DISTINCT = 0.5  # the share of a kind's nodes that a display name must tell apart


def escaped(name: str) -> str:
    return f"kg_{name}" if _RESERVED.fullmatch(name) else name


def unescaped(name: str) -> str:
    return name.removeprefix("kg_") if _RESERVED.fullmatch(name) else name


def value_of(raw: Any) -> Value | None:
    """Anything as a value that Neo4j can hold, or None if it says nothing."""
    raw = raw.tolist() if hasattr(raw, "dtype") and raw.dtype.kind != "M" else raw
    if not isinstance(raw, list | tuple | set) or isinstance(raw, Point):
        return _scalar(raw)
    items = [own for own in map(_scalar, raw) if own is not None]
    if {*map(type, items)} == {int, float}:
        return [float(own) for own in items if isinstance(own, int | float)]
    return (items if len({*map(type, items)}) == 1 else [*map(as_text, items)]) or None


def as_text(value: Value) -> str:
    """In a form from which a file's reader gets the same value."""
    if isinstance(value, str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(_plain(value), ensure_ascii=False)


def choose_name(kind: str, columns: Mapping[str, Sequence[Any]], count: int) -> str | None:
    """The property that reads best as the name of `count` nodes, from the values that they have."""
    merits = {}
    for name, values in columns.items():
        texts = [own for own in values if isinstance(own, str)]
        distinct, length = (
            len(set(texts)) / max(count, 1),
            sum(map(len, texts)) / max(len(texts), 1),
        )
        fit = distinct > _DISTINCT and length <= _MAX_DISPLAY_NAME and not look_secret(texts[:100])
        if fit and could_name(name):
            word = name.lower()
            merits[name] = (
                word.endswith("name"),
                word.startswith(kind.lower()),
                round(distinct, 1),
                length,
            )
    return max(merits, key=merits.__getitem__, default=None)


def could_name(name: str) -> bool:
    return bool(_NAMING.search(name)) and not is_secret_name(name)


def _scalar(raw: Any) -> Scalar | None:
    if isinstance(raw, str):
        if raw[:1] in "{[" and any(map(is_secret_name, _JSON_KEY.findall(raw))):
            try:
                raw = json.dumps(_without_secrets(json.loads(raw)), ensure_ascii=False)
            except (ValueError, RecursionError):  # it may have been cut short
                return None
        return str(raw).replace("\0", "").encode(errors="replace").decode() or None
    if raw is None or isinstance(raw, bytes | bytearray) or str(raw) in ("NaT", "<NA>"):
        return None
    if isinstance(raw, Point) or (isinstance(raw, int) and abs(raw) < 2**63):
        return raw
    if isinstance(raw, float | Decimal):
        return float(raw) if math.isfinite(raw) else None
    if isinstance(raw, date):
        return raw.to_pydatetime(warn=False) if hasattr(raw, "to_pydatetime") else raw
    if isinstance(raw, Mapping):
        told = _without_secrets(raw)
        return _point(told) or json.dumps(told, default=str, ensure_ascii=False)
    listed = isinstance(raw, list | tuple)
    return _scalar(json.dumps(raw, default=str, ensure_ascii=False) if listed else str(raw))


def _without_secrets(raw: Any) -> Any:
    if isinstance(raw, Mapping):
        return {str(k): _without_secrets(v) for k, v in raw.items() if not is_secret_name(str(k))}
    return [*map(_without_secrets, raw)] if isinstance(raw, list | tuple) else raw


def _point(fields: Mapping[str, Any]) -> Point | None:
    for names in (("longitude", "latitude", "height"), ("x", "y", "z")):
        x, y, z = (fields.get(name) for name in names)
        numbers = all(isinstance(own, int | float) and math.isfinite(own) for own in (x, y, z or 0))
        if numbers and {key for key, own in fields.items() if own is not None} <= {
            *names,
            "crs",
            "srid",
        }:
            geographic = names[0] == "longitude"
            point = Point(float(x or 0), float(y or 0), z and float(z), geographic)
            return None if geographic and abs(point.y) > 90 else point
    return None


def _plain(value: Value) -> object:
    if isinstance(value, Point):
        names = ("longitude", "latitude", "height") if value.geographic else "xyz"
        return {name: own for name, own in zip(names, value, strict=False) if own is not None}
    if isinstance(value, list):
        return [*map(_plain, value)]
    return value.isoformat() if isinstance(value, date) else value
