"""A folder of models, and the database that goes with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Self
from urllib.parse import quote

from filelock import FileLock

from kgstore.errors import KgstoreError
from kgstore.folders import holding, make_private_folder
from kgstore.progress import log
from kgstore.server import LocalServer
from kgstore.service.home import require_own
from kgstore.service.login import Login, remote_login
from kgstore.store import Selection, Store

_EVERYTHING = Selection()


class Workspace:
    """The folder `home` (default: `KGSTORE_HOME`, or else ./.kgstore), and a Neo4j database.

    That is the one at `NEO4J_URI`, from `env_file` or the environment. Without one, or with
    `local=True`, it is a server inside `home`, which starts when first needed and stays up.
    Nothing is created or connected before it is used.
    """

    def __init__(
        self,
        home: str | PathLike[str] | None = None,
        *,
        env_file: str | PathLike[str] | None = None,
        selection: Selection = _EVERYTHING,
        local: bool = False,
    ) -> None:
        self.home = (
            Path(home or os.environ.get("KGSTORE_HOME") or ".kgstore").expanduser().resolve()
        )
        if self.home.exists() and not self.home.is_dir():
            raise KgstoreError(f"The workspace {self.home} is a file. Give --home a folder.")
        self.server = LocalServer(self.home)
        self.remote = None if local else remote_login(env_file)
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

    def for_demo(self) -> Self:
        require_own(self.home, "demo")
        make_private_folder(self.home)  # once it holds the demo, it would be left as it is
        return type(self)(self.demo_home, local=True)

    @property
    def store(self) -> Store:
        if self._store is None:
            require_own(self.home)
            login = self.login()
            self._store = Store.connect(
                login.uri,
                login.username,
                login.password,
                login.database,
                self.selection,
                home=self.home,
            )
            if self.remote:
                log.info("Database: %s at %s", self._store.database_name, login.address)
            else:
                log.info("Database: the local Neo4j in %s", self.home)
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
        require_own(self.home, "lock")
        make_private_folder(self.home)
        with holding(self._lock, f"changing {self.home}"):
            yield
            if self._store is not None and not self.remote:
                self.server.acknowledge()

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
