"""Start, stop and find a workspace's Neo4j."""

from dataclasses import dataclass
from pathlib import Path

from kgstore import cypher
from kgstore.errors import DamagedDatabaseError, KgstoreError
from kgstore.progress import log
from kgstore.server import Repair
from kgstore.service.workspace import Workspace

BROWSER_FILES = Path(cypher.__file__).with_name("browser")
LINKED_EDGES = 4  # Browser shrinks a drawing to fit, and with more its captions are too small


@dataclass(frozen=True)
class DatabaseStatus:
    """The database that commands in this workspace use."""

    running: bool
    uri: str | None
    local: bool
    pid: int | None = None
    problem: str | None = None  # why a server at NEO4J_URI cannot be used


@dataclass(frozen=True)
class BrowserLogin:
    """All that it takes to see the graph in Neo4j Browser."""

    running: bool
    uri: str
    url: str | None
    username: str
    password: str | None  # the local server's; the user's own is never repeated
    files: Path  # the style and the saved queries


def status(workspace: Workspace) -> DatabaseStatus:
    """Look, without starting anything."""
    if workspace.remote is None:
        return _local_status(workspace)
    try:
        workspace.store  # noqa: B018 (connecting is the check)
    except KgstoreError as error:
        return DatabaseStatus(False, workspace.remote.address, local=False, problem=str(error))
    return DatabaseStatus(True, workspace.remote.address, local=False)


def start(workspace: Workspace) -> DatabaseStatus:
    """Start the local server, or check the one at NEO4J_URI."""
    workspace.store  # noqa: B018
    return status(workspace)


def stop(workspace: Workspace) -> DatabaseStatus:
    """Stop the local server and the demo's, once idle. One at NEO4J_URI is left alone."""
    for own in (workspace, Workspace(workspace.demo_home, local=True)):
        if own.server.exists:
            with own.lock():
                own.server.stop()
    return _local_status(workspace)


def repair(workspace: Workspace) -> Repair:
    """If the local database cannot be opened, keep a copy and start it without its log's damage."""
    if workspace.remote:
        raise KgstoreError("`db repair` is for the local Neo4j. Unset NEO4J_URI to use that.")
    if not workspace.server.exists:
        raise KgstoreError(f"There is no local Neo4j in {workspace.home} to repair. Check --home.")
    try:
        workspace.store  # noqa: B018
    except DamagedDatabaseError:
        with workspace.lock():
            repaired = workspace.server.repair()
            workspace.store  # noqa: B018
        return repaired
    return Repair(lost=0, copy=None)


def browser(workspace: Workspace) -> BrowserLogin:
    """Start the server if need be, and give a link that opens on the best candidates."""
    demo = Workspace(workspace.demo_home, local=True)
    if not workspace.remote and not workspace.server.exists and demo.server.exists:
        log.info("This workspace has no graph yet, so this is the demo's, in %s.", demo.home)
        with demo:
            return browser(demo)
    if workspace.store.is_empty:
        hint = f" For the demo's graph, add --home {demo.home}." * demo.server.exists
        log.warning("This database is empty. Load a graph with `kgstore complete FILE`.%s", hint)
    login = workspace.login()
    lines = (BROWSER_FILES / "best_candidates.cypher").read_text(encoding="utf-8").splitlines()
    query = " ".join(line for line in lines if not line.startswith(("//", "LIMIT")))
    url = workspace.browser_url(f"{query} LIMIT {LINKED_EDGES}")
    password = None if workspace.remote else login.password
    return BrowserLogin(True, login.address, url, login.username, password, BROWSER_FILES)


def _local_status(workspace: Workspace) -> DatabaseStatus:
    server = workspace.server.status()
    return DatabaseStatus(server.running, server.uri, local=True, pid=server.pid)
