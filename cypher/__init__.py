"""Every Cypher statement, one to a file."""

from functools import cache
from importlib.resources import files


@cache
def statement(name: str) -> str:
    """The text of `name`.cypher, where `name` may start with a folder."""
    return (files(__name__) / f"{name}.cypher").read_text(encoding="utf-8")
