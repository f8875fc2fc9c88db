"""Learning from review, and measuring a list by a sample."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from store_helpers import candidate, decide, facts, fails, restore, run, snapshot
from test_store_format import saved
from world import QUICK, install, split, triples, world, write

import kgstore
from kgstore.recalibration import Correction, Review
from kgstore.sampling import draw, measure_precision

EDGES = [(f"e{i}", "ab"[i % 2], f"e{i + 1}") for i in range(200)]


def propose(store, id_="one", source="complete", edges=EDGES, **settings):
    confidences = np.linspace(0.95, 0.3, len(edges)).tolist()
    proposed = [
        candidate(*edge, own, model_confidence=own)
        for edge, own in zip(edges, confidences, strict=True)
    ]
    store.write_run(replace(run(id_, source), settings=settings), proposed)


@pytest.fixture
def before(store):
    """The confidences of a stored run, with no review yet."""
    store.ingest(facts((f"e{i}", relation, "hub") for i in range(201) for relation in "ab"))
    propose(store)
    return store.confidences()


def change(store, before, relation):
    now = store.confidences()
    return np.mean([now[edge] - before[edge] for edge in now if edge[1] == relation])


def test_rejections_lower_the_rest_at_once_and_undo_takes_that_back(cli, store, before, tmp_path):
    done = cli.json("reject", "--file", write(tmp_path / "wrong.tsv", EDGES[:40:2]))
    assert change(store, before, "a") < change(store, before, "b") < -0.1
    assert done["feedback"]["reviews"] == 20 and done["feedback"]["measured"] is None
    assert done["feedback"]["expected_right"] == pytest.approx(sum(store.confidences().values()))
    assert "review of 21 edges" in cli("accept", *EDGES[151]).stdout
    cli.json("undo", done["batch"])
    assert change(store, before, "b") > change(store, before, "a") > 0
    cli.json("accept", *EDGES[151], "--undo")
    assert store.confidences() == before and not store.reviews()


def test_a_decision_by_threshold_is_no_evidence(cli, store, before):
    cli.json("accept", "--min-confidence", 0.9)
    cli.json("reject", "--below", 0.4)
    with kgstore.Project() as project:
        listed = project.candidates()
        assert project.accept(listed[listed.confidence > 0.8]).count > 10
        assert project.reject(listed[(listed.confidence < 0.5) & (listed.relation == "a")]).count
        assert store.confidences().items() < before.items() and not store.reviews()
        project.reject(project.candidates().head(5))
    assert len(store.reviews()) == 5


def test_an_overruled_rejection_counts_as_the_accept_until_that_is_undone(store, before):
    decide(store, reject=EDGES[:1])
    lowered = store.confidences()
    decide(store, accept=EDGES[:1])
    assert [review.right for review in store.reviews()] == [True]
    store.undo()
    assert store.confidences() == lowered


def test_a_review_outlives_its_run_and_its_fact_s_being_loaded(cli, store, before):
    decide(store, accept=EDGES[150:160])
    store.ingest(facts(EDGES[150:160]))
    raised = store.confidences()
    cli.json("clear", "--history")
    propose(store, "two")
    assert store.confidences() == raised != before
    cli.json("clear", "--rejections")
    propose(store, "three")
    assert store.confidences().items() < before.items()


def test_every_run_s_view_of_an_edge_is_recalibrated_but_not_a_composed_one(store, before):
    propose(store, "two", "predict", EDGES[100:110])
    store.write_run(run("three", "path"), [candidate("e0", "path", "e9", 1.0)])
    decide(store, reject=EDGES[:10])
    assert all(e.confidence < e.model_confidence for e in store.candidates(run="one"))
    assert all(e.confidence < e.model_confidence for e in store.candidates(run="two"))
    assert store.candidates(run="three")[0].confidence == 1


def test_reviews_of_an_estimate_do_not_correct_a_given_share(store, before):
    decide(store, reject=EDGES[:10])
    propose(store, "two", missing=0.01)
    assert store.confidences().items() < before.items()


def test_candidates_of_format_1_are_recalibrated_too(store, driver):
    dumped = json.loads(json.dumps(saved(1)).replace('"source": "from"', '"source": "complete"'))
    restore(driver, dumped)
    store.write_run(run("two", "predict"), [candidate("eng", "from", "lon", model_confidence=0.5)])
    decide(store, reject=[("eng", "from", "lon")])
    [edge] = store.candidates()
    assert edge.confidence < edge.model_confidence == 0.9


def test_a_reviewed_sample_measures_the_list(cli, store, driver, before, tmp_path):
    true, file, stored = set(EDGES[::4]), tmp_path / "sample.csv", snapshot(driver)
    seen = set()
    for reviewed in (50, 100):
        assert cli.json("export", "candidates", file, "--sample", 50, "--force")["rows"] == 50
        assert reviewed > 50 or snapshot(driver) == stored
        rows = pd.read_csv(file)
        edges = triples(rows.to_dict("records"))
        assert seen.isdisjoint(edges) and {EDGES.index(e) // 20 for e in edges} == {*range(10)}
        seen.update(edges)
        rows.assign(decision=[edge in true for edge in edges]).to_csv(file, index=False)
        measured = cli.json("review", file)["feedback"]["measured"]
        assert (measured["edges"], measured["reviewed"]) == (200, reviewed)
        assert measured["low"] < 0.25 < measured["high"] < measured["low"] + 0.25
        assert np.mean([*store.confidences().values()]) == pytest.approx(0.25, abs=0.08)
    assert "90% certainty" in cli("review", file).stdout
    cli.json("report", page := tmp_path / "report.html")
    assert "random sample of 100" in page.read_text()


def test_an_export_can_be_narrowed(cli, before, tmp_path):
    export = "export", "candidates", (file := tmp_path / "some.csv")
    cli.json(*export, "--relation", "a", "--min-confidence", 0.8, "--sample", 9)
    rows = pd.read_csv(file)
    assert (len(rows), {*rows.relation}) == (9, {"a"}) and rows.confidence.min() >= 0.8
    fails(cli(*export, "--relation", "c"), "relation", "'c'")
    fails(cli(*export, "--min-confidence", 1), "No candidate fits")


def test_a_model_answers_as_the_stored_list_does_after_reviews(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)
    first = cli.json("predict", "--write")
    cli.json("reject", "--file", write(tmp_path / "wrong.tsv", triples(first[:15])))
    stored = workspace.store.candidates()[0]
    explained = cli.json("explain", stored.head, stored.relation, stored.tail)
    assert explained["confidence"] == pytest.approx(stored.confidence, abs=1e-4)
    assert explained["confidence"] < 0.5 < explained["model_confidence"]
    done = cli.json("complete", *QUICK)
    assert done["reviews"] == 15 and done["edges"][0]["confidence"] < 0.6
    cli.json("undo")
    assert workspace.store.candidates()[0].confidence > 0.8


def test_a_complete_graph_is_told_so_and_still_gets_its_best_few(cli, tmp_path):
    output = cli("complete", write(tmp_path / "whole.tsv", world()), *QUICK).stdout
    assert "looks complete" in output and "About 0 of the 10 edges should be right" in output
    assert 0 < max(edge["confidence"] for edge in cli.json("predict")) < 0.2
    assert cli.json("predict", "--min-confidence", 0.2) == []


def test_each_relation_has_its_missing_share_unless_one_is_given(cli, tmp_path):
    done = cli.json("complete", write(tmp_path / "world.tsv", split()[0]), *QUICK)
    shares = {row["relation"]: row["missing_share"] for row in done["relations"]}
    assert len(shares) == 6 and shares["nationality"] == pytest.approx(0.1, abs=0.05)
    assert not done["looks_complete"] and "seems to lack" in done["summary"]
    given = cli.json("complete", "--missing", 0.001, *QUICK)
    assert {row["missing_share"] for row in given["relations"]} == {0.001}
    assert given["expected_right"] < done["expected_right"] / 10 and "as given" in given["summary"]
    fails(cli("complete", "--missing", 1), "--missing")


def reviews_of(run_id, ranks, right):
    return [Review("r", bool(right[rank - 1]), 0.5, ranks={run_id: rank}) for rank in ranks]


def sample(run_id, edges, count):
    return sorted(range(1, edges + 1), key=lambda rank: draw(run_id, rank))[:count]


@pytest.mark.parametrize("precision", [0.004, 0.3, 0.9])
def test_the_interval_holds_the_truth_nine_times_in_ten(precision):
    right, held = np.random.default_rng(0).permutation(500) < 500 * precision, []
    for id_ in map(str, range(150)):
        measured = measure_precision(id_, 500, reviews_of(id_, sample(id_, 500, 50), right))
        held.append(measured.low <= precision <= measured.high)
    assert np.mean(held) >= 0.88


def test_edges_that_people_chose_measure_nothing_and_blanks_widen_the_interval():
    right, drawn = np.arange(1000) < 500, sample("run", 1000, 50)
    assert measure_precision("run", 1000, reviews_of("run", range(1, 400), right)) is None
    whole, gappy = (
        measure_precision("run", 1000, reviews_of("run", ranks, right))
        for ranks in (drawn, drawn[:20] + drawn[25:])
    )
    assert gappy.reviewed == 45 and gappy.low <= whole.low < whole.high <= gappy.high
    assert gappy.high - gappy.low > whole.high - whole.low + 0.05
    everything = measure_precision("run", 4, reviews_of("run", [1, 2, 3, 4], [1, 0, 0, 0]))
    assert everything.low == everything.precision == everything.high == 0.25


def test_reviews_never_reverse_a_relation_s_order_or_revive_an_impossible_edge():
    reviews = 200 * [Review("r", False, 0.9), Review("r", True, 0.1)]
    correction = Correction.fit(reviews)
    after = correction.apply(np.array([0, 0.1, 0.9]), correction.shifts(3 * ["r"]))
    assert after[0] == 0 and 0.4 < after[1] < after[2] < 0.6
