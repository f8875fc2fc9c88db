"""`kgstore ingest`."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import FILE, TABLE, reading_options, together, write_option
from kgstore.cli.output import line, table

if TYPE_CHECKING:
    from kgstore.facts import FileReport
    from kgstore.service.ingestion import Ingested, Preview

SHOWN_COUNTS, SHOWN_RELATIONS = 20, 3

loading_options = together(
    reading_options,
    click.option(
        "--nodes",
        type=TABLE,
        multiple=True,
        help="A table of ids and their properties. Repeatable.",
    ),
    click.option("--names", type=FILE, help="A file of entity ids and display names."),
    click.option("--relation-names", type=FILE, help="A file of relation ids and display names."),
    click.option(
        "--undirected",
        multiple=True,
        metavar="RELATION",
        help="Each of its facts stands for the reverse too. Remembered. Repeatable.",
    ),
    click.option("--directed", multiple=True, metavar="RELATION", help="Take --undirected back."),
    click.option(
        "--replace", is_flag=True, help="Also remove the ingested facts that these files lack."
    ),
)


@command
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Only show how the files are read. Needs no Neo4j.")
@loading_options
@write_option
def ingest(call: Invocation, files: tuple[Path, ...], **options: Any) -> None:
    """Load facts from files. Facts that are already stored are not added again."""
    from kgstore.service import ingestion

    result = ingestion.ingest(call.session, files, **options)

    def render() -> None:
        if isinstance(result, ingestion.Preview):
            _print_preview(result)
        else:
            print_ingested(call, result)
        print_directions(result.undirected, result.looks_undirected)

    call.show(result, render)


def print_ingested(call: Invocation, result: "Ingested") -> None:
    _print_files(result.files)
    line(
        f"Read {result.read:,} facts and added {result.added:,} "
        f"({result.duplicates:,} duplicates, {result.already_stored:,} already stored)."
    )
    if result.batch:
        line(f"Removed {result.removed:,} facts that these files lack.")
        call.offer_undo(result.batch)


def print_directions(undirected: Sequence[str], seeming: Sequence[str]) -> None:
    if undirected:
        line(f"Each fact of {_some(undirected)} stands for its reverse too.")
    if seeming:
        line(
            f"{_some(seeming)} look{'s' * (len(seeming) == 1)} undirected. If so, add --undirected "
            f"{shlex.quote(seeming[0])} to have each pair proposed once, and no fact reversed."
        )


def _some(relations: Sequence[str]) -> str:
    more = len(relations[SHOWN_RELATIONS:])
    return ", ".join(map(repr, relations[:SHOWN_RELATIONS])) + f" and {more:,} more" * (more > 0)


def _print_files(files: "Sequence[FileReport]") -> None:
    for file in files:
        columns = f"; columns {', '.join(file.columns)}" if file.columns else ""
        counts = [f"{file.read:,} facts"] * bool(file.read or not file.nodes)
        counts += [f"{file.nodes:,} nodes"] * bool(file.nodes)
        line(f"{file.path} ({file.format}{columns}): {', '.join(counts)}")
        for reason, rows in file.skipped.items():
            line(f"  skipped {rows:,}: {reason}")
        for note in file.notes:
            line(f"  note: {note}")


def _print_preview(preview: "Preview") -> None:
    def named(id_: str) -> str:
        return f"{id_} ({preview.names[id_]})" if preview.names.get(id_, id_) != id_ else id_

    _print_files(preview.files)
    line()
    table(["head", "relation", "tail"], [[*map(named, fact)] for fact in preview.first_facts])
    _print_counts(["relation", "facts"], preview.relations)
    _print_counts(["kind", "entities"], preview.kinds)
    _print_counts(["property", "entities"], preview.properties)
    line()
    line(
        f"Read {preview.facts:,} facts about {preview.entities:,} entities, and "
        f"{preview.duplicates:,} duplicates. Nothing was stored."
    )


def _print_counts(headers: list[str], counts: Mapping[str, int]) -> None:
    if counts:
        line()
        table(headers, list(counts.items())[:SHOWN_COUNTS])
    if len(counts) > SHOWN_COUNTS:
        line(f"... and {len(counts) - SHOWN_COUNTS:,} more, which --json lists.")
