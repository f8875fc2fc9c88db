"""Reading and writing the properties of entities."""

from collections.abc import Iterator, Mapping
from typing import Any

from neo4j import spatial, time

from kgstore.cypher import statement
from kgstore.properties import Point, Properties, Value, as_text, escaped, unescaped, value_of
from kgstore.sensitive import is_secret_name
from kgstore.store.view import View

PAGE = 2000  # nodes
MODEL_TEXT, MODEL_LIST = 2000, 100  # the characters and items of a value that models read
_WRITTEN_CHARACTERS = 8_000_000  # in one transaction
_UNCUT = 2**31 - 1
_OWN = ["id", "name", "kind"]


def read_properties(view: View, *, whole: bool = False) -> Properties:
    """Those of the chosen entities, without secrets or any that the user has said to ignore."""
    nodes, every = view.entities, view.transaction.run(statement("graph/property_keys")).value()
    secret = [*filter(is_secret_name, every), *_OWN * view.owned]
    entities = {number: entity for entity, number in nodes.numbers.items()}
    numbers = view.run("graph/described", unread=secret)[0][0] if view.owned else entities
    numbers, found = [number for number in numbers if number in entities], {}
    text, items = (_UNCUT, _UNCUT) if whole else (MODEL_TEXT, MODEL_LIST)
    for start in range(0, len(numbers), PAGE):
        rows = view.run(
            "graph/node_properties",
            numbers=numbers[start : start + PAGE],
            unread=secret,
            ignored=view.choices.ignored,
            text=text,
            items=items,
        )
        for number, pairs in rows:
            values = ((unescaped(name) if view.owned else name, _value(raw)) for name, raw in pairs)
            if own := {name: value for name, value in values if value is not None}:
                found[entities[number]] = own
    return found


def changes(stored: Properties, given: Properties) -> Iterator[list[tuple[str, dict[str, Any]]]]:
    """The given values that are not stored, in batches of entities with their properties."""
    rows, size = list[tuple[str, dict[str, Any]]](), 0
    for entity, values in given.items():
        known = stored.get(entity, {})
        if new := {name: own for name, own in values.items() if repr(known.get(name)) != repr(own)}:
            rows.append((entity, _for_neo4j(new)))
            size += sum(len(name) + len(as_text(own)) + 50 for name, own in new.items())
        if size > _WRITTEN_CHARACTERS:
            yield rows
            rows, size = [], 0
    yield from [rows] if rows else []


def _for_neo4j(values: Mapping[str, Value]) -> dict[str, Any]:
    def converted(value: Value) -> Any:
        if isinstance(value, Point):
            kind = spatial.WGS84Point if value.geographic else spatial.CartesianPoint
            return kind([own for own in value[:3] if own is not None])
        # Neo4j holds a list only if its items are of one type, and some of its types are narrow.
        if isinstance(value, list) and len({_narrow_type(own) for own in value}) > 1:
            return [*map(as_text, value)]
        return [*map(converted, value)] if isinstance(value, list) else value

    return {escaped(name): converted(value) for name, value in values.items()}


def _narrow_type(value: Value) -> object:
    if isinstance(value, Point):
        return value.geographic, value.z is None
    return getattr(value, "tzinfo", None) is None


def _value(raw: Any) -> Value | None:
    def native(own: Any) -> Any:
        if isinstance(own, spatial.Point):
            return Point(own[0], own[1], (*own, None)[2], isinstance(own, spatial.WGS84Point))
        return own.to_native() if isinstance(own, time.Date | time.DateTime) else own

    if isinstance(raw, time.Duration):
        return raw.iso_format()
    return value_of([*map(native, raw)] if isinstance(raw, list) else native(raw))
