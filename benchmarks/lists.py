"""The list that `complete` writes from training facts alone, checked against facts it never saw.

python benchmarks/lists.py umls family codex-s wn18rr fb15k-237 air-routes air-routes-both-ways
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from harness import data_folder, load, record
from jobs import fresh_workspace, run
from latency import measure_latency
from scipy import sparse
from synthetic import write

from kgstore.adjacency import Ints
from kgstore.files import read_facts
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import calibration_bins, calibration_error
from kgstore.models.pipeline.baselines import baselines
from kgstore.models.pipeline.candidates import gather_candidates

TOPS = (100, 1000)


def air_routes(both_ways: bool) -> tuple[Graph, Graph]:
    """The graph with 5% of its edges hidden, and those edges. Only it keeps the nodes' labels."""
    facts = read_facts(sorted((data_folder() / "wild" / "air-routes").glob("*.csv")))
    whole = replace(Graph.from_facts(facts.frame.itertuples(index=False)), labels=facts.labels)
    hidden = np.random.default_rng(0).permutation(whole.triples)[: len(whole.triples) // 20]
    if both_ways:
        hidden = np.concatenate([hidden, hidden[whole.contains(hidden[:, ::-1]), ::-1]])
    return whole.without(hidden), whole.with_triples(hidden)


def split(name: str) -> tuple[Graph, Graph]:
    if name.startswith("air-routes"):
        return air_routes(name.endswith("both-ways"))
    data = load(name)
    hidden = data.graph.encode(data.valid + data.test)
    return data.graph, data.graph.with_triples(hidden[hidden.min(1) >= 0])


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


def measure(name: str) -> dict[str, object]:
    graph, hidden = split(name)
    with fresh_workspace() as workspace:
        done, cost = run(workspace, "complete", write(graph, workspace.home / "train.tsv"))
        predictor = workspace.inference().model.predictor
        if name == "fb15k-237":
            record("latency", measure_latency(workspace, load(name)))
    everything = np.ones(graph.relation_count, np.bool_)
    others = baselines(
        predictor.signals.schema, gather_candidates(predictor.signals, predictor.budget, everything)
    )
    edges = graph.encode((edge["head"], edge["relation"], edge["tail"]) for edge in done["edges"])
    lists = {"kgstore": edges}
    lists |= {
        key: graph.encode(predictor.graph.decode(rows[: max(TOPS)])) for key, rows in others.items()
    }
    result: dict[str, object] = {**cost, "written": len(edges), "hidden": len(hidden.triples)}
    if name.startswith("air-routes"):
        lists["common neighbours"] = common_neighbours(graph, graph.relation("route"))
        result["impossible"] = impossible(graph, edges)

    def error(confidences: np.ndarray) -> float:
        return round(calibration_error(calibration_bins(confidences, hidden.contains(edges))), 3)

    confidences, scores = np.array([(e["confidence"], e["score"]) for e in done["edges"]]).T
    return result | {
        "right": {
            method: {top: int(hidden.contains(rows[:top]).sum()) for top in TOPS}
            for method, rows in lists.items()
        },
        "mean_confidence": round(confidences.mean(), 3),
        "calibration_error": error(confidences),
        "uncorrected_error": error(predictor.confidence.hidden_share(scores)),
        "audit_calibration_error": round(done["audit"]["calibration_error"], 3),
        "audit_retrieved": round(done["audit"]["retrieved"] / done["audit"]["held_out"], 3),
        "stages": {stage: round(seconds, 1) for stage, seconds in done["stages"].items()},
    }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record("lists", {name: measure(name)})
