"""A folder of models, and the database that goes with it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote

from dotenv import dotenv_values
from filelock import FileLock

from kgstore.errors import KgstoreError
from kgstore.folders import holding, make_private_folder
from kgstore.server import LocalServer
from kgstore.store import Selection, Store

_EVERYTHING = Selection()


@dataclass(frozen=True)
class Login:
    """Where a Neo4j database is, and how to get in."""

    uri: str
    username: str
    password: str = field(repr=False)
    database: str | None = None  # None: the user's home database

    @property
    def address(self) -> str:
        """The URI, without any password that was written into it."""
        return re.sub(r"//.*@", "//", self.uri)


class Workspace:
    """The folder `home` (default: `KGSTORE_HOME`, or else ./.kgstore), and a Neo4j database.

    That is the one at `NEO4J_URI`, from `env_file` or the environment. Without one, or with
    `local=True`, it is a server inside `home`, which starts when first needed and stays up.
    Nothing is created or connected before it is used.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        *,
        env_file: str | Path | None = None,
        selection: Selection = _EVERYTHING,
        local: bool = False,
    ) -> None:
        self.home = (
            Path(home or os.environ.get("KGSTORE_HOME") or ".kgstore").expanduser().resolve()
        )
        if self.home.exists() and not self.home.is_dir():
            raise KgstoreError(f"The workspace {self.home} is a file. Give --home a folder.")
        self.server = LocalServer(self.home)
        self.remote = None if local else _remote_login(env_file)
        self.selection = selection
        self._lock = FileLock(self.home / "lock")
        self._store: Store | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. The local server stays up."""
        if self._store is not None:
            self._store.close()
            self._store = None

    @property
    def demo_home(self) -> Path:
        return self.home / "demo"

    def for_demo(self) -> "Workspace":
        make_private_folder(self.home)  # once it holds the demo, it would be left as it is
        return Workspace(self.demo_home, local=True)

    @property
    def store(self) -> Store:
        if self._store is None:
            login = self.login()
            self._store = Store.connect(
                login.uri,
                login.username,
                login.password,
                login.database,
                self.selection,
                home=self.home,
            )
        return self._store

    def login(self) -> Login:
        """The way into this workspace's database. It starts the local server if that is the one."""
        if self.remote:
            return self.remote
        self.server.start()
        return Login(self.server.uri, self.server.username, self.server.password)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Create `home`, and keep other commands from changing the workspace. Re-entrant."""
        make_private_folder(self.home)
        with holding(self._lock, f"changing {self.home}"):
            yield

    def browser_url(self, query: str = "") -> str | None:
        """Neo4j Browser's address, with `query` in its editor. Only the local server's is known."""
        if self.remote:
            return None
        login = self.login()
        server = login.uri.replace("://", f"://{login.username}@")
        address = f"{self.server.status().browser}?dbms={server}"
        # Browser ends the query at either character however it is quoted. Cypher decodes these.
        escaped = query.replace("&", r"\u0026").replace("#", r"\u0023")
        return f"{address}&cmd=edit&arg={quote(escaped, safe='')}" if query else address


def _remote_login(env_file: str | Path | None) -> Login | None:
    variables = dict(os.environ)
    if env_file is not None:
        try:
            with Path(env_file).open(encoding="utf-8-sig") as file:
                # No interpolation, because a password may hold "${".
                values = dotenv_values(stream=file, interpolate=False)
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise KgstoreError(f"Cannot read {env_file}: {cause}. Check --env-file.") from error
        variables |= {name: value for name, value in values.items() if value is not None}
    if uri := variables.get("NEO4J_URI"):
        return Login(
            uri,
            variables.get("NEO4J_USERNAME") or "neo4j",
            variables.get("NEO4J_PASSWORD", ""),
            variables.get("NEO4J_DATABASE") or None,
        )
    if env_file is not None:
        raise KgstoreError(f"{env_file} sets no NEO4J_URI. Add it, or leave out --env-file.")
    return None
