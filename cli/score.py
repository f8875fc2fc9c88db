"""score."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import TABLE, force_option, model_options, reading_options
from kgstore.cli.output import chance, line, notice

if TYPE_CHECKING:
    import pandas as pd

    from kgstore.service.scoring import ScoreSummary

_OTHERS = {
    "fact": "already in the graph",
    "rejected": "rejected before",
    "unknown": "about something unknown",
}


@command
@click.argument("file", type=TABLE)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="Write the rows to this .csv, .tsv, .parquet or .json file.",
)
@force_option
@model_options
@reading_options
def score(
    call: Invocation,
    file: Path,
    output: Path | None,
    force: bool,
    use: str | None,
    device: str,
    **reading: Any,
) -> None:
    """Give each triple in FILE a confidence and reasons, in the file's order."""
    from kgstore.files.sinks import json_list
    from kgstore.service import scoring

    if output:
        options: dict[str, Any] = {"force": force, "use": use, "device": device, **reading}
        done = scoring.score_to_file(call.session, file, output, **options)
        call.show(done, lambda: line(f"{_summary(done)} Wrote them to {done.path}."))
        return
    with scoring.scoring(call.session.inference(use, device), file, **reading) as scored:
        if call.json:
            call.stream(json_list(scored))
        for batch in () if call.json else scored:
            _print_rows(batch)
    (notice if call.json else line)(_summary(scored.summary))


def _print_rows(batch: "pd.DataFrame") -> None:
    columns = batch[["head", "relation", "tail", "confidence", "status", "why"]]
    for head, relation, tail, confidence, status, why in columns.itertuples(index=False):
        figure = "    ?" if status == "unknown" else chance(confidence)
        line(f"{figure}  {head} -{relation}-> {tail}")
        for reason in why[:1]:
            line(f"         {reason}")


def _summary(done: "ScoreSummary") -> str:
    counts = done.statuses
    others = ", ".join(f"{counts[own]:,} {text}" for own, text in _OTHERS.items() if counts[own])
    new = f" Of the {counts['new']:,} new edges, about {done.expected_right:,.0f} should be right."
    return f"Scored {done.rows:,} rows{others and f': {others}'}.{new * bool(counts['new'])}"
