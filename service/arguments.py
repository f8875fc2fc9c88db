"""The types of the workflows' arguments, and checking what Python callers pass against them."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_type_hints

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
)

from kgstore.errors import KgstoreError, UnknownNameError, explaining_faults
from kgstore.facts import COLUMNS, Network
from kgstore.files.options import Reading

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _checked_as(kind: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, schema_of: schema_of(kind))


def _several(names: object) -> object:
    return (names,) if isinstance(names, str | Integral) else names


def _tables(tables: object) -> object:
    return (tables,) if isinstance(tables, str | PathLike | pd.DataFrame) else tables


def _as_id(value: object) -> object:
    return str(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _as_frame(value: Any) -> object:
    """An array, a tensor or a list of rows, which are taken as head, relation and tail."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        return pd.DataFrame(value)
    kept = pd.DataFrame, str, bytes, PathLike, Mapping, Network
    if isinstance(value, kept) or not isinstance(value, Iterable):
        return value
    rows = np.asarray(value) if hasattr(value, "__array__") else list(value)
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        frame = pd.DataFrame(rows)
    elif len(rows) and all(isinstance(row, tuple | list | np.ndarray) for row in rows):
        frame = pd.DataFrame(list(rows), dtype=object)
    else:
        return list(rows)
    # Numbers say nothing of their order, and this is the one that such arrays have.
    numbers = frame.shape[1] == len(COLUMNS) and is_integer_dtype(frame[1].infer_objects())
    return frame.set_axis(COLUMNS, axis=1) if numbers else frame


File = Annotated[str | PathLike[str], _checked_as(Path)]
Id = Annotated[str, BeforeValidator(_as_id)]  # a whole number will do
Edge = tuple[Id, Id, Id]
Table = Annotated[File | pd.DataFrame | Network, BeforeValidator(_as_frame)]
Source = Annotated[File | pd.DataFrame | Network | Sequence[File], BeforeValidator(_as_frame)]
Tables = Annotated[Sequence[Table], BeforeValidator(_tables)]
Device = Literal["auto", "cpu", "cuda"]
Names = Annotated[Iterable[str], _checked_as(tuple[Id, ...]), BeforeValidator(_several)]
Count = Annotated[int, Field(ge=1, le=10**7)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(ge=0, le=1)]
Missing = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0, le=1e9)]

_CONFIG = ConfigDict(arbitrary_types_allowed=True)


def checked(method: Callable[Parameters, Result], title: str = "") -> Callable[Parameters, Result]:
    """Raise `KgstoreError` for a wrong keyword or value, before the method does anything."""
    signature = inspect.signature(method)
    title = title or method.__qualname__.removesuffix(".__init__")

    parameters = dict(signature.parameters)
    reading = get_type_hints(Reading) if parameters.pop("reading", None) else {}

    @functools.cache
    def adapter(name: str) -> TypeAdapter[Any]:
        kind = (get_type_hints(method, include_extras=True) | reading).get(name, Any)
        repeated = name in parameters and parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        return TypeAdapter(tuple[kind, ...] if repeated else kind, config=_CONFIG)  # type: ignore[valid-type]

    def validated(name: str, value: Any) -> Any:
        if name == "reading":
            return {own: validated(own, value[own]) for own in value}
        try:
            return adapter(name).validate_python(value)
        except ValidationError as error:
            faults = " or ".join(dict.fromkeys(_wanted(e["msg"]) for e in error.errors()))
            shown = type(value).__name__ if len(repr(value)) > 60 else repr(value)
            raise KgstoreError(f"{title}: {name} cannot be {shown}. Give {faults}.") from None

    @functools.wraps(method)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name in keywords.keys() - {*parameters, *reading}:
            raise UnknownNameError(f"keyword of {title} called", name, [*parameters, *reading])
        try:
            given = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise KgstoreError(f"{title}: {error}.") from None
        _, *passed = given.arguments.items()  # the first is the project or its session
        given.arguments.update({name: validated(name, value) for name, value in passed})
        with explaining_faults():
            return method(*given.args, **given.kwargs)

    # help() and editors show each way of reading files as a keyword of its own.
    keywords = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in reading.items()
    )
    call.__signature__ = signature.replace(parameters=[*parameters.values(), *keywords])  # type: ignore[attr-defined]
    return call


def _wanted(complaint: str) -> str:
    """What pydantic says that a value should be."""
    if "path" in complaint.lower():
        return "a path"
    wanted = complaint.removeprefix("Input should be ").partition(", unable")[0]
    return f"a value {wanted}" if wanted.startswith(("less", "greater")) else wanted
