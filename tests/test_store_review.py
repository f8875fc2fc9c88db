"""review, accept, reject, undo and clear."""

import pytest
from store_helpers import (
    candidate,
    facts,
    fails,
    rows,
    run,
    snapshot,
    stored_candidates,
    stored_facts,
)

from kgstore.facts import COLUMNS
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
    assert rows(driver, query) == [("two", 0.7)]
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
    assert "`kgstore review FILE`" in cli("accept", "--file", file).stderr
    cli.json("reject", "--file", file)
    assert stored_facts(store) == FACTS | {BEST}
    assert (stored_candidates(store), store.rejections()) == ([MIDDLE], [WORST])
    assert cli.json("reject", "--file", file)["skipped"] == {"already rejected": [list(WORST)]}


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda table: table, ["no row has a decision"]),
        (lambda table: table[1:], ["no row has a decision"]),
        (lambda table: table.drop(columns=["decision", "key"]), ["no row has a decision"]),
        (lambda table: table[[*COLUMNS, "confidence"]], ["no row has a decision"]),
        (lambda table: table[[*COLUMNS, "decision"]], ["no row has a decision"]),
        (lambda table: table[COLUMNS].assign(wrong=["x", "", ""]), ["'wrong'", "rename"]),
        (lambda table: table.assign(ok=["yes", "no", "no"]), ["'ok'", "rename"]),
        (lambda table: table.drop(columns="decision").assign(verdict="reject"), ["'verdict'"]),
        (lambda table: table.assign(decision="accept", verdict="Reject"), ["'verdict'", "line 2"]),
        (lambda table: table.assign(decision="accept", why="reject"), ["'why'"]),
        (
            lambda table: (
                table[COLUMNS].assign(x=[1, 0, 0]).iloc[:, [3, 0, 1, 2]].rename(columns={"x": ""})
            ),
            ["'column 1'"],
        ),
        (lambda table: table.drop(columns=["head", "tail"]).assign(decision="y"), ["'head'"]),
    ],
)
def test_a_file_that_does_not_say_which_rows_is_refused(cli, store, driver, tmp_path, edit, words):
    edit(review_table(store.candidates())).to_csv(file := tmp_path / "review.csv", index=False)
    before = snapshot(driver)
    for command in ("accept --file", "reject --file", "review"):
        fails(cli(*command.split(), file), *words)
    assert snapshot(driver) == before


@pytest.mark.parametrize("header", ["", "head,relation,tail,\n"])
def test_marks_far_down_an_unnamed_column_are_not_missed(cli, store, tmp_path, header):
    (file := tmp_path / "review.csv").write_text(header + 600 * "a,r,c,\n" + "b,s,d,reject\n")
    cli("accept", "--file", file)
    assert stored_facts(store) == FACTS


def test_an_export_without_its_header_is_refused(cli, store, tmp_path):
    review_table(store.candidates()).to_csv(file := tmp_path / "r.csv", index=False, header=False)
    fails(cli("accept", "--file", file))
    assert stored_facts(store) == FACTS


@pytest.mark.parametrize("header", ["", "head,relation,tail\n", "Subject,Predicate,Object\n"])
def test_a_plain_file_of_triples_means_every_row(cli, store, tmp_path, header):
    (file := tmp_path / "edges.csv").write_text(header + "Ada,composed,d\nb,s,d\n")
    fails(cli("review", file), "no row has a decision")
    assert cli.json("accept", "--file", file)["count"] == 2
    assert stored_facts(store) == FACTS | {MIDDLE, WORST}


def test_review_makes_both_decisions_as_one_batch(cli, store, tmp_path):
    before, file = store.candidates(), tmp_path / "review.csv"
    review_table(before).assign(decision=["Accept", "", "no"], note="seen").to_csv(file)
    done = cli.json("review", file)
    assert (done["accepted"], done["rejected"], done["undecided"]) == (1, 1, 1)
    assert (stored_facts(store), store.rejections()) == (FACTS | {BEST}, [WORST])
    assert cli.json("review", file)["batch"] is None
    undone = cli.json("undo")
    assert (undone["batch"], undone["count"]) == (done["batch"], 2)
    assert (stored_facts(store), store.rejections(), store.candidates()) == (FACTS, [], before)


