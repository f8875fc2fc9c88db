"""Scoring someone else's list of edges."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy.special import ndtri
from store_helpers import fails
from world import fitted, install, split, triples, write

import kgstore
from kgstore.files import read_triples
from kgstore.models.pipeline.config import LabelShiftConfig
from kgstore.models.pipeline.label_shift import DECILES, Origins
from kgstore.service import scoring
from kgstore.service.http import MAX_BODY_BYTES, MAX_TRIPLES, ServedModel, create_app
from kgstore.service.registry import new_model, save_model

SHOWN, HIDDEN = split()
TRUE = HIDDEN[:30]
FALSE = [(h, r, f"country{(int(t[-1]) + n) % 8}") for h, r, t in TRUE for n in range(1, 8)]
COLUMNS = ["head", "relation", "tail"]
MIXED = [FALSE[0], SHOWN[0], ("nobody", "spouse", "person1"), TRUE[0], FALSE[1], TRUE[0]]
STATUSES = ["new", "fact", "unknown", "new", "rejected", "new"]


@pytest.fixture
def model(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)
    cli.json("reject", *FALSE[1])


def test_every_row_comes_back_in_order_with_its_other_columns(cli, model, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "ROWS_AT_ONCE", 2)
    notes = ["=1+1", "007", "", "a, b", "-3.5", "é"]
    given = pd.DataFrame(MIXED, columns=["subject", "predicate", "object"])
    given.assign(note=notes, confidence="0.25", label=[0, 1] * 3).to_csv(
        file := tmp_path / "in.csv", index=False
    )
    found = cli.json("score", file)
    assert triples(found) == MIXED and [row["status"] for row in found] == STATUSES
    assert [row["note"] for row in found] == notes and found[0]["input_confidence"] == "0.25"
    wrong, fact, unknown, right, rejected, again = (row["confidence"] for row in found)
    assert (fact, unknown, rejected, again) == (1, None, 0, right) and wrong < 0.2 < 0.8 < right
    assert found[2]["why"] == ["The graph has no entity called 'nobody'."]
    assert "That pattern is right" in found[3]["why"][0]
    assert "    ?  nobody -spouse-> person1" in cli("score", file).stdout

    for name in ("out.json", "out.parquet", "out.csv", "out.tsv.gz"):
        done = cli.json("score", file, "--output", tmp_path / name)
        assert done["rows"] == 6 and done["statuses"]["new"] == 3
    assert json.loads((tmp_path / "out.json").read_text()) == found
    assert pd.read_parquet(tmp_path / "out.parquet").note.tolist() == notes
    table = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert table.note.tolist() == ["'=1+1", *notes[1:]] and table.confidence[2] == ""
    assert read_triples(tmp_path / "out.csv", where="status=new") == [FALSE[0], TRUE[0], TRUE[0]]
    fails(cli("score", file, "--output", file), "already exists")


def test_typed_columns_and_a_frame_s_index_stay(cli, model, tmp_path):
    given = pd.DataFrame(MIXED, columns=COLUMNS, index=[*"uvwxyz"])
    given = given.assign(n=range(6), text="x" * 9000, when=pd.Timestamp("2020-01-02"))
    given.to_parquet(tmp_path / "in.parquet", index=False)
    cli.json("score", tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    with kgstore.Project() as project:
        frame = project.score(given)
        assert project.score([TRUE[0]]).confidence[0] > 0.8
    assert frame.status.tolist() == STATUSES and frame.attrs["rows"] == 6
    pd.testing.assert_frame_equal(frame[["n", "text", "when"]], given[["n", "text", "when"]])
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written[["n", "text", "when"]].values.tolist() == given.iloc[:, 3:].values.tolist()


def test_an_edge_that_nothing_predicts_is_as_likely_as_its_list_is_good(model):
    guesses = [("person3", "likes", f"city{n}") for n in range(3)]
    with kgstore.Project() as project:
        project.remove(next(fact for fact in SHOWN if fact[:2] == ("person3", "likes")))
        good, bad = (
            project.score(guesses + own).confidence for own in (TRUE[:9], FALSE + TRUE[:3])
        )
        chosen = project.score(guesses[:1] + 9 * TRUE).confidence  # too easy to be a fair sample
    assert chosen[0] < 0.1
    assert good[:3].mean() > 0.25 and good[:3].min() > 0.1 > bad[:3].max()
    assert good[3:].mean() > 0.9 and np.nanmean(bad[3:-3]) < 0.05 and bad[-3:].min() > 0.6


def origin_shares(likelihoods, scores, ranks):
    """In a graph whose facts' scores and ranks are both standard normal."""
    deciles = np.column_stack([DECILES, DECILES])
    origins = Origins(LabelShiftConfig(), [], np.zeros((1, 6)), ndtri(deciles), 1 - deciles)
    hardness = np.column_stack([-scores, ranks])
    return origins.shares(np.zeros(len(scores), int), likelihoods, hardness)[0]


