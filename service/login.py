"""Which Neo4j the environment names."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from dotenv import dotenv_values

from kgstore.errors import KgstoreError
from kgstore.store.connection import without_login

# What other tools and people call each variable, after its NEO4J_.
_OTHER_NAMES = {
    "NEO4J_URI": r"(\w+_)?(UR[IL]|HOST|HOSTNAME|ADDRESS|ENDPOINT|DSN)|SERVER|BOLT|CONNECTION\w*",
    "NEO4J_USERNAME": r"(AUTH_|DB_)?(USER|USER_?NAME|LOGIN)",
    "NEO4J_PASSWORD": r"(AUTH_|DB_)?(PASS|PASSWORD|PASSWD|PWD|PW)|AUTH",
    "NEO4J_DATABASE": r"(DB|DATABASE)(_?NAME)?",
}
_SERVER_SETTING = re.compile(r"NEO4J_[a-z]\w*_\w+")  # as Neo4j's container takes them
_TYPO_SIMILARITY = 0.88  # about one slip in a name


@dataclass(frozen=True)
class Login:
    """Where a Neo4j database is, and how to get in."""

    uri: str = field(repr=False)
    username: str
    password: str = field(repr=False)
    database: str | None = None  # None: the user's home database

    @property
    def address(self) -> str:
        """The URI, without any password that was written into it."""
        return without_login(self.uri)


def remote_login(env_file: str | PathLike[str] | None) -> Login | None:
    """The login in `env_file` and the environment, or None if they say nothing of any Neo4j."""
    in_file = {} if env_file is None else _read(Path(env_file))
    variables = {name: value for name, value in (dict(os.environ) | in_file).items() if value}
    meant = {name: right for name in sorted(variables) if (right := _meaning(name))}
    misspelt_in_file = "NEO4J_URI" not in in_file and "NEO4J_URI" in map(_meaning, in_file)
    if "NEO4J_URI" not in variables or misspelt_in_file:
        if env_file is None and not meant:
            return None
        raise _no_address(meant, env_file)
    for name, right in meant.items():
        # Left unread, these two would quietly give another user's rights or another database.
        unread = right in ("NEO4J_USERNAME", "NEO4J_DATABASE") and right not in variables
        if unread and variables[name] != "neo4j":
            raise KgstoreError(f"{name} is set, but kgstore reads {right}. Set that instead.")
    return Login(
        variables["NEO4J_URI"],
        variables.get("NEO4J_USERNAME", "neo4j"),
        variables.get("NEO4J_PASSWORD", ""),
        variables.get("NEO4J_DATABASE"),
    )


def _read(env_file: Path) -> dict[str, str]:
    try:
        with env_file.open(encoding="utf-8-sig") as file:
            # No interpolation, because a password may hold "${".
            values = dotenv_values(stream=file, interpolate=False)
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise KgstoreError(f"Cannot read {env_file}: {cause}. Check --env-file.") from error
    return {name: value for name, value in values.items() if value is not None}


def _meaning(name: str) -> str | None:
    """Which of kgstore's variables this one is, or was probably meant to be."""
    if _SERVER_SETTING.fullmatch(name):
        return None
    for right, others in _OTHER_NAMES.items():
        if re.fullmatch(rf"NEO_?4?J?_?({others})", name, re.IGNORECASE):
            return right
    return next(iter(get_close_matches(name.upper(), _OTHER_NAMES, 1, _TYPO_SIMILARITY)), None)


def _no_address(meant: Mapping[str, str], env_file: str | PathLike[str] | None) -> KgstoreError:
    addresses = [name for name, right in meant.items() if right == "NEO4J_URI" != name]
    fix = f"Rename {addresses[0]} to NEO4J_URI" if addresses else "Set NEO4J_URI to your server"
    if env_file is not None:
        return KgstoreError(f"{env_file} sets no NEO4J_URI. {fix}, or leave out --env-file.")
    names = ", ".join(meant)
    return KgstoreError(
        f"The environment has {names} but no NEO4J_URI, so it is unclear which database you mean. "
        f"{fix}, or to use the local Neo4j, unset {names}."
    )
