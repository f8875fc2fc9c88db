"""The `kgstore` program: its table of commands, and one line for anything that goes wrong."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from kgstore import __version__
from kgstore.cli.common import shared_options
from kgstore.cli.output import notice
from kgstore.errors import KgstoreError, explaining_faults
from kgstore.platforms import require_supported_platform

OBJECTS_PER_COLLECTION = 200_000

# Each command's module in kgstore.cli, in the order of --help.
COMMANDS = {
    "demo": "complete",
    "complete": "complete",
    "db": "db",
    "ingest": "ingest",
    "stats": "graph",
    "query": "graph",
    "content": "graph",
    "paths": "graph",
    "rules": "graph",
    "train": "train",
    "evaluate": "evaluate",
    "predict": "predict",
    "explain": "predict",
    "score": "score",
    "check": "check",
    "compose": "compose",
    "synonyms": "synonyms",
    "review": "review",
    "accept": "review",
    "reject": "review",
    "keep": "review",
    "remove": "review",
    "replace": "review",
    "undo": "review",
    "clear": "review",
    "export": "export",
    "report": "report",
    "serve": "serve",
}


class Program(click.Group):
    """A group that imports a command only when it is asked for, and reports failures briefly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(import_module(f"kgstore.cli.{COMMANDS[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line_failures():
            require_supported_platform()
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # Imports and long lists make many objects and few cycles, so looking for those is slow.
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
            sys.stdout.reconfigure(errors="backslashreplace")
        with _one_line_failures(), _notices():
            super().invoke(ctx)
            sys.stdout.flush()


@click.group(
    "kgstore",
    cls=Program,
    params=shared_options(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Find the edges that a knowledge graph is missing, and write them to Neo4j with reasons.

    Try `kgstore demo`, and then `kgstore complete FILE` on a graph of your own.
    """


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # losing a notice is no reason to abandon the job
            notice(record.getMessage())


@contextmanager
def _notices() -> Iterator[None]:
    log, handler = logging.getLogger("kgstore"), _NoticeHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _one_line_failures() -> Iterator[None]:
    try:
        with explaining_faults():
            yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        message = " ".join(error.format_message().split())
        stop = "" if message.endswith((".", "?", "?)")) else "."
        name = error.ctx.command_path if error.ctx else "kgstore"
        _fail(f"{message}{stop} See `{name} --help`.", status=2)
    except KgstoreError as error:
        _fail(str(error))
    except KeyboardInterrupt:
        _fail("Interrupted. Run the command again to finish it.", status=130)


def _fail(message: str, status: int = 1) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print a second error
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    notice(f"Error: {message}")
    sys.exit(status)
