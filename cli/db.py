"""`kgstore db`: the local Neo4j."""

from typing import TYPE_CHECKING

import click

from kgstore.cli.common import Invocation, command, shared_options
from kgstore.cli.output import line

if TYPE_CHECKING:
    from kgstore.service.database import DatabaseStatus


@command
def start(call: Invocation) -> None:
    """Start the server, and leave it up."""
    from kgstore.service import database

    _show(call, database.start(call.session))


@command
def stop(call: Invocation) -> None:
    """Stop the server. Its data stays."""
    from kgstore.service import database

    _show(call, database.stop(call.open_local()))


@command
def status(call: Invocation) -> None:
    """Say whether the server is up, and where."""
    from kgstore.service import database

    _show(call, database.status(call.session))


@command
def browser(call: Invocation) -> None:
    """Give Neo4j Browser's address and login."""
    from kgstore.service import database

    login = database.browser(call.session)

    def render() -> None:
        line(f"Open      {login.url or f'your own Neo4j Browser, and connect to {login.uri}'}")
        line(f"Username  {login.username}")
        if login.password:
            line(f"Password  {login.password}")
        line(f"Files     {login.files}")
        line("Drop the .grass file on the page for captions, and a .cypher file for its query.")

    call.show(login, render)


@command
def repair(call: Invocation) -> None:
    """Start a server whose transaction log is damaged, after keeping a copy of its data."""
    from kgstore.service import database

    done = database.repair(call.session)

    def render() -> None:
        if done.copy is None:
            line("The database opens, so there is nothing to repair.")
            return
        line(
            f"Neo4j is up, without its latest {done.lost:,} writes. The old data is in {done.copy}."
        )
        line("Load your latest files and make your latest decisions again. No fact is added twice.")

    call.show(done, render)


@click.group(commands=[start, stop, status, browser, repair], params=shared_options())
def db() -> None:
    """Start, stop, open or repair the local Neo4j."""


def _show(call: Invocation, state: "DatabaseStatus") -> None:
    which = "The local Neo4j" if state.local else "The Neo4j in NEO4J_URI"
    text = f"{which} is running at {state.uri}." if state.running else f"{which} is stopped."
    call.show(state, lambda: line(state.problem or text))
