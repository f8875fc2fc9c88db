"""check."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.edges import arrow
from kgstore.cli.options import CONFIDENCE, COUNT, learning_options
from kgstore.cli.output import chance, line, notice
from kgstore.cli.train import print_properties
from kgstore.records import Suspect

SHOWN = 20
FAILED = 3  # 1 and 2 are for errors


@command
@click.option(
    "--top", type=COUNT, help="This many, however slight their doubt. Default: up to 1,000."
)
@click.option("--min-doubt", type=CONFIDENCE, help="Default: 0.25, or 0 with --top.")
@click.option("--relation", "relations", multiple=True, help="Only this relation. Repeatable.")
@click.option("--write", is_flag=True, help="Store the suspects. No fact is changed.")
@click.option(
    "--fail-above",
    type=CONFIDENCE,
    metavar="DOUBT",
    help=f"Exit with status {FAILED} if any fact has more doubt than this.",
)
@learning_options
def check(call: Invocation, fail_above: float | None, **options: Any) -> None:
    """List the facts that are probably wrong, the worst first."""
    from kgstore.service import checking

    done = checking.check(call.session, **options)

    def render() -> None:
        line(done.summary)
        print_properties(done.properties)
        if done.kept:
            line(f"Left out {done.kept:,} that a reviewer has kept.")
        if not (found := done.suspects):
            return
        line()
        line("Each after the chance that it is wrong:")
        print_suspects(shown := found if options["top"] else found[:SHOWN])
        if more := len(found) - len(shown):
            line(f"... and {more:,} more, which --top or --json lists.")
        line()
        line(f"About {done.expected_wrong:,.0f} of these {len(found):,} should be wrong.")
        if done.written:
            line("Stored them. To go through them: kgstore review")
        else:
            line("Nothing was written. Add --write to store them for review.")

    call.show(done.suspects, render)
    if call.json:
        notice(done.summary)
    if fail_above is not None and done.worst_doubt > fail_above:
        call.flush()
        notice(f"A fact has a doubt of {done.worst_doubt:.2f}, which is above {fail_above:g}.")
        sys.exit(FAILED)


def print_suspects(suspects: Sequence[Suspect], reasons: int = 2) -> None:
    for suspect in suspects:
        line(f"{chance(suspect.doubt)}  {arrow(suspect)}")
        for reason in suspect.why[:reasons]:
            line(f"         {reason}")
        if suspect.instead:
            line(f"         Instead: {arrow(suspect.instead)}")
