"""`kgstore report`: a run as one HTML file."""

from pathlib import Path

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import force_option
from kgstore.cli.output import line


@command
@click.argument("file", type=click.Path(path_type=Path), default="report.html")
@click.option("--run", metavar="ID", help="The run to show. Default: the newest.")
@force_option
def report(call: Invocation, file: Path, run: str | None, force: bool) -> None:
    """Write a run's candidates and accuracy as one HTML file.

    FILE is report.html unless given. It opens in any browser, with no server or network.
    """
    from kgstore.service.report import write_report

    written = write_report(call.session, file, run=run, force=force)
    summary = f"Wrote run {written.run}, with {written.candidates:,} candidates, to {written.path}."
    call.show(written, lambda: line(summary))
