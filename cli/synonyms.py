"""synonyms."""

from typing import Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import COUNT, model_options
from kgstore.cli.output import line, table


@command
@click.argument("first", metavar="STEP|HEAD")
@click.argument("tail", required=False)
@click.option("--top", type=COUNT, default=10, show_default=True, help="Paths to list.")
@model_options
def synonyms(call: Invocation, first: str, tail: str | None, top: int, **options: Any) -> None:
    """List the paths that mean the same as a relation, or as the link between two entities."""
    from kgstore.service.synonyms import pair_synonyms, relation_synonyms

    model = call.session.inference(**options).model
    if tail is None:
        found = relation_synonyms(model, first, top=top)
    else:
        found = pair_synonyms(model, first, tail, top=top)

    def render() -> None:
        rows = [
            (
                f"{s.relation}{'' if s.fact else ' (not a fact)'}",
                " ".join(map(str, s.path)),
                *(s.reliability, s.support, s.probability, s.distance),
            )
            for s in found
        ]
        if rows:
            table(["relation", "path", "reliability", "support", "probability", "distance"], rows)
        else:
            line("Found no reliable path of one or two steps.")

    call.show(found, render)
