"""`kgstore compose`."""

from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.edges import print_edges
from kgstore.cli.options import CONFIDENCE, COUNT, model_options
from kgstore.cli.output import line, table

if TYPE_CHECKING:
    from kgstore.service.composition import Composition, Suggestion

SHOWN = 10


@command
@click.argument("steps", nargs=-1, metavar="STEP STEP...")
@click.option("--name", help="The new relation's name.")
@click.option(
    "--method",
    default="fit",
    show_default=True,
    help="Or, with a relwalk model: addition, product, hadamard or supervised.",
)
@click.option("--top", type=COUNT, help="Default: 100 pairs, or 20 suggestions.")
@click.option(
    "--min-confidence",
    type=CONFIDENCE,
    help="For pairs that no path joins. Default: 0.05, or the best few if none reaches it.",
)
@click.option("--replace", is_flag=True, help="Give a composed relation another path.")
@click.option("--write", is_flag=True, help="Store the pairs as candidates.")
@click.option("--discover", is_flag=True, help="Suggest paths that match no existing relation.")
@model_options
def compose(
    call: Invocation,
    steps: tuple[str, ...],
    name: str | None,
    top: int | None,
    discover: bool,
    **options: Any,
) -> None:
    """Make a new relation from a path of 2 to 4 steps. A step is R, or ^R for its inverse."""
    if discover and (steps or name is not None or options["write"]):
        raise click.UsageError("--discover takes no steps, --name or --write.")
    if not discover and name is None:
        raise click.UsageError("Give the steps and --name, or --discover.")
    from kgstore.service import composition

    if name is None:
        found = composition.discover(call.session, top=top or 20)
        call.show(found, lambda: _print_suggestions(found))
    else:
        made = composition.compose(call.session, *steps, name=name, top=top or 100, **options)
        call.show(made, lambda: _print_composition(made, top or SHOWN))


def _print_composition(made: "Composition", shown: int) -> None:
    size = f"{'' if made.exact else 'about '}{made.size:,}"
    line(f"{made.name} is {' '.join(map(str, made.path))}, which joins {size} pairs.")
    line()
    width = 2 if made.method == "fit" else 3
    rows = [(near.name, near.jaccard, near.distance)[:width] for near in made.nearest]
    table(["nearest relation", "jaccard", "distance"][:width], rows)
    for joined, title in ((True, "that the path joins"), (False, "that no path joins")):
        if pairs := [pair for pair in made.pairs if pair.joined == joined]:
            line()
            line(f"The best pairs {title}:")
            print_edges(pairs[:shown])
    line()
    line(
        f"Wrote {len(made.pairs):,} candidates." if made.run else "Add --write to store the pairs."
    )


def _print_suggestions(found: "list[Suggestion]") -> None:
    if not found:
        line("No well-supported path differs from the existing relations.")
        return
    table(
        ["path", "pairs", "heads", "nearest relation", "jaccard"],
        [(s.text, s.size, s.heads, s.nearest.name, s.nearest.jaccard) for s in found],
    )
