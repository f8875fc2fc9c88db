"""What every command shares: its options, its workspace, and the choice of text or JSON."""

import functools
import shlex
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.output import as_json, line

if TYPE_CHECKING:
    from kgstore.models.training.distributed import ProcessGroup
    from kgstore.service.session import Session

_GIVEN = "kgstore.options"


def shared_options() -> list[click.Parameter]:
    """Options that mean the same before and after the name of a command."""

    def remember(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value:
            given = context.meta.setdefault(_GIVEN, {})
            given[option.name] = given.get(option.name, ()) + value if option.multiple else value

    option = functools.partial(click.Option, expose_value=False, callback=remember)
    by_label = functools.partial(option, multiple=True, metavar="LABEL.PROPERTY")
    path = click.Path(path_type=Path)
    return [
        option(["--json"], is_flag=True, help="Print one JSON document."),
        option(
            ["--home"],
            type=path,
            metavar="FOLDER",
            help="The workspace. Default: $KGSTORE_HOME, or ./.kgstore.",
        ),
        option(["--env-file"], type=path, help="Read NEO4J_URI and its login from this file."),
        by_label(
            ["--key"],
            help="In your own database, the property that identifies a label's nodes. Repeatable.",
        ),
        by_label(["--name-property"], help="The display name of a label's nodes. Repeatable."),
        by_label(["--ignore"], help="Leave this property unread. Repeatable."),
        option(["--label"], multiple=True, help="Use only nodes with this label. Repeatable."),
        option(["--type"], multiple=True, help="Use only relationships of this type. Repeatable."),
    ]


class Invocation:
    """One run of a command."""

    def __init__(self, context: click.Context) -> None:
        self._context = context
        self._given = context.meta.get(_GIVEN, {})
        self._stdout = sys.stdout
        self.json = "json" in self._given

    @functools.cached_property
    def session(self) -> "Session":
        """A session in the workspace that the options name. It is closed when the command ends."""
        from kgstore.service.session import Session
        from kgstore.store import Selection

        given = self._given
        selection = Selection(
            *(given.get(name, ()) for name in ("key", "label", "type", "name_property", "ignore"))
        )
        session = Session(given.get("home"), env_file=given.get("env_file"), selection=selection)
        return self._context.with_resource(session)

    def open_local(self) -> "Session":
        """The workspace with its own Neo4j, whatever the environment says of another."""
        from kgstore.service.session import Session

        return self._context.with_resource(Session(self._given.get("home"), local=True))

    def open_demo(self) -> "Session":
        """The demo's workspace, which is apart from the user's unless --home names it."""
        session = self.open_local()
        if "home" in self._given:
            return session
        return self._context.with_resource(session.for_demo())

    def offer_undo(self, batch: str | None) -> None:
        """Print the command that takes back a batch, in this same database."""
        if batch is None:
            return
        words = ["kgstore", "undo", batch, *["--write"] * self._context.params["write"]]
        for name, option in (("home", "--home"), ("env_file", "--env-file")):
            words += [option, str(self._given[name])] if name in self._given else []
        line(f"To take this back: {shlex.join(words)}")

    def distributed(self, device: str, job: Callable[[], None]) -> None:
        """Run a job that trains. Under torchrun only the main process does, and the rest help."""
        from kgstore.models.training.worker import run_distributed

        def run(group: "ProcessGroup | None") -> None:
            self.session.group = group
            job()

        run_distributed(run, device)

    def flush(self) -> None:
        self._stdout.flush()

    def stream(self, parts: Iterable[str]) -> None:
        """Print a JSON document that is too long to hold."""
        self._stdout.writelines(parts)

    def show(self, document: object, render: Callable[[], object]) -> None:
        """Print `document` under --json, and otherwise call `render`."""
        if self.json:
            print(as_json(document), file=self._stdout)
        else:
            render()


def command(function: Callable[..., None]) -> click.Command:
    """Like `click.command`, with the shared options, and an `Invocation` as the first argument."""

    @functools.wraps(function)
    def run(**arguments: object) -> None:
        call = Invocation(click.get_current_context())
        # Whatever a library prints must not end up inside the JSON.
        with redirect_stdout(sys.stderr) if call.json else nullcontext():
            function(call, **arguments)

    built = click.command(run)
    built.params.extend(shared_options())
    return built
