"""`kgstore export`: facts, nodes, candidates, suspects and embeddings as files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.common import Invocation, command, shared_options
from kgstore.cli.options import CONFIDENCE, COUNT, force_option, together
from kgstore.cli.output import line

if TYPE_CHECKING:
    from kgstore.service.export import Export

_file = together(click.argument("file", type=click.Path(path_type=Path)), force_option)


@command
@_file
@click.option("--with-names", is_flag=True, help="Add a column of display names for each part.")
def facts(call: Invocation, file: Path, **options: Any) -> None:
    """Write the facts as .tsv, .csv, .parquet or .nt."""
    from kgstore.service.export import export_facts

    _show(call, export_facts(call.session, file, **options), "facts")


@command
@_file
def nodes(call: Invocation, file: Path, **options: Any) -> None:
    """Write each entity with its name, kind and properties."""
    from kgstore.service.export import export_nodes

    _show(call, export_nodes(call.session, file, **options), "nodes")


@command
@_file
@click.option(
    "--sample", type=COUNT, metavar="N", help="The N edges whose review says most about the rest."
)
@click.option("--relation", "relations", multiple=True, help="Only this relation. Repeatable.")
@click.option("--min-confidence", type=CONFIDENCE, help="Only edges with at least this confidence.")
def candidates(call: Invocation, file: Path, **options: Any) -> None:
    """Write the candidates, for review in a spreadsheet."""
    from kgstore.service.export import export_candidates

    _show(call, export_candidates(call.session, file, **options), "candidates")


@command
@_file
def suspects(call: Invocation, file: Path, **options: Any) -> None:
    """Write the facts that `check --write` doubted, for review in a spreadsheet."""
    from kgstore.service.export import export_suspects

    _show(call, export_suspects(call.session, file, **options), "suspects")


@command
@_file
@click.option("--use", metavar="NAME", help="The trained model to take them from.")
def embeddings(call: Invocation, file: Path, **options: Any) -> None:
    """Write each entity's vector."""
    from kgstore.service.export import export_embeddings

    _show(call, export_embeddings(call.session, file, **options), "embeddings")


@click.group(commands=[facts, nodes, candidates, suspects, embeddings], params=shared_options())
def export() -> None:
    """Write facts, nodes, candidates, suspects or embeddings to a file.

    The file's name gives its format: .tsv, .csv or .parquet, with .gz after it to compress.
    """


def _show(call: Invocation, written: "Export", what: str) -> None:
    call.show(written, lambda: line(f"Wrote {written.rows:,} {what} to {written.path}."))
