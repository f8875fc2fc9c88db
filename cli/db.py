"""`kgstore db`: the local Neo4j."""

from typing import TYPE_CHECKING

import click

from kgstore.cli.common import Session, command, shared_options
from kgstore.cli.output import line

if TYPE_CHECKING:
    from kgstore.service.database import DatabaseStatus


@command
def start(session: Session) -> None:
    """Start the server, and leave it up."""
    from kgstore.service import database

    _show(session, database.start(session.workspace))


@command
def stop(session: Session) -> None:
    """Stop the server. Its data stays."""
    from kgstore.service import database

    _show(session, database.stop(session.open_local()))


@command
def status(session: Session) -> None:
    """Say whether the server is up, and where."""
    from kgstore.service import database

    _show(session, database.status(session.workspace))


@command
def browser(session: Session) -> None:
    """Give Neo4j Browser's address and login."""
    from kgstore.service import database

    login = database.browser(session.workspace)

    def render() -> None:
        line(f"Open      {login.url or f'your own Neo4j Browser, and connect to {login.uri}'}")
        line(f"Username  {login.username}")
        if login.password:
            line(f"Password  {login.password}")
        line(f"Files     {login.files}")
        line("Drop the .grass file on the page for captions, and a .cypher file for its query.")

    session.show(login, render)


@command
def repair(session: Session) -> None:
    """Start a server whose transaction log is damaged, after keeping a copy of its data."""
    from kgstore.service import database

    done = database.repair(session.workspace)

    def render() -> None:
        if done.copy is None:
            line("The database opens, so there is nothing to repair.")
            return
        line(
            f"Neo4j is up, without its latest {done.lost:,} writes. The old data is in {done.copy}."
        )
        line("Load your latest files and make your latest decisions again. No fact is added twice.")

    session.show(done, render)


@click.group(commands=[start, stop, status, browser, repair], params=shared_options())
def db() -> None:
    """Start, stop, open or repair the local Neo4j."""


def _show(session: Session, state: "DatabaseStatus") -> None:
    which = "The local Neo4j" if state.local else "The Neo4j in NEO4J_URI"
    text = f"{which} is running at {state.uri}." if state.running else f"{which} is stopped."
    session.show(state, lambda: line(state.problem or text))
