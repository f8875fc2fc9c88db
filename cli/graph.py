"""stats, query, content, paths and rules."""

import json
from typing import Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import CONFIDENCE, write_option
from kgstore.cli.output import line, table


@command
def stats(call: Invocation) -> None:
    """Show the graph's size, and each relation's cardinality and symmetry."""
    from kgstore.service import graph

    found = graph.stats(call.session)

    def render() -> None:
        line(f"{found.entities:,} entities, {found.relations:,} relations, {found.facts:,} facts")
        line(
            f"{found.candidates:,} candidates, {found.rejections:,} rejections, "
            f"{found.rules:,} rules, {found.runs:,} runs"
        )
        if found.per_relation:
            line()
            table(
                ["relation", "facts", "heads", "tails", "cardinality", "symmetry"],
                [
                    (r.name, r.facts, r.heads, r.tails, r.cardinality, r.symmetry)
                    for r in found.per_relation
                ],
            )

    call.show(found, render)


@command
@click.argument("cypher")
def query(call: Invocation, cypher: str) -> None:
    """Run read-only Cypher."""
    rows = call.session.store.query(cypher)

    def render() -> None:
        if rows:
            table(list(rows[0]), [[_cell(value) for value in row.values()] for row in rows])
        else:
            line("No rows.")

    call.show(rows, render)


@command
@click.argument("steps", nargs=-1, required=True, metavar="STEP...")
@click.option(
    "--top", type=click.IntRange(0, 10**9), default=10, show_default=True, help="Pairs to list."
)
def content(call: Invocation, steps: tuple[str, ...], top: int) -> None:
    """Count the pairs that a relation or path joins. A step is R, or ^R for its inverse."""
    from kgstore.service import graph

    found = graph.content(call.session, steps, top=top)

    def render() -> None:
        line(f"{' '.join(map(str, found.path))} joins {found.size:,} pairs.")
        if found.pairs:
            table(["head", "tail"], [(pair.head_name, pair.tail_name) for pair in found.pairs])

    call.show(found, render)


@command
@click.argument("head")
@click.argument("tail")
@click.option(
    "--length", type=click.IntRange(1, 3), default=2, show_default=True, help="Steps, at most."
)
def paths(call: Invocation, head: str, tail: str, length: int) -> None:
    """List the relation paths between two entities, with their walk probabilities."""
    from kgstore.service import graph

    found = graph.paths(call.session, head, tail, length=length)

    def render() -> None:
        if found:
            rows = [(" ".join(map(str, row.path)), row.probability) for row in found]
            table(["path", "probability"], rows)
        else:
            line(f"No path of length {length} or less joins them.")

    call.show(found, render)


@command
@click.option(
    "--min-support",
    type=click.IntRange(1, 10**12),
    default=50,
    show_default=True,
    help="Pairs that the body and the head must share.",
)
@click.option(
    "--min-jaccard",
    type=CONFIDENCE,
    default=0.4,
    show_default=True,
    help="Shared pairs, as a share of those that either joins.",
)
@click.option(
    "--engine", type=click.Choice(["memory", "cypher"]), default="memory", show_default=True
)
@write_option
def rules(call: Invocation, **options: Any) -> None:
    """Mine and store the rules A ∧ B ⇒ C."""
    from kgstore.service import graph

    found = graph.rules(call.session, **options)

    def render() -> None:
        if not found:
            line("No rule reaches both thresholds. Try a lower --min-support or --min-jaccard.")
            return
        names = call.session.store.read_vocabulary().relation_names
        rows = [
            (
                " ∧ ".join("^" * s.inverse + names.get(s.relation, s.relation) for s in rule.body),
                names.get(rule.head, rule.head),
                *(rule.support, rule.jaccard, rule.confidence),
            )
            for rule in found
        ]
        table(["body", "head", "support", "jaccard", "confidence"], rows)

    call.show(found, render)


def _cell(value: object) -> object:
    """Numbers and text as they are, and nodes, maps and lists as JSON on one line."""
    if isinstance(value, dict | list | bool | float):
        return json.dumps(value, ensure_ascii=False)
    return value
