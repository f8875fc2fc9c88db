"""`score` on lists whose truth is known, and its speed and memory.

python benchmarks/scoring.py [codex-s] [fb15k-237] [fb15k-237:valid]

`:valid` gives the validation split to `--valid`. The speed is measured with the plain FB15k-237.
"""

import sys

import numpy as np
import pandas as pd
from harness import load, record, split_file
from jobs import fresh_workspace, run

from kgstore.facts import COLUMNS
from kgstore.files import read_triples
from kgstore.models.pipeline.audit import calibration_bins, calibration_error
from kgstore.models.pipeline.corruptions import rewired
from kgstore.records import Triple
from kgstore.service.session import Session

SIZES = (10, 50_000, 200_000, 400_000)  # the first shows what starting costs


def scored(workspace: Session, rows: list[Triple]) -> tuple[np.ndarray, dict[str, float]]:
    given, output = workspace.home / "list.csv", workspace.home / "scores.parquet"
    pd.DataFrame(rows, columns=COLUMNS).to_csv(given, index=False)
    _, cost = run(workspace, "score", given, "--output", output)
    return pd.read_parquet(output, columns=["confidence"])["confidence"].to_numpy(), cost


def quality(workspace: Session, rows: list[Triple], true: set[Triple]) -> dict[str, float]:
    confidences, right = (
        np.nan_to_num(scored(workspace, rows)[0]),
        np.array([r in true for r in rows]),
    )
    figures = {
        "true_share": right.mean(),
        "mean_confidence": confidences.mean(),
        "accuracy": ((confidences > 0.5) == right).mean(),
        "error": calibration_error(calibration_bins(confidences, right)),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def measure(name: str, valid: str = "") -> dict[str, object]:
    data, random = load(name), np.random.default_rng(0)
    true, graph = {*data.valid, *data.test}, data.graph
    held_out = (encoded := graph.encode(true))[encoded.min(1) >= 0]
    known = graph.with_triples(np.concatenate([graph.triples, held_out]))

    def corruptions(count: int) -> list[Triple]:
        sources = graph.triples[random.integers(len(graph.triples), size=count)]
        return graph.decode(rewired(sources, known, random))

    with fresh_workspace() as workspace:
        options = ["--top", 5000, "--min-confidence", 0]
        options += ["--valid", split_file(name, valid)] if valid else []
        run(workspace, "complete", split_file(name, "train"), *options)
        lists = {"test and rewired": data.test + corruptions(len(data.test))}
        if name == "codex-s":
            false, ninth = read_triples(split_file(name, "test_negatives")), slice(None, None, 9)
            lists["test and negatives"] = data.test + false
            lists["mostly true"] = data.test + false[ninth]
            lists["mostly false"] = data.test[ninth] + false
            lists["its own candidates"] = list(workspace.store.confidences())
        found: dict[str, object] = {k: quality(workspace, rows, true) for k, rows in lists.items()}
        for size in SIZES if name == "fb15k-237" and not valid else ():
            rows = corruptions(size)
            found[f"{len(rows)} rows"] = scored(workspace, rows)[1]
    return found


if __name__ == "__main__":
    for case in sys.argv[1:] or ("codex-s", "fb15k-237", "fb15k-237:valid"):
        record("scoring", {case: measure(*case.split(":"))})
