"""predict and explain."""

from itertools import groupby
from typing import Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.edges import print_edges
from kgstore.cli.options import CONFIDENCE, COUNT, TABLE, model_options, reading_options
from kgstore.cli.output import line
from kgstore.plain import json_rows


@command
@click.option("--head", help="An entity, by id or name.")
@click.option("--relation", multiple=True, help="Only this relation. Repeatable.")
@click.option("--tail", help="An entity, by id or name.")
@click.option("--queries", type=TABLE, help="Triples with ? at one end.")
@click.option("--top", type=COUNT, help="Default: 10 for each query, or 100 for the whole graph.")
@click.option(
    "--min-confidence", type=CONFIDENCE, help="Default: 0 for a query, or 0.05 for the whole graph."
)
@click.option("--write", is_flag=True, help="Store the edges as candidates.")
@click.option("--no-reasons", is_flag=True, help="Leave out the reasons, which is quicker.")
@model_options
@reading_options
def predict(call: Invocation, **options: Any) -> None:
    """List new edges, best first: for a query, a file of queries, or the whole graph."""
    from kgstore.service import prediction

    edges, count = prediction.predict(call.session, **options), 0
    if call.json:
        call.stream(json_rows(edges))
        return
    for query, answers in groupby(edges, lambda edge: getattr(edge, "query", None)):
        if query is not None:
            line(f"Query {query}")
        print_edges(own := list(answers))
        count += len(own)
    if not count:
        line("Found nothing: no new edge reaches the minimum confidence.")
    elif options["write"]:
        line(f"Wrote {count:,} candidates.")


@command
@click.argument("head")
@click.argument("relation")
@click.argument("tail")
@model_options
def explain(call: Invocation, head: str, relation: str, tail: str, **options: Any) -> None:
    """Give one edge's confidence, and the rules and paths behind it."""
    from kgstore.service import prediction

    edge = prediction.explain(call.session, head, relation, tail, **options)
    call.show(edge, lambda: print_edges([edge], reasons=len(edge.why)))
