"""Finding missing edges by what the nodes say about themselves."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from store_helpers import fails, rows
from world import QUICK, described, triples, world

from kgstore import Project
from kgstore.adjacency import as_edges
from kgstore.engine.sparse_rows import best_products, pair_products
from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.signals.base import Budget, Context
from kgstore.models.signals.described import Described
from kgstore.models.signals.schema import Schema, SchemaConfig
from kgstore.models.signals.texts import words_in
from kgstore.models.signals.words import Words
from kgstore.models.training.options import Training, TrainingJob
from kgstore.service.reasons import explained

WHOLE = described(Graph.from_facts(world()))
HIDDEN = np.random.default_rng(0).permutation(WHOLE.triples)[:130]
TRAINING = Training(settings={"dimension": 8, "epochs": 5.0})
small = arrays(np.float32, (6, 6), elements=st.sampled_from([0, 0, 0.5, 1, 3]))


@settings(deadline=None)
@given(small, small, small, arrays(np.bool_, 6), st.integers(1, 7))
def test_sparse_products_agree_with_dense_ones(left, right, known, allowed, k):
    matrices = [*map(sparse.csr_array, (left, right, known))]
    dense, best = (
        left @ right * allowed * (known == 0),
        best_products(*matrices[:2], k, allowed, matrices[2]).toarray(),
    )
    assert (np.sort(best)[:, -k:] == np.sort(dense)[:, -k:]).all() and (
        best[best > 0] == dense[best > 0]
    ).all()
    terms, order = left * right[::-1], np.arange(6)
    assert (pair_products(*matrices[:2], order, order[::-1]) == [terms.sum(1), terms.max(1)]).all()


def kept(graph, **options):
    budget = Budget(TrainingJob(replace(TRAINING, **options)), 0.05, None, valid=HIDDEN)
    members = Signals.fit(graph.without(HIDDEN), PipelineConfig(), budget).members.values()
    return {
        own.name: set(own.properties)
        for own in members
        if isinstance(own, Described) and own.columns
    }


@pytest.mark.slow
def test_only_properties_that_help_are_kept():
    found = kept(WHOLE)
    assert found["matching"] == {"birthplace", "code"} and "passport" in found["categories"]
    assert (found["numbers"], found["places"]) == ({"married"}, {"home", "where"})
    assert "about" in found["words"] and "encoder" in found
    ids = list(WHOLE.properties)
    others = dict(zip(ids, np.random.default_rng(0).permutation(ids).tolist(), strict=True))
    shuffled = {
        name: {id_: getattr(WHOLE, name)[others[id_]] for id_ in ids}
        for name in ("properties", "text_vectors")
    }
    assert kept(replace(WHOLE, names={}, **shuffled)) == kept(WHOLE, properties=False) == {}


def test_only_a_name_is_said_to_be_mentioned():
    """A person's text opens with the code of a city, which is no name of that person."""
    context = Context(Schema(WHOLE, SchemaConfig()), Words.defaults, torch.device("cpu"), [])
    words, facts = Words(context, Archive({}, {}), {}), world()
    born, likes = (next(f for f in facts if f[:2] == ("person7", r)) for r in ("born_in", "likes"))
    edges = as_edges(WHOLE.encode([born, likes]))
    kinds = [words.finding(*own).kind for own in zip(edges, words.pairs(edges), strict=True)]
    assert kinds[0] != "mention" == kinds[1]


@cache
def fitted():
    """A person who has properties and no edges, besides the hidden facts."""
    graph = WHOLE.without(HIDDEN)
    graph = graph.with_triples(
        graph.triples[(graph.triples[:, ::2] != graph.entity("person7")).all(1)]
    )
    predictor = fit_predictor(graph, graph.triples[:0], TrainingJob(TRAINING))
    edges = predictor.best_edges(np.ones(graph.relation_count, bool), Exclusions.none(graph))
    return predictor, edges[:200]


@pytest.mark.slow
def test_edges_that_structure_cannot_find_are_listed_with_true_confidences():
    best, edges = WHOLE.decode(fitted()[1].triples), fitted()[1].reaching(None)
    listed, right = set(WHOLE.decode(edges.triples)), WHOLE.contains(edges.triples)
    wanted = [fact for fact in world() if fact[0] == "person7"]
    wanted += [fact for fact in WHOLE.decode(HIDDEN) if fact[1] in ("likes", "born_in")]
    # Which city a person likes is often a guess, so a few of those are near the list's floor.
    assert {fact[1] for fact in set(wanted) - listed} <= {"likes"}
    for fact in set(wanted) - set(best):  # a person has room for one, so a tie leaves one out
        rival = next(edge for edge in best if edge[:2] == fact[:2])
        own, other = fitted()[0].score(WHOLE.encode([fact, rival])).confidences
        assert own == pytest.approx(other, rel=0.1)
    assert len(set(wanted) - listed) < 0.05 * len(wanted)
    assert right[edges.confidences > 0.9].mean() > 0.95
    assert edges.confidences.mean() == pytest.approx(right.mean(), abs=0.2)


