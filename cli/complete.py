"""complete and demo."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.check import print_suspects
from kgstore.cli.common import Invocation, command
from kgstore.cli.edges import print_edges
from kgstore.cli.ingest import loading_options, print_directions, print_ingested
from kgstore.cli.options import CONFIDENCE, COUNT, training_options
from kgstore.cli.output import line, table
from kgstore.cli.train import print_properties

if TYPE_CHECKING:
    from kgstore.service.completion import Completion

SHOWN_EDGES, SHOWN_RELATIONS, SHOWN_SUSPECTS = 10, 15, 5


@command
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--top", type=COUNT, default=1000, show_default=True, help="At most this many edges.")
@click.option(
    "--min-confidence", type=CONFIDENCE, help="Default: 0.05, or the best few if none reaches it."
)
@click.option("--relation", "relations", multiple=True, help="Only this relation. Repeatable.")
@click.option(
    "--engine",
    type=click.Choice(["memory", "cypher"]),
    default="memory",
    show_default=True,
    help="What mines the stored rules.",
)
@click.option("--write", is_flag=True, help="Needed to write to a database with your own graph.")
@click.option("--dry-run", is_flag=True, help="Store nothing: no facts, model or candidates.")
@click.option("--new-only", is_flag=True, help="Print only edges that the last run did not list.")
@click.option(
    "--update", is_flag=True, help="Use the saved model, if the graph has changed little."
)
@loading_options
@training_options
def complete(call: Invocation, files: tuple[Path, ...], **options: Any) -> None:
    """The main job: load FILES, train, and write the missing edges back as candidates."""
    from kgstore.service import completion

    def run() -> None:
        done = completion.complete(call.session, files or None, **options)
        call.show(done, lambda: render(done))

    def render(done: "Completion") -> None:
        if done.ingested:
            print_ingested(call, done.ingested)
        _print_summary(done, new_only=options["new_only"])
        if not done.run:
            remedy = "Leave out --dry-run" if options["dry_run"] else "Add --write"
            line(f"Nothing was written. {remedy} to store the candidates.")

    call.distributed(options["device"], run)


@command
def demo(call: Invocation) -> None:
    """Complete and check a bundled graph of countries and cities, with some gaps and errors.

    It has a Neo4j and a workspace of its own: the folder `demo` in the usual one, or --home.
    """
    from kgstore.service import demo

    done = demo.demo(call.open_demo())

    def render() -> None:
        _print_summary(done)
        line()
        line(
            f"The demo hid {done.hidden} facts, and {done.recovered} came back. "
            f"Of the best 100 edges, {done.recovered_in_best_100} are hidden facts."
        )
        line()
        line("The facts that `kgstore check` doubts most, each after the chance that it is wrong:")
        print_suspects(done.suspects[:SHOWN_SUSPECTS], reasons=1)
        line(
            f"The demo planted {done.planted} wrong facts. "
            f"Of the worst {done.planted} suspects, {done.planted_found} are among them."
        )
        line()
        home = f"--home {shlex.quote(str(done.home))}"
        line(f"Review them in a page:      kgstore review {home}")
        line(f"See them in Neo4j Browser:  kgstore db browser {home}")
        line(f"Stop the demo's Neo4j:      kgstore db stop {home}")

    call.show(done, render)


def _print_summary(done: "Completion", *, new_only: bool = False) -> None:
    from kgstore.service.trust import basis

    did = "Used the saved model on" if done.updated else "Learned from"
    line(f"{did} {done.facts:,} facts and {done.rules:,} rules in {done.seconds:.0f} s.")
    line(done.summary)
    print_properties(done.properties)
    print_directions(done.undirected, done.looks_undirected)
    if not done.candidates:
        line("Found nothing: no missing edge reaches the minimum confidence.")
        return
    line()
    if new_only:
        line(f"Of {done.candidates:,} edges, {len(done.edges):,} were not in the last run's list.")
    else:
        line(f"The best of {done.candidates:,} edges, each after its confidence:")
    print_edges(done.edges if new_only else done.edges[:SHOWN_EDGES])
    line()
    rows = [
        (r.name, f"{r.missing_share:.1%}", r.found, r.listed, round(r.expected_right))
        for r in done.relations
    ]
    table(["relation", "missing", "found", "listed", "expected right"], rows[:SHOWN_RELATIONS])
    if more := len(rows[SHOWN_RELATIONS:]):
        line(f"... and {more:,} more relations, which --json lists.")
    if any(r.listed < r.found for r in done.relations):
        line("To see more of a relation: kgstore predict --relation R --write")
    line()
    line(f"About {done.expected_right:,.0f} of the {done.candidates:,} edges should be right.")
    line(basis(done.reviews))
    bands = [(b.name, b.edges, round(b.expected_right), b.advice) for b in done.bands if b.edges]
    table(["confidence", "edges", "should be right", "advice"], bands)
    line()
    if done.audit.beaten_by:
        line(done.audit.verdict)
    if done.run:
        line(f"Wrote {done.candidates:,} candidates. To go through them: kgstore review")
        line("To see them in Cypher:")
        line(
            f"  MATCH (h)-[c:KG_CANDIDATE {{run: '{done.run}'}}]->(t) "
            "WHERE NOT EXISTS { (h)-[f]->(t) WHERE type(f) = c.relation } "
            "RETURN h, c, t ORDER BY c.rank LIMIT 25"
        )
