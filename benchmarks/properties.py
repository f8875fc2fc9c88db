"""What the nodes' properties add, beside the same run without them.

python benchmarks/properties.py [NAME...]    # the names in MEASURES
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import torch
from described import WITH_NO_KEY, create, hide, northwind, stackoverflow
from gapped import gapped, whole_graph
from harness import PeakMemory, load, record, split_file
from jobs import fresh_workspace, run
from wrong_facts import triple

from kgstore.adjacency import Ints
from kgstore.files import read_facts
from kgstore.graph import Graph
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.pipeline.audit import calibration_bins, calibration_error
from kgstore.models.pipeline.corruptions import rewired
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.pipeline.predictor import Predictor, Scored
from kgstore.models.training.options import Training, TrainingJob
from kgstore.service.descriptions import with_text_vectors
from kgstore.service.training import validation_facts
from kgstore.threads import thread_count

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SEED = 1  # of the hidden facts. Seed 0 was for development


def trained(graph: Graph, valid: Ints | None = None, **options: object) -> tuple[Predictor, dict]:
    start, valid = perf_counter(), graph.triples[:0] if valid is None else valid
    with PeakMemory() as memory, TemporaryDirectory() as home:
        if model := options.get("text_model"):
            graph = with_text_vectors(graph, model, "cpu", Path(home), save=False)
        predictor = fit_predictor(graph, valid, TrainingJob(Training(**options)))
    cost = {"seconds": round(perf_counter() - start), "gigabytes": memory.gigabytes}
    return predictor, cost | {"threads": thread_count(), "properties": predictor.signals.properties}


def mrr(score_all: object, test: Ints, known: Graph, *, tails_only: bool = False) -> float:
    ranks = rank_triples(score_all, test, known, torch.device("cpu")).filtered
    return round(Metrics.of(ranks[:1] if tails_only else ranks).mrr, 4)


def best_edges(predictor: Predictor) -> Scored:
    graph = predictor.graph
    return predictor.best_edges(np.ones(graph.relation_count, np.bool_), Exclusions.none(graph))


def calibration(confidences: np.ndarray, right: np.ndarray) -> dict[str, float]:
    error, sure = calibration_error(calibration_bins(confidences, right)), confidences > 0.9
    counts = {"edges": len(right), "right": right.sum(), "above_0.9": sure.sum()}
    return counts | {"right_above_0.9": right[sure].sum(), "error": round(error, 3)}


def keys() -> dict:
    whole = northwind()
    hidden = set(hide(whole, 0.1, SEED))
    with fresh_workspace() as workspace:
        create(whole.without(whole.encode(hidden)), workspace)
        done, cost = run(workspace, "complete", "--write")
    listed = [(edge["head"], edge["relation"], edge["tail"]) for edge in done["edges"]]
    implied = {fact for fact in hidden if fact[1] not in WITH_NO_KEY}
    confidences = np.array([edge["confidence"] for edge in done["edges"]])
    found = {"implied": len(implied), "implied_listed": len(implied.intersection(listed))}
    right = np.array([edge in hidden for edge in listed])
    return cost | found | calibration(confidences, right) | {"properties": done["properties"]}


def wrong_links() -> dict:
    """`check` on Northwind with 5% of its links rewired, and then `replace` and `undo`."""
    whole, random = northwind(), np.random.default_rng(SEED)
    facts = whole.encode(hide(whole, 0.05, SEED))
    errors = rewired(facts, whole, random)
    graph = whole.with_triples(np.concatenate([whole.without(facts).triples, errors]))
    wrong, true = set(whole.decode(errors)), set(whole.decode(whole.triples))
    with fresh_workspace() as workspace:
        create(graph, workspace)
        found, cost = run(workspace, "check", "--write")
        run(workspace, "replace", *triple(next(own for own in found if own["instead"])), "--write")
        run(workspace, "undo", "--write")
        after = workspace.store.read_graph()
    assert set(after.decode(after.triples)) == set(graph.decode(graph.triples))
    keyed = {fact for fact in wrong if fact[1] not in WITH_NO_KEY}
    right = np.array([triple(own) in wrong for own in found])
    suggested = [triple(own["instead"]) in true for own in found if own["instead"]]
    counts = {"errors": len(wrong), "against_a_key": len(keyed), "suggestions": len(suggested)}
    counts |= {"of_those_listed": len(keyed.intersection(map(triple, found)))}
    counts |= {"true_suggestions": sum(suggested)}
    return cost | counts | calibration(np.array([own["doubt"] for own in found]), right)


def tags(seed: int = SEED, **options: object) -> dict:
    whole = stackoverflow()
    hidden = whole.encode(hide(whole, 0.1, seed, "TAGGED"))
    predictor, cost = trained(whole.without(hidden), **options)
    edges = best_edges(predictor).reaching(None)[:1000]
    listed = calibration(edges.confidences, whole.contains(edges.triples))
    return cost | listed | {"mrr": mrr(predictor.rank_all, hidden, whole, tails_only=True)}


def later_routes(**options: object) -> dict:
    """The best 1,000 edges of air-routes of 2018, against the routes that later releases added."""
    case = gapped("air-routes-2018")
    predictor, cost = trained(
        graph := Graph.from_facts([]).extended(read_facts(case.files)), **options
    )
    edges = best_edges(predictor)[:1000]
    right = np.array([edge in case.hidden for edge in graph.decode(edges.triples)])
    return cost | calibration(edges.confidences, right)


def newcomers() -> dict:
    """A tenth of the questions lose every edge. Their tags are ranked."""
    whole, random = stackoverflow(), np.random.default_rng(SEED)
    tagged = whole.triples[whole.triples[:, 1] == whole.relation("TAGGED")]
    questions = random.permutation(np.unique(tagged[:, 0]))
    questions = questions[: len(questions) // 10]
    graph = whole.with_triples(whole.triples[~np.isin(whole.triples[:, ::2], questions).any(1)])
    predictor, cost = trained(graph)
    test, seen = tagged[np.isin(tagged[:, 0], questions)], tagged[graph.contains(tagged), 2]
    uses = torch.from_numpy(np.bincount(seen, minlength=graph.entity_count)).float()
    popular = mrr(lambda heads, _: uses.repeat(len(heads), 1), test, whole, tails_only=True)
    return cost | {
        "mrr": mrr(predictor.rank_all, test, whole, tails_only=True),
        "most_popular": popular,
    }


def glosses(**options: object) -> dict:
    data = load("wn18rr")
    facts = read_facts(split_file("wn18rr", "train"), nodes=[split_file("wn18rr", "nodes")])
    graph = Graph.from_facts([]).extended(facts)
    valid = validation_facts(graph, data.valid)
    predictor, cost = trained(graph, valid, **options)
    known = graph.with_triples(np.concatenate([graph.triples, valid]))
    return cost | {"mrr": mrr(predictor.rank_all, graph.encode(data.test), known)}


def noise() -> dict:
    """The demo's graph, with a random category, number, place, key and text on each node."""
    whole, random = whole_graph("demo"), np.random.default_rng(SEED)
    values = {
        id_: {
            "group": f"g{random.integers(20)}",
            "size": random.normal(),
            "ref": int(random.integers(999)),
        }
        | {"lat": random.uniform(-80, 80), "lon": random.uniform(-180, 180)}
        | {"note": " ".join(f"w{word}" for word in random.zipf(1.5, 12))}
        for id_ in whole.entities
    }
    hidden, found = whole.encode(hide(whole, 0.1, SEED)), {}
    for name, properties in (("without", {}), ("with", values)):
        predictor, cost = trained(replace(whole.without(hidden), properties=properties))
        found[name] = cost | {"mrr": mrr(predictor.rank_all, hidden, whole)}
    return found


