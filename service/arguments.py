"""The types of the workflows' arguments, and checking what Python callers pass against them."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_type_hints

import pandas as pd
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
)

from kgstore.errors import KgstoreError, UnknownNameError, explaining_faults

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _checked_as(kind: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, schema_of: schema_of(kind))


def _several(names: object) -> object:
    return (names,) if isinstance(names, str) else names


File = Annotated[str | PathLike[str], _checked_as(Path)]
Table = File | pd.DataFrame
Source = Table | Sequence[File]
Columns = str | Sequence[str | int]
Device = Literal["auto", "cpu", "cuda"]
Names = Annotated[Iterable[str], _checked_as(tuple[str, ...]), BeforeValidator(_several)]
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

    @functools.cache
    def adapter(name: str) -> TypeAdapter[Any]:
        kind = get_type_hints(method, include_extras=True).get(name, Any)
        repeated = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        return TypeAdapter(tuple[kind, ...] if repeated else kind, config=_CONFIG)  # type: ignore[valid-type]

    @functools.wraps(method)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name in keywords.keys() - signature.parameters.keys():
            raise UnknownNameError(f"keyword of {title} called", name, signature.parameters)
        try:
            given = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise KgstoreError(f"{title}: {error}.") from None
        _, *passed = given.arguments.items()  # the first is the project or its session
        for name, value in passed:
            try:
                given.arguments[name] = adapter(name).validate_python(value)
            except ValidationError as error:
                faults = " or ".join(dict.fromkeys(_wanted(e["msg"]) for e in error.errors()))
                shown = type(value).__name__ if len(repr(value)) > 60 else repr(value)
                raise KgstoreError(f"{title}: {name} cannot be {shown}. Give {faults}.") from None
        with explaining_faults():
            return method(*given.args, **given.kwargs)

    return call


def _wanted(complaint: str) -> str:
    """What pydantic says that a value should be."""
    if "path" in complaint.lower():
        return "a path"
    wanted = complaint.removeprefix("Input should be ").partition(", unable")[0]
    return f"a value {wanted}" if wanted.startswith(("less", "greater")) else wanted
