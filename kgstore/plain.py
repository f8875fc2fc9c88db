"""Any result as the values that standard JSON has."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

_AS_THEY_ARE, _SEQUENCES = (str, int, type(None)), (tuple, list, set, frozenset)


def plain(value: object) -> object:
    """JSON has no NaN or infinity, so those become None."""
    if isinstance(value, _AS_THEY_ARE):
        return value
    if isinstance(value, _SEQUENCES):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    kind: type = type(value)
    if (names := _fields(kind)) is not None:
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return plain(value.tolist())
    return value.hex() if isinstance(value, bytes) else str(value)


def json_rows(rows: Iterable[object]) -> Iterator[str]:
    """The parts of one list, in ASCII, with a line for each row."""
    opening = "["
    for row in rows:
        yield f"{opening}\n{json.dumps(plain(row))}"
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


@cache
def _fields(kind: type) -> list[str] | None:
    return (
        [own.name for own in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else None
    )