def test_a_review_that_fails_half_way_keeps_neither_half(cli, store, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    (file := tmp_path / "review.tsv").write_text("a\tr\tc\taccept\nb\ts\td\treject\n")
    monkeypatch.setattr("kgstore.store.review.reject", interrupt)
    assert cli("review", file).exit_code == 130
    assert (stored_facts(store), store.batches()) == (FACTS, [])


def test_repeating_a_command_with_undo_takes_back_only_what_it_did(cli, store, tmp_path):
    (file := tmp_path / "edges.tsv").write_text("a\tr\tc\nb\ts\td\n")
    cli.json("accept", *BEST)
    for bulk, count in ((["--min-confidence", 0.1], 2), (["--file", file], 1)):
        assert cli.json("accept", *bulk)["count"] == count
        assert cli.json("accept", *bulk, "--undo")["count"] == count
        assert cli.json("accept", *bulk, "--undo")["count"] == 0
        assert stored_facts(store) == FACTS | {BEST}
    assert [batch.command for batch in store.batches()] == ["accept a r c"]


def test_undo_takes_back_the_batch_that_is_named_by_the_printed_command(cli, store):
    printed = cli("accept", "--min-confidence", 0.5).stdout.splitlines()
    later = cli.json("reject", *WORST)["batch"]
    assert printed[0] == "Accepted 2 edges"
    *_, name, batch = printed[-1].split()
    assert [row["id"] for row in cli.json("undo", "--list")] == [later, batch]
    assert "accept --min-confidence 0.5" in cli("undo", "--list").stdout
    assert "changes 2 edges" in cli(name, batch).stdout
    assert (stored_facts(store), store.rejections()) == (FACTS, [WORST])
    fails(cli("undo", batch), "no batch")
    assert cli.json("undo")["batch"] == later
    fails(cli("undo"), "nothing to undo")


def test_undoing_an_accept_brings_back_the_rejection_that_it_overruled(cli, store):
    cli.json("reject", *WORST)
    cli.json("accept", *WORST)
    cli.json("undo")
    assert (stored_candidates(store), store.rejections()) == ([BEST, MIDDLE], [WORST])


def test_undo_keeps_an_accepted_fact_that_the_user_has_written_on(cli, store, driver):
    cli.json("accept", "--min-confidence", 0.5)
    rows(driver, "MATCH ()-[fact:composed]->() SET fact.source = 'the archive'")
    undone = cli.json("undo")
    assert (undone["deleted"], undone["superseded"]) == ([list(BEST)], 1)
    assert stored_facts(store) == FACTS | {MIDDLE}


def test_mistakes_change_nothing(cli, store, tmp_path):
    (file := tmp_path / "review.tsv").write_text("a\tr\tc\nAdah\tr\td\n")
    fails(cli("accept", "--file", file), "no entity 'Adah'", "'Ada'")
    fails(cli("accept"), "exactly one")
    fails(cli("accept", *BEST, "--min-confidence", 0.5), "exactly one")
    fails(cli("accept", "d", "r", "a"), "not a candidate")
    fails(cli("reject", "a", "r", "b"), "is a fact")
    fails(cli("accept", "--min-confidence", "nan"), "not a number")
    fails(cli("clear", "--run", "on"), "no run", "'one'")
    assert (stored_facts(store), stored_candidates(store)) == (FACTS, [BEST, MIDDLE, WORST])


def test_clear_keeps_every_fact(cli, store):
    store.write_rules([Rule((Step("r"), Step("r")), "r", 1, 1.0, 1.0)])
    store.write_run(run("two", "predict"), [candidate("d", "r", "a")])
    cli.json("accept", *BEST)
    removed = cli.json("clear", "--run", "one")["removed"]
    assert removed == {"candidates": 2, "runs": 1, "rules": 0, "rejections": 0, "suspects": 0}
    assert stored_candidates(store) == [("d", "r", "a")]
    assert not any(cli.json("clear")["remaining"].values())
    assert stored_facts(store) == FACTS | {BEST}
    assert store.owned
    cli.json("accept", *BEST, "--undo")
    assert (stored_facts(store), store.candidates()) == (FACTS, [])
