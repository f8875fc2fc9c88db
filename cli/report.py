"""`kgstore report`: the review page as one HTML file."""

from pathlib import Path

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import force_option
from kgstore.cli.output import line


@command
@click.argument("file", type=click.Path(path_type=Path), default="report.html")
@click.option("--run", metavar="ID", help="Only this run. Default: all that is stored.")
@force_option
def report(call: Invocation, file: Path, run: str | None, force: bool) -> None:
    """Write the review page as one HTML file, to read or send.

    FILE is report.html unless given. It opens in any browser, with no server or network.
    """
    from kgstore.service.page.report import write_report

    written = write_report(call.session, file, run=run, force=force)
    held = f"{written.candidates:,} candidates and {written.suspects:,} suspects"
    call.show(written, lambda: line(f"Wrote {held} to {written.path}."))
