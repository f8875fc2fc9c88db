"""review, accept, reject, keep, remove, replace, undo and clear."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import CONFIDENCE, FILE, reading_options, together, write_option
from kgstore.cli.output import line, table
from kgstore.records import Triple

if TYPE_CHECKING:
    from kgstore.service.review import Outcome, Verdict
    from kgstore.store.batches import Batch
    from kgstore.store.feedback import Feedback
    from kgstore.store.review import Decision

_LISTED = 10  # edges, for each outcome
_DONE = {"accept": "Accepted", "reject": "Rejected", "keep": "Kept"}
_DONE |= {"remove": "Removed", "replace": "Replaced"}

_edge_argument = click.argument("edge", nargs=3, required=False, metavar="[HEAD RELATION TAIL]")
_choice_options = together(
    _edge_argument,
    click.option(
        "--min-confidence", type=CONFIDENCE, help="Every candidate with at least this confidence."
    ),
    click.option("--below", type=CONFIDENCE, help="Every candidate with less than this."),
    click.option(
        "--relation", "relations", multiple=True, help="With a threshold, only this relation."
    ),
    click.option(
        "--file", type=FILE, help="The rows marked so in an export, or all of a file of triples."
    ),
    click.option("--undo", is_flag=True, help="Take back what this same command did last."),
    write_option,
    reading_options,
)
_fact_options = together(
    _edge_argument,
    click.option("--file", type=FILE, help="A file of just the facts that are meant."),
    write_option,
    reading_options,
)


@command
@click.argument("file", type=FILE, required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Of the page. Default: any.")
@click.option("--no-browser", is_flag=True, help="Only print the page's link.")
@write_option
@reading_options
def review(
    call: Invocation, file: Path | None, port: int, no_browser: bool, **options: Any
) -> None:
    """Open a page in which to decide on candidates and suspects.

    With a FILE from `export candidates` or `export suspects`, apply its decisions instead.
    """
    if file is None:
        _open_page(call, port, write=options["write"], browse=not no_browser)
        return
    from kgstore.service import review

    done = review.review(call.session, file, **options)

    def render() -> None:
        edges = f"Accepted {_edges(done.accepted)} and rejected {done.rejected:,}. "
        facts = f"Kept {done.kept:,}, removed {done.removed:,} and replaced {done.replaced:,}. "
        judged = bool(done.kept or done.removed or done.replaced)
        edges *= bool(done.accepted or done.rejected or not judged)
        line(f"{edges}{facts * judged}Rows left blank: {done.undecided:,}.")
        _print_groups(_skipped(done.skipped))
        _print_feedback(done.feedback)
        call.offer_undo(done.batch)

    call.show(done, render)


@command
@_choice_options
def accept(call: Invocation, **options: Any) -> None:
    """Turn candidates into facts."""
    _decide(call, "accept", **options)


@command
@_choice_options
def reject(call: Invocation, **options: Any) -> None:
    """Remove candidates, and never propose them again."""
    _decide(call, "reject", **options)


@command
@_fact_options
def keep(call: Invocation, **options: Any) -> None:
    """Vouch for facts, so that `check` never lists them again."""
    _judge(call, "keep", **options)


@command
@_fact_options
def remove(call: Invocation, **options: Any) -> None:
    """Delete facts. `undo` restores them, with their properties."""
    _judge(call, "remove", **options)


@command
@_fact_options
@click.option(
    "--with", "instead", nargs=3, metavar="H R T", help="Default: what `check --write` suggested."
)
def replace(call: Invocation, **options: Any) -> None:
    """Delete facts, and add the right one in the place of each."""
    _judge(call, "replace", **options)


@command
@click.argument("batch", required=False)
@click.option("--list", "listing", is_flag=True, help="Only list the batches that can be undone.")
@write_option
def undo(call: Invocation, batch: str | None, listing: bool, write: bool) -> None:
    """Take back one command that decided or removed edges: BATCH, or else the latest."""
    if listing and batch:
        raise click.UsageError("--list takes no BATCH.")
    if listing:
        batches = call.session.store.batches()
        call.show(batches, lambda: _print_batches(batches))
        return
    from kgstore.service import review

    done = review.undo(call.session, batch, write=write)

    def render() -> None:
        line(f"Undid {done.batch} ({done.command}), which changes {_edges(done.count)}.")
        _print_groups(
            {
                "No longer facts:": done.deleted,
                "No longer rejected:": done.unrejected,
                "Facts again:": done.restored,
                "No longer kept:": done.unkept,
                "Still kept in this batch, as an end is no longer in the graph:": done.stranded,
            }
        )
        if done.superseded:
            line(f"Left {_edges(done.superseded)} that had been loaded, edited or decided since.")

    call.show(done, render)


@command
@click.option("--run", metavar="ID", help="Only this run and its candidates.")
@click.option("--rejections", is_flag=True, help="Forget rejections, kept facts and reviews too.")
@click.option("--history", is_flag=True, help="Forget every batch too, so that none can be undone.")
def clear(call: Invocation, **options: Any) -> None:
    """Remove candidates, suspects, runs and rules. Facts stay, accepted ones included."""
    from kgstore.service import review

    result = review.clear(call.session, **options)

    def render() -> None:
        gone = result.removed
        line(
            f"Removed {gone.candidates:,} candidates, {gone.suspects:,} suspects, "
            f"{gone.runs:,} runs, {gone.rules:,} rules and {gone.rejections:,} rejections. "
            "No fact was changed."
        )
        if result.remaining.rejections and not options["rejections"]:
            line(f"Kept {result.remaining.rejections:,} rejections; --rejections forgets them.")

    call.show(result, render)


def _open_page(call: Invocation, port: int, *, write: bool, browse: bool) -> None:
    from kgstore.service.serving import serve_page

    def announce(url: str, writable: bool) -> None:
        def render() -> None:
            line(f"Review at {url}")
            line(
                "Each decision is stored at once. Press Ctrl-C to stop."
                if writable
                else "This is a graph of your own, so the page is read-only. Add --write to decide."
            )

        call.show({"url": url, "writable": writable}, render)
        call.flush()
        if browse and not call.json and sys.stdout.isatty():
            click.launch(url)

    with suppress(KeyboardInterrupt):
        serve_page(call.session, port=port, write=write, ready=announce)


def _decide(call: Invocation, decision: "Decision", **options: Any) -> None:
    from kgstore.service import review

    chosen = review.Choice(**{own.name: options.pop(own.name) for own in fields(review.Choice)})
    _show(call, review.decide(call.session, decision, chosen, **options))


def _judge(call: Invocation, verdict: "Verdict", **options: Any) -> None:
    from kgstore.service import review

    _show(call, review.judge(call.session, verdict, **options))


def _show(call: Invocation, outcome: "Outcome") -> None:
    def render() -> None:
        done = f"Undid `{outcome.decision}` for" if outcome.undone else _DONE[outcome.decision]
        if not outcome.edges:
            line(f"{done} 0 edges")
        _print_groups({done: outcome.edges} | _skipped(outcome.skipped))
        if outcome.feedback:
            _print_feedback(outcome.feedback)
        call.offer_undo(outcome.batch)

    call.show(outcome, render)


def _print_feedback(feedback: "Feedback") -> None:
    if feedback.measured:
        line(str(feedback.measured))
    if feedback.reviews and feedback.candidates:
        line(
            f"The confidences now allow for the review of {_edges(feedback.reviews)}. Of the "
            f"{feedback.candidates:,} left, about {feedback.expected_right:,.0f} should be right."
        )


def _skipped(by_reason: Mapping[str, list[Triple]]) -> dict[str, list[Triple]]:
    return {f"Skipped, as {reason}:": edges for reason, edges in by_reason.items()}


def _print_groups(groups: Mapping[str, list[Triple]]) -> None:
    for title, edges in groups.items():
        if edges:
            line(f"{title} {_edges(len(edges))}")
        for edge in edges[:_LISTED]:
            line("  " + "  ".join(edge))
        if len(edges) > _LISTED:
            line(f"  and {len(edges) - _LISTED:,} more, which --json lists")


def _print_batches(batches: "Sequence[Batch]") -> None:
    if not batches:
        line("There is nothing to undo.")
        return
    table(
        ["batch", "made (UTC)", "accepted", "rejected", "added", "removed", "kept", "command"],
        [
            (b.id, b.created[:19], b.accepted, b.rejected, b.added, b.removed, b.kept, b.command)
            for b in batches
        ],
    )


def _edges(count: int) -> str:
    return f"{count:,} edge{'s' * (count != 1)}"