@pytest.mark.slow
def test_reasons_name_the_properties_and_quote_only_common_values():
    text = "\n".join(reason for edge in explained(*fitted()) for reason in edge.why)
    for words in (
        "The birthplace of person",
        "equals the code of",
        "km apart",
        "that are close to",
        "mentions",
        "the married of",
    ):
        assert words in text
    assert "The passport of person" in text and "is type " in text
    liked = [edge for edge in explained(*fitted()) if edge.relation == "likes"]
    assert all(" born in " not in edge.why[0] for edge in liked[:20])  # no weak rule comes first
    cited = {(walk.kind, walk.properties) for e in explained(*fitted()) for walk in e.evidence}
    assert {("match", ("birthplace", "code")), ("category", ("passport",))} <= cited
    assert "friends" not in text and "1990" not in text


ORDERS = """UNWIND range(0, 29) AS c
            CREATE (customer:Customer {customerID: 'C' + c, companyName: 'Firm ' + c,
                                       password: 'hunter' + c, phone: '555-01' + c})
            WITH c, customer UNWIND range(0, 9 + c % 4) AS o
            CREATE (order:Order {orderID: 20 * c + o, customerID: 'C' + c, apiToken: 'hunter' + c,
                                 callback: '555-01' + c, odd: ['x', 0.0 / 0.0, [1], 2][o % 4]})
            FOREACH (_ IN CASE WHEN o = c % 10 THEN [] ELSE [1] END |
                     CREATE (customer)-[:PURCHASED]->(order))"""


def test_a_foreign_key_in_ones_own_database(cli, driver, workspace, tmp_path):
    rows(driver, ORDERS)
    options = [*QUICK, "--key", "Customer.customerID"]
    result = cli("--json", "complete", "--write", "--ignore", "Order.callback", *options)
    done = json.loads(result.stdout)
    missing = {(f"Customer:C{c}", "PURCHASED", f"Order:{20 * c + c % 10}") for c in range(30)}
    assert set(triples(done["edges"][:30])) == missing
    assert np.mean([edge["confidence"] for edge in done["edges"][:30]]) > 0.7
    assert "customerID" in done["properties"] and "callback" not in done["properties"]
    cli.json("report", tmp_path / "report.html")
    for kind in ("nodes", "candidates"):
        cli.json("export", kind, tmp_path / f"{kind}.csv")
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"hunter" in content for content in [result.output.encode(), *files])
    assert "555-01" not in result.output

    project = Project()
    rows(driver, "CREATE (:Order {orderID: 999, customerID: 'C4'})")
    assert project.predict(tail="Order:999")["head"][0] == "Customer:C4"
    rows(driver, "MATCH (o:Order {orderID: 999}) SET o.customerID = 'C5'")
    assert project.predict(tail="Order:999")["head"][0] == "Customer:C5"
    plain = cli.json("complete", "--no-properties", "--model", "complex", *options)
    assert plain["properties"] == [] and len(missing & set(triples(plain["edges"][:30]))) < 10


def test_a_sentence_encoder_is_used_and_its_vectors_are_cached(cli, caplog, tmp_path):
    pytest.importorskip("sentence_transformers")
    topics = {"cooking": "soup bread oven cheese", "football": "goal striker referee penalty"}
    topics |= {"space": "rocket orbit comet astronaut", "music": "violin opera guitar melody"}
    notes = {
        f"{word}{i}": (topic, f"{word} {i}")
        for topic, own in topics.items()
        for word in own.split()
        for i in range(12)
    }
    nodes = pd.DataFrame(
        [(id_, text) for id_, (_, text) in notes.items()] + [(t, t) for t in topics],
        columns=["key", "text"],
    )
    project = Project()
    project.ingest([(id_, "about", topic) for id_, (topic, _) in notes.items()], nodes=nodes)
    fails(cli("train", "--text-model", tmp_path), "Cannot load the --text-model")
    command = [
        "train",
        "--model",
        "complex",
        *QUICK,
        "--text-model",
        "sentence-transformers/all-MiniLM-L6-v2",
    ]
    cli.json(*command)
    project.ingest(nodes=pd.DataFrame({"key": ["new"], "text": ["galaxy telescope"]}))
    caplog.set_level("INFO", "kgstore")
    assert project.predict("new")["tail"][0] == "space"
    assert "Encoding 1 texts" in caplog.text


def test_words_in_any_script():
    assert words_in("C++ or c#, दिल्ली_東京") == ["c++", "or", "c#", "दिल्ली", "東", "京"]


@pytest.mark.slow
def test_a_model_still_answers_once_the_properties_have_gone():
    predictor, edges = fitted()
    bare = replace(predictor.graph, properties={}, names={}, text_vectors={}, namespaced=True)
    again = replace(predictor, signals=predictor.signals.over(bare))
    edges = again.best_edges(np.ones(bare.relation_count, bool), Exclusions.none(bare))
    assert all(edge.why for edge in explained(again, edges[:20])) and len(edges.triples) > 20
