"""Options that several commands share."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

FILE = click.Path(path_type=Path, dir_okay=False)
TABLE = click.Path(path_type=Path)  # Parquet may be a folder
COUNT = click.IntRange(1, 10**7)
SEED = click.IntRange(0, 2**31 - 1)


class Number(click.FloatRange):
    """A range that also refuses NaN, which compares as inside every range."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (number := super().convert(value, param, ctx)) != number:
            self.fail(f"{value} is not a number.", param, ctx)
        return number


CONFIDENCE = Number(0, 1)
POSITIVE = Number(0, 1e9, min_open=True)


def _settings(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE.")
        with suppress(ValueError):
            value = json.loads(value)
        settings[name.replace("-", "_")] = value
    return settings


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


write_option = click.option(
    "--write", is_flag=True, help="Allow changes to a database that holds a graph of your own."
)
reading_options = together(
    click.option("--columns", metavar="H,R,T", help="The head, relation and tail columns."),
    click.option("--encoding", help="Of text files, such as cp1252. Default: UTF-8."),
    click.option("--separator", help="Between fields, such as ';' or tab, if two could be."),
    click.option("--header/--no-header", default=None, help="Whether the first row is one."),
    click.option("--sheet", multiple=True, help="Of a workbook that has several. Repeatable."),
    click.option(
        "--where", metavar="CONDITION", help="The rows that are true: label=1, '4>0.5' or all."
    ),
    click.option(
        "--kinds", metavar="HEAD,TAIL", help="Keep the ends' ids apart, as User:5 and Film:5."
    ),
    click.option(
        "--spellings",
        type=click.Choice(["merge", "keep"]),
        help="Whether ids such as 1 and 1.0 are one entity.",
    ),
)
force_option = click.option(
    "--force", is_flag=True, help="Overwrite a file that is not kgstore's own, untouched output."
)
device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)
model_options = together(
    click.option(
        "--use", metavar="NAME", help="The model. Default: fused, or else the only one there is."
    ),
    device_option,
)
learning_options = together(
    click.option("--no-properties", is_flag=True, help="Learn from the edges alone."),
    click.option(
        "--text-model",
        metavar="NAME",
        help="A sentence encoder, by name or folder, such as all-MiniLM-L6-v2.",
    ),
    click.option("--seed", type=SEED, default=0, show_default=True),
    device_option,
    click.option("--time-limit", type=POSITIVE, metavar="SECONDS", help="Aim to finish by then."),
)
training_options = together(
    click.option(
        "--model",
        default="fused",
        show_default=True,
        help="fused, complex, nbfnet, relwalk, transe, transr, ptranse, rpe, or a variant of rpe.",
    ),
    click.option("--name", help="Save the model under this name. Default: that of --model."),
    click.option("--valid", type=TABLE, help="Validation triples. Default: hold out some facts."),
    click.option(
        "--missing",
        type=Number(0, 1, max_open=True),
        metavar="SHARE",
        help="The share of true facts that the graph lacks, such as 0.02. Default: estimate it.",
    ),
    learning_options,
    click.option("--resume", is_flag=True, help="Carry on from an interrupted run's checkpoint."),
    click.option("--dimension", type=COUNT, help="The embedding's size."),
    click.option(
        "--epochs", type=POSITIVE, help="At most this many. Default: by the graph's size."
    ),
    click.option(
        "--set",
        "settings",
        callback=_settings,
        multiple=True,
        metavar="NAME=VALUE",
        help="Any setting of the embedding.",
    ),
    click.option(
        "--with",
        "partners",
        multiple=True,
        metavar="MODEL",
        help="Another model, whose scores join the fused model if they help on validation.",
    ),
)