def tenfold() -> dict:
    """Ten copies of Stack Overflow, which share their words."""
    one, count = stackoverflow(), 10

    def copied(values: dict) -> dict:
        return {f"{copy}-{id_}": own for copy in range(count) for id_, own in values.items()}

    shifts = [one.triples + copy * one.entity_count * np.array([1, 0, 1]) for copy in range(count)]
    described = {name: copied(getattr(one, name)) for name in ("names", "labels", "properties")}
    entities = list(copied(dict.fromkeys(one.entities)))
    return trained(Graph(entities, one.relations, np.concatenate(shifts), **described))[1]


MEASURES = {
    "northwind": keys,
    "northwind:check": wrong_links,
    "stackoverflow": tags,
    **{f"stackoverflow:{seed}": partial(tags, seed) for seed in (0, 2)},
    "stackoverflow:structure": partial(tags, properties=False),
    "stackoverflow:newcomers": newcomers,
    "stackoverflow:tenfold": tenfold,
    **{f"air-routes-2018:{seed}": partial(later_routes, seed=seed) for seed in (0, 1, 2)},
    "air-routes-2018:structure": partial(later_routes, properties=False),
    "wn18rr": glosses,
    "wn18rr:encoder": partial(glosses, text_model=ENCODER),
    "noise": noise,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or MEASURES:
        record("properties", {name: MEASURES[name]()})
