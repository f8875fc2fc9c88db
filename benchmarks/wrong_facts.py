"""`check` on graphs with planted errors, and its time beside that of `complete`.

python benchmarks/wrong_facts.py [NAME...]    # default: all below

`demo:5` is the demo's graph with 5% of its facts rewired. A third part names another kind of error,
and a fourth the seed. `codex-s:negatives` is its training split with its test negatives.
"""

import sys
from dataclasses import replace

import numpy as np
from gapped import whole_graph
from harness import load, record, split_file
from jobs import fresh_workspace, run
from synthetic import write

from kgstore.adjacency import Ints
from kgstore.files import read_triples
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import calibration_bins, calibration_error
from kgstore.models.pipeline.corruptions import rewired, stray
from kgstore.records import Triple
from kgstore.service.checking import MIN_DOUBT

CASES = [
    *(f"demo:5:rewired:{seed}" for seed in (1, 2, 3)),
    *("demo:5:added", "demo:5:reversed", "demo:5:swapped", "demo:0.6", "demo:0", "umls:0"),
    *("demo:5:stray", "codex-s:negatives"),
    *("wn18rr:5", "fb15k-237:5"),
]
TIMED = {"demo:0", "umls:0", "codex-s:negatives", "wn18rr:5", "fb15k-237:5"}


def spoiled(whole: Graph, count: int, kind: str, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Some facts, and the errors that they become."""
    facts = random.permutation(whole.triples)
    if kind not in ("reversed", "swapped"):
        return facts[:count], (stray if kind == "stray" else rewired)(facts[:count], whole, random)
    swapped = np.insert(facts[:, ::2], 1, random.permutation(facts[:, 1]), axis=1)
    errors = facts[:, ::-1] if kind == "reversed" else swapped
    wrong = ~whole.contains(errors)  # a symmetric fact, for one, is no error when reversed
    return facts[wrong][:count], errors[wrong][:count]


def with_errors(name: str) -> tuple[Graph, set[Triple], set[Triple]]:
    """The graph, its wrong facts, and every true one, of which it may lack some."""
    source, percent, kind, seed = (parts := name.split(":")) + ["rewired", "1"][len(parts) - 2 :]
    whole, random = whole_graph(source), np.random.default_rng(int(seed))
    true = set(whole.decode(whole.triples))
    if percent == "negatives":
        graph, wrong = load(source).graph, read_triples(split_file(source, "test_negatives"))
        return Graph.from_facts([*graph.decode(graph.triples), *wrong]), set(wrong), true
    facts, errors = spoiled(whole, round(len(true) * float(percent) / 100), kind, random)
    kept = whole if kind == "added" else whole.without(facts)
    graph = replace(whole, triples=np.concatenate([kept.triples, errors]))
    return graph, set(whole.decode(errors)), true


def triple(edge: dict[str, str]) -> Triple:
    return edge["head"], edge["relation"], edge["tail"]


def measure(name: str) -> dict[str, object]:
    graph, errors, true = with_errors(name)
    facts = len(graph.triples)
    with fresh_workspace() as workspace:
        run(workspace, "ingest", write(graph, workspace.home / "facts.tsv"))
        found, cost = run(workspace, "check", "--top", max(len(errors), facts // 100, 200))
        if name in TIMED:
            cost["complete_seconds"] = run(workspace, "complete")[1]["seconds"]
    doubts = np.array([suspect["doubt"] for suspect in found])
    wrong, listed = np.array([triple(own) in errors for own in found]), doubts >= MIN_DOUBT
    result = {"facts": facts, "errors": len(errors), "listed": listed.sum()}
    result["above_0.5"] = (doubts > 0.5).sum()
    if errors and listed.any():
        shown = zip(found, listed & wrong, strict=True)
        suggested = [triple(own["instead"]) in true for own, ok in shown if ok and own["instead"]]
        figures = {
            "wrong_among_worst_r": wrong[: len(errors)].mean(),
            "wrong_among_worst_1%": wrong[: facts // 100].mean(),
            "wrong_among_listed": wrong[listed].mean(),
            "mean_doubt": doubts[listed].mean(),
            "error": calibration_error(calibration_bins(doubts[listed], wrong[listed])),
        }
        result |= {key: round(float(value), 3) for key, value in figures.items()}
        result |= {"suggestions": len(suggested), "true_suggestions": sum(suggested)}
    return result | cost


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        record("wrong_facts", {case: measure(case)})