def test_a_list_of_each_query_s_best_answers_is_not_taken_for_facts():
    scores, ranks = np.random.default_rng(0).normal(size=(2, 2000))
    likelihoods = np.exp(-((scores[:, None] - [0, -6, -4, -2, 1, 1]) ** 2) / 2)
    assert origin_shares(likelihoods, scores, ranks)[0] > 0.9
    assert origin_shares(likelihoods, scores, np.minimum(ranks, 0))[0] < 0.01


@pytest.mark.parametrize("guessed", [0, 0.5])
def test_guesses_are_supposed_only_in_a_list_that_shows_them(guessed):
    """Scores are normal about 0 for facts, 1 for guesses and below 0 for corruptions."""
    random, means = np.random.default_rng(0), np.array([0, -6, -4, -2, 1, 1])
    scores = random.normal(size=2000) + (random.random(2000) < guessed)
    likelihoods = np.exp(-((scores[:, None] - means) ** 2) / 2)
    shares = origin_shares(likelihoods, scores, random.normal(size=2000))
    assert shares[-2:].sum() == pytest.approx(guessed, rel=0.2) and shares[1:-2].sum() < 0.03


def test_columns_in_another_order_gaps_loops_and_composed_relations(cli, model, tmp_path):
    file = write(tmp_path / "list.tsv", [(h, t, r) for h, r, t in TRUE])
    assert triples(cli.json("score", file)) == TRUE
    cli.json("compose", "born_in", "located_in", "--name", "native_of")
    rows = [("person1", "spouse", "person1"), (TRUE[0][0], "native_of", TRUE[0][2])]
    rows += [("person1", "hates", "person2"), ("person1", "spouse", "")]
    loop, composed, *unknown = cli.json("score", write(file, [COLUMNS, *rows]))
    assert loop["confidence"] == 0 and loop["why"][0].startswith("Against it")
    assert composed["confidence"] > 0.9 and [own["status"] for own in unknown] == ["unknown"] * 2
    cli.json("predict", "--relation", "native_of", "--write")
    cli.json("reject", *rows[1])
    assert cli.json("score", file)[1]["status"] == "rejected"
    fails(cli("score", write(file, [COLUMNS])), "no triples")


def test_a_model_from_before_is_told_to_train_again(cli, model, workspace, tmp_path):
    training, predictor = fitted()
    old = replace(predictor, origins=None)
    save_model(workspace, new_model("fused", training, old, old.graph.triples[:0]))
    fails(cli("score", write(tmp_path / "list.tsv", TRUE)), "kgstore train")


def test_http_scores_a_list_within_its_limits(model, workspace):
    post = TestClient(create_app(ServedModel(workspace)), base_url="http://localhost").post
    edges = [dict(zip(COLUMNS, edge, strict=True)) | {"n": n} for n, edge in enumerate(MIXED)]
    found = post("/score", json=edges).json()
    assert [(row["n"], row["status"]) for row in found] == [*enumerate(STATUSES)]
    assert triples(post("/score", json={"triples": MIXED}).json()) == MIXED
    assert post("/score", json=[]).json() == []
    assert post("/score", json=[("a", "b", "c")] * (MAX_TRIPLES + 1)).status_code == 413
    assert post("/score", content=iter([b" " * MAX_BODY_BYTES, b"[]"])).status_code == 413
    for body in (b"", b"[" * 9999, b'[{"head": "a"}]', b"[[1, 2]]", b"\xff"):
        assert post("/score", content=body).status_code == 422


def test_odd_columns_come_back_whole_and_a_json_list_is_read(cli, model, save, tmp_path):
    given = pd.DataFrame(TRUE[:2], columns=COLUMNS).assign(p=[1e-12, None], raw=[b"\xff", b"a"])
    with kgstore.Project() as project:
        project.score(given.assign(mixed=[1, "s"]), output=tmp_path / "out.parquet")
    found = cli.json("score", tmp_path / "out.parquet")
    assert [(own["p"], own["raw"], own["mixed"]) for own in found] == [
        (1e-12, "ff", "1"),
        (None, "61", "s"),
    ]
    assert triples(cli.json("score", save(json.dumps(found, indent=1), "list.json"))) == TRUE[:2]
    untitled = save(f"head,relation,tail,\n{','.join(TRUE[0])},a note\n")
    assert cli.json("score", untitled)[0]["column 4"] == "a note"
