"""accept, reject and clear."""

from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.common import Session, command
from kgstore.cli.graph import write_option
from kgstore.cli.options import FILE, together
from kgstore.cli.output import line

if TYPE_CHECKING:
    from kgstore.store.review import Decision

_LISTED = 10  # edges, for each outcome
_THRESHOLD = click.FloatRange(0, 1)

_choice_options = together(
    click.argument("edge", nargs=3, required=False, metavar="[HEAD RELATION TAIL]"),
    click.option(
        "--min-confidence",
        type=_THRESHOLD,
        help="Every candidate with at least this confidence.",
    ),
    click.option("--below", type=_THRESHOLD, help="Every candidate with less than this."),
    click.option(
        "--relation", "relations", multiple=True, help="With a threshold, only this relation."
    ),
    click.option("--file", type=FILE, help="An edited file from `export candidates`."),
    click.option("--undo", is_flag=True, help="Take this decision back."),
    write_option,
)


@command
@_choice_options
def accept(session: Session, **options: Any) -> None:
    """Turn candidates into facts."""
    _decide(session, "accept", **options)


@command
@_choice_options
def reject(session: Session, **options: Any) -> None:
    """Remove candidates, and never propose them again."""
    _decide(session, "reject", **options)


@command
@click.option("--run", metavar="ID", help="Only this run and its candidates.")
@click.option("--rejections", is_flag=True, help="Forget rejections too.")
def clear(session: Session, run: str | None, rejections: bool) -> None:
    """Remove candidates, runs and rules. Facts stay, accepted ones included."""
    from kgstore.service import review

    result = review.clear(session.workspace, run=run, rejections=rejections)

    def render() -> None:
        gone = result.removed
        line(
            f"Removed {gone.candidates:,} candidates, {gone.runs:,} runs, {gone.rules:,} rules "
            f"and {gone.rejections:,} rejections. No fact was changed."
        )
        if result.remaining.rejections and not rejections:
            line(f"Kept {result.remaining.rejections:,} rejections; --rejections forgets them.")

    session.show(result, render)


def _decide(session: Session, decision: "Decision", undo: bool, write: bool, **choice: Any) -> None:
    from kgstore.service import review

    chosen = review.Choice(**choice)
    outcome = review.decide(session.workspace, decision, chosen, undo=undo, write=write)

    def render() -> None:
        done = f"Undid `{decision}` for" if undo else f"{decision.capitalize()}ed"
        groups = {done: outcome.edges}
        groups |= {f"Skipped, as {reason}:": edges for reason, edges in outcome.skipped.items()}
        for title, edges in groups.items():
            line(f"{title} {len(edges):,} edge{'s' * (len(edges) != 1)}")
            for edge in edges[:_LISTED]:
                line("  " + "  ".join(edge))
            if len(edges) > _LISTED:
                line(f"  and {len(edges) - _LISTED:,} more, which --json lists")
        if outcome.edges and not undo:
            line("To take this back, repeat the command with --undo.")

    session.show(outcome, render)
