"""accept, reject and clear."""

import pytest
from store_helpers import candidate, facts, fails, rows, run, stored_candidates, stored_facts

from kgstore.files.review import review_table
from kgstore.records import Rule, Step

FACTS = {("a", "r", "b"), ("b", "r", "c"), ("c", "s", "d")}
BEST, MIDDLE, WORST = ("a", "r", "c"), ("a", "composed", "d"), ("b", "s", "d")


@pytest.fixture(autouse=True)
def reviewed_graph(store):
    store.ingest(facts(FACTS, names={"a": "Ada"}))
    edges = [(*BEST, 0.9), (*MIDDLE, 0.5), (*WORST, 0.1)]
    store.write_run(run(), [candidate(*edge, why=("a reason",)) for edge in edges])


def test_accept_records_its_origin_and_can_be_undone(cli, store, driver):
    store.write_run(run("two", "predict"), [candidate(*BEST, 0.7)])
    before = store.candidates()
    assert "Accepted 1 edge\n" in cli("accept", "Ada", "r", "c").stdout
    assert stored_facts(store) == FACTS | {BEST}
    assert stored_candidates(store) == [MIDDLE, WORST]
    query = "MATCH ({id: 'a'})-[f:r]->({id: 'c'}) RETURN f.kg_run, f.kg_confidence"
    assert rows(driver, query) == [("one", 0.9)]
    assert cli.json("accept", *BEST)["skipped"] == {"already a fact": [list(BEST)]}
    assert cli.json("accept", *BEST, "--undo")["count"] == 1
    assert (stored_facts(store), store.candidates()) == (FACTS, before)


def test_undo_never_removes_an_ingested_fact(cli, store):
    cli.json("accept", *BEST)
    store.ingest(facts([BEST]))
    for edge in (BEST, ("a", "r", "b")):
        fails(cli("accept", *edge, "--undo"), "nothing to undo")
    assert stored_facts(store) == FACTS | {BEST}


def test_a_rejection_outlives_runs_and_clear(cli, store):
    cli.json("reject", *MIDDLE)
    assert "Kept 1 rejections" in cli("clear").stdout
    store.write_run(run("two"), [candidate(*MIDDLE), candidate(*BEST)])
    assert (stored_candidates(store), store.rejections()) == ([BEST], [MIDDLE])
    assert cli.json("clear", "--rejections")["removed"]["rejections"] == 1
    assert store.rejections() == []


def test_a_rejection_can_be_undone_or_overruled(cli, store):
    assert cli.json("reject", "--below", 0.6)["edges"] == [list(MIDDLE), list(WORST)]
    cli.json("reject", *WORST, "--undo")
    cli.json("accept", *MIDDLE)
    assert (stored_candidates(store), store.rejections()) == ([BEST, WORST], [])
    assert stored_facts(store) == FACTS | {MIDDLE}


def test_thresholds(cli, store):
    assert cli.json("accept", "--min-confidence", 0, "--relation", "s")["edges"] == [list(WORST)]
    assert cli.json("accept", "--min-confidence", 0.5)["count"] == 2
    assert cli.json("accept", "--min-confidence", 0.5, "--undo")["count"] == 2
    assert stored_facts(store) == FACTS | {WORST}


def test_an_export_with_decisions(cli, store, tmp_path):
    file = tmp_path / "review.csv"
    edited = review_table(store.candidates()).assign(decision=["accept", "", "reject"])
    edited.to_csv(file, index=False)
    assert "`reject --file`" in cli("accept", "--file", file).stderr
    cli.json("reject", "--file", file)
    assert stored_facts(store) == FACTS | {BEST}
    assert (stored_candidates(store), store.rejections()) == ([MIDDLE], [WORST])
    assert cli.json("reject", "--file", file)["skipped"] == {"already rejected": [list(WORST)]}


def test_an_export_cut_down_to_the_rows_meant(cli, store, tmp_path):
    file = tmp_path / "review.csv"
    review_table(store.candidates())[1:].to_csv(file, index=False)
    cli.json("accept", "--file", file)
    assert stored_facts(store) == FACTS | {MIDDLE, WORST}


def test_mistakes_change_nothing(cli, store, tmp_path):
    (file := tmp_path / "review.tsv").write_text("a\tr\tc\nAdah\tr\td\n")
    fails(cli("accept", "--file", file), "no entity 'Adah'", "'Ada'")
    fails(cli("accept"), "exactly one")
    fails(cli("accept", *BEST, "--min-confidence", 0.5), "exactly one")
    fails(cli("accept", "d", "r", "a"), "not a candidate")
    fails(cli("reject", "a", "r", "b"), "is a fact")
    fails(cli("clear", "--run", "on"), "no run", "'one'")
    assert (stored_facts(store), stored_candidates(store)) == (FACTS, [BEST, MIDDLE, WORST])


def test_clear_keeps_every_fact(cli, store):
    store.write_rules([Rule((Step("r"), Step("r")), "r", 1, 1.0, 1.0)])
    store.write_run(run("two", "predict"), [candidate("d", "r", "a")])
    cli.json("accept", *BEST)
    removed = cli.json("clear", "--run", "one")["removed"]
    assert removed == {"candidates": 2, "runs": 1, "rules": 0, "rejections": 0}
    assert stored_candidates(store) == [("d", "r", "a")]
    assert not any(cli.json("clear")["remaining"].values())
    assert stored_facts(store) == FACTS | {BEST}
    assert store.owned
    cli.json("accept", *BEST, "--undo")
    assert (stored_facts(store), store.candidates()) == (FACTS, [])
