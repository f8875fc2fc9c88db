"""Any result as the values that standard JSON has."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping


def plain(value: object) -> object:
    """JSON has no NaN or infinity, so those become None."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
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
