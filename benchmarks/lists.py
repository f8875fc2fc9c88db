"""The list that `complete` writes, checked against facts that it never saw.

python benchmarks/lists.py [NAME...]    # as gapped.py names them. Default: all below
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from gapped import BOTH_WAYS, Gapped, gapped, whole_graph
from harness import load, record
from jobs import fresh_workspace, run
from latency import measure_latency
from scipy import sparse
from synthetic import write

from kgstore.adjacency import Ints
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import calibration_bins, calibration_error
from kgstore.models.pipeline.baselines import baselines
from kgstore.models.pipeline.candidates import gather_candidates
from kgstore.recalibration import Review
from kgstore.records import Candidate, Triple
from kgstore.sampling import draw, measure_precision
from kgstore.service.session import Session

TOPS = (100, 1000)
SAMPLE, DRAWS = 50, 200
GRAPHS = ("umls", "demo", "family", "codex-s", "air-routes")
LISTS = [
    *(f"{graph}:{percent}" for graph in GRAPHS for percent in (0, 2, 10, 30)),
    *("umls:30:affects", "demo:30:on_continent", "family:30:uncle", "codex-s:30:P463"),
    *(f"air-routes:5:{BOTH_WAYS}", "air-routes-2018", "wn18rr", "fb15k-237", "fb15k-237:valid"),
]


def common_neighbours(graph: Graph, relation: int) -> Ints:
    heads, _, tails = graph.triples[graph.triples[:, 1] == relation].T
    links = sparse.csr_array((np.ones(len(heads)), (heads, tails)), 2 * (graph.entity_count,))
    links = ((links + links.T) > 0).astype(np.int64)
    shared = (links @ links).tocoo()
    triples = np.column_stack([shared.row, 0 * shared.row + relation, shared.col])
    triples = triples[np.argsort(-shared.data, kind="stable")]
    return triples[(triples[:, 0] != triples[:, 2]) & ~graph.contains(triples)]


def impossible(graph: Graph, edges: Ints) -> int:
    """Self-loops, joins of labels that no fact has, and a second country or continent."""

    def kinds(triples: Ints) -> pd.DataFrame:
        rows = [(graph.labels[h], r, graph.labels[t], t) for h, r, t in graph.decode(triples)]
        return pd.DataFrame(rows, columns=["head", "relation", "tail", "entity"])

    facts, listed = kinds(graph.triples), kinds(edges)
    joins = set(facts.iloc[:, :3].itertuples(index=False))
    wrong = np.array([row not in joins for row in listed.iloc[:, :3].itertuples(index=False)])
    second = (
        pd.concat([facts, listed]).duplicated()[len(facts) :]
        & (listed.relation == "contains").to_numpy()
    )
    return int((wrong | second | (edges[:, 0] == edges[:, 2])).sum())


def triples(edges: Sequence[Candidate]) -> list[Triple]:
    return [(edge.head, edge.relation, edge.tail) for edge in edges]


def calibration(edges: Sequence[Candidate], true: set[Triple]) -> dict[str, float] | None:
    confidences = np.array([edge.confidence for edge in edges])
    right = np.array([triple in true for triple in triples(edges)])
    if not edges:
        return None
    error = calibration_error(calibration_bins(confidences, right))
    figures = {"confidence": confidences.mean(), "precision": right.mean(), "error": error}
    return {"edges": len(edges)} | {name: round(value, 3) for name, value in figures.items()}


def review_a_sample(workspace: Session, true: set[Triple]) -> None:
    """As a user would, with the hidden facts for a reviewer."""
    run(workspace, "export", "candidates", file := workspace.home / "s.parquet", "--sample", SAMPLE)
    rows = pd.read_parquet(file)
    edges = rows[["head", "relation", "tail"]].itertuples(index=False)
    rows.assign(decision=["accept" if e in true else "reject" for e in edges]).to_parquet(file)
    run(workspace, "review", file)


def coverage(right: Sequence[bool]) -> float:
    """How often the interval holds this list's precision, over the samples of other run ids."""
    held, ranks = 0, range(1, len(right) + 1)
    for id_ in map(str, range(DRAWS)):
        sample = sorted(ranks, key=lambda rank: draw(id_, rank))[:SAMPLE]
        reviews = [Review("", right[rank - 1], 0.5, ranks={id_: rank}) for rank in sample]
        measured = measure_precision(id_, len(right), reviews)
        held += measured.low <= sum(right) / len(right) <= measured.high
    return held / DRAWS


def arguments(case: Gapped, folder: Path) -> list[object]:
    files = case.files or [write(case.graph, folder / "facts.tsv")]
    return [*files, *(["--valid", case.valid] if case.valid else [])]


def measure(name: str) -> dict[str, object]:
    case = gapped(name)
    with fresh_workspace() as workspace:
        done, cost = run(workspace, "complete", *arguments(case, workspace.home))
        written, inference = workspace.store.candidates(), workspace.inference()
        best = written
        if len(written) < max(TOPS):
            best = inference.predict(top=max(TOPS), min_confidence=0)
        predictor, barred = inference.model.predictor, inference.exclusions
        if name == "fb15k-237":
            record("latency", measure_latency(workspace, load(name)))
        review_a_sample(workspace, case.hidden)
        reviewed = workspace.store.candidates()
    graph, everything = predictor.graph, np.ones(predictor.graph.relation_count, np.bool_)
    candidates = gather_candidates(predictor.signals, predictor.budget, everything)
    others = baselines(predictor.signals, candidates)
    lists = {"kgstore": triples(best)}
    lists |= {key: graph.decode(own[~barred.bars(own)][: max(TOPS)]) for key, own in others.items()}

    def counted(true: set[Triple]) -> dict[str, object]:
        right = {
            method: {top: len(true.intersection(edges[:top])) for top in TOPS}
            for method, edges in lists.items()
        }
        return {"right": right, "written": calibration(written, true)}

    result: dict[str, object] = {**cost, "hidden": len(case.hidden)}
    if name.startswith("air-routes"):
        routes = common_neighbours(graph, graph.relation("route"))
        lists["common neighbours"] = graph.decode(routes[: max(TOPS)])
        result["impossible"] = impossible(case.graph, case.graph.encode(triples(best)))
    if name.startswith("fb15k-237"):  # it was cut from FB15k, which has more of the true facts
        parent = whole_graph("fb15k")
        result["by_fb15k"] = counted(set(parent.decode(parent.triples)))
    return result | {
        "missing_share": done["missing_share"],
        "true_missing_share": round(len(case.hidden) / (len(case.hidden) + len(graph.triples)), 4),
        "looks_complete": done["looks_complete"],
        **counted(case.hidden),
        "best": calibration(best, case.hidden),
        "after_review": calibration(reviewed, case.hidden),
        "coverage": coverage([triple in case.hidden for triple in triples(written)]),
        "at_least_0.9": sum(edge.confidence >= 0.9 for edge in written),
        "audit_retrieved": round(done["audit"]["retrieved"] / done["audit"]["held_out"], 3),
        "stages": {stage: round(seconds, 1) for stage, seconds in done["stages"].items()},
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or LISTS:
        record("lists", {name: measure(name)})
