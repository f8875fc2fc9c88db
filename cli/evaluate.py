"""`kgstore evaluate`."""

from typing import Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import SEED, TABLE, model_options, reading_options
from kgstore.cli.output import line, table

METRICS = ("mrr", "mr", "hits@1", "hits@3", "hits@10")


@command
@click.option("--test", type=TABLE, required=True, help="True triples that were not trained on.")
@click.option("--valid", type=TABLE, help="Validation triples. Default: those given to train.")
@click.option("--negatives", type=TABLE, help="False test triples: classify, and do not rank.")
@click.option("--valid-negatives", type=TABLE, help="False validation triples.")
@click.option(
    "--classify", "classification", is_flag=True, help="Classify, drawing any negatives not given."
)
@click.option("--seed", type=SEED, default=0, show_default=True, help="For drawn negatives.")
@model_options
@reading_options
def evaluate(call: Invocation, **options: Any) -> None:
    """Measure a model on test triples: filtered ranking of both ends, or classification."""
    from kgstore.service import evaluation

    result = evaluation.evaluate(call.session, **options)
    render = _print_classification if "accuracy" in result else _print_ranking
    call.show(result, lambda: render(result))


def _print_ranking(result: dict[str, Any]) -> None:
    line(f"Ranked both ends of {result['count']:,} triples.")
    rows = {"filtered": result, "raw": result["raw"]}
    if result["unseen"]:
        line(f"{result['unseen']:,} name something that the model lacks, and rank last.")
        rows["filtered, without those"] = result["seen"]
    table(["", *METRICS], [(name, *(row[m] for m in METRICS)) for name, row in rows.items()])
    line()
    table(
        ["category", "triples", "head hits@10", "tail hits@10"],
        [(name, *row.values()) for name, row in result["categories"].items()],
    )


def _print_classification(result: dict[str, Any]) -> None:
    line(f"Accuracy {result['accuracy']:.3f} on {result['count']:,} true and false triples.")
    if result["unseen"]:
        line(
            f"{result['unseen']:,} name something that the model lacks, and are classified false. "
            f"Without those, {result['accuracy_seen']:.3f}."
        )
