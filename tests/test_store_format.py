"""Databases that earlier versions wrote still open.

fixtures/store-N.json is a dump of what `write_one_of_everything` stored in format N. To change
what is stored, raise `FORMAT`, add its dump, and keep the older ones passing.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from store_helpers import (
    candidate,
    decide,
    dump,
    facts,
    fails,
    restore,
    rows,
    run,
    stored_candidates,
    stored_facts,
)

from kgstore.records import Evidence, NamedEdge, Rule, Step, Suspect
from kgstore.service.database import BROWSER_FILES
from kgstore.store.batches import REPLACE, Batch
from kgstore.store.selection import Scope
from kgstore.store.view import FORMAT

FIXTURES = Path(__file__).with_name("fixtures")

FACTS = [("ada", "born_in", "lon"), ("eng", "capital", "lon"), ("ada", "KG_LIKES", "eng")]
PATH = (Step("born_in"), Step("capital", inverse=True))
RULE = Rule(PATH, "KG_LIKES", 1, 1.0, 1.0)
RUN = replace(
    run("one", "from", ("from",)),
    settings={"path": ["born_in", "^capital"], "method": "network"},
    metrics={"verdict": "Good."},
)
OPEN = candidate(
    *("ada", "from", "eng", 0.9),
    why=("a reason",),
    evidence=(Evidence("path", PATH, ("ada", "lon", "eng"), 1, 1.0),),
    head_name="Ada",
    relation_name="comes from",
    tail_name="eng",
)
ACCEPTED, REJECTED = ("lon", "from", "eng"), ("eng", "from", "ada")
LATER_RUN, REPLACED = run("two", "predict"), ("ada", "born_in", "lodnon")  # from format 2
INSTEAD = NamedEdge("ada", "born_in", "eng", "Ada", "was born in", "eng")  # from format 3
SUSPECT = Suspect(*FACTS[0], "Ada", "was born in", "lon", 0.6, OPEN.why, INSTEAD, OPEN.evidence)


def write_one_of_everything(store):
    described = {"names": {"ada": "Ada"}, "labels": {"ada": "Person"}}
    store.ingest(facts(FACTS, relation_names={"born_in": "was born in"}, **described))
    store.write_rules([RULE])
    accepted = candidate(*ACCEPTED, 0.7, model_confidence=0.7)
    store.write_run(RUN, [OPEN, accepted, candidate(*REJECTED, 0.1)])
    store.write_run(LATER_RUN, [OPEN])
    decide(store, reject=[ACCEPTED, REJECTED])
    decide(store, accept=[ACCEPTED])
    store.ingest(facts([REPLACED]))
    store.write_run(run("three", "other"), [candidate("lodnon", "from", "eng")])
    store.replace(facts(FACTS), Batch("a replacement", REPLACE))
    store.write_suspects([SUSPECT, Suspect(*FACTS[1], *FACTS[1], 0.4)], Scope())
    decide(store, keep=[FACTS[1]])


def saved(version):
    return json.loads((FIXTURES / f"store-{version}.json").read_bytes())


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_database_can_be_read_and_changed(store, driver, version):
    restore(driver, saved(version))
    before, graph = dump(driver), store.read_graph()
    assert store.owned and stored_facts(store) == {*FACTS, ACCEPTED}
    assert (graph.names, graph.labels) == ({"ada": "Ada"}, {"ada": "Person"})
    assert graph.relation_names == {"born_in": "was born in"}
    assert (store.candidates(), store.runs()[-1], store.rules()) == ([OPEN], RUN, [RULE])
    assert store.rejections() == [REJECTED]
    assert dump(driver) == before

    store.undo_decisions("accept", [ACCEPTED])
    store.undo_decisions("reject", [ACCEPTED, REJECTED])
    assert stored_candidates(store) == [("ada", "from", "eng"), ACCEPTED, REJECTED]
    assert store.ingest(facts([*FACTS, ("bob", "born_in", "lon")])) == 1


def test_format_2_s_batches_can_be_undone(store, driver):
    restore(driver, saved(2))
    assert [store.undo().count for _ in store.batches()] == [1, 1, 2]
    assert stored_facts(store) == {*FACTS, REPLACED}
    assert stored_candidates(store, run="three") == [("lodnon", "from", "eng")]
    assert stored_candidates(store, run="one") == [("ada", "from", "eng"), ACCEPTED, REJECTED]


def test_format_3_s_suspects_can_be_read_and_restored(store, driver):
    restore(driver, saved(3))
    assert (store.suspects(), store.confirmations()) == ([SUSPECT], {FACTS[1]})
    assert store.undo().unkept == [FACTS[1]] and len(store.suspects()) == 2


def test_upgrading_format_2_marks_none_of_the_user_s_facts_as_ingested(store, driver):
    restore(driver, saved(2))
    rows(driver, "MATCH (h {id: 'ada'}), (t {id: 'lon'}) CREATE (h)-[:likes]->(t)")
    store.write_rules([])
    found = rows(driver, "MATCH (s:KgStore), ()-[own:likes]->() RETURN s.format, properties(own)")
    assert found == [(FORMAT, {})]


def test_format_1_s_facts_can_be_replaced_and_its_thresholds_undone(cli, store, driver):
    restore(driver, saved(1))
    assert store.replace(facts(FACTS[1:]), Batch("a replacement", REPLACE)) == (0, 1)
    assert stored_facts(store) == {*FACTS[1:], ACCEPTED}
    assert cli.json("accept", "--min-confidence", 0.5, "--undo")["edges"] == [list(ACCEPTED)]


def test_a_refusal_does_not_upgrade_format_1(cli, driver):
    restore(driver, saved(1))
    before, edge = dump(driver), ("lon", "capital", "ada")
    for command in (["accept", *edge], ["remove", *edge], ["reject", *edge, "--undo"], ["undo"]):
        fails(cli(*command))
    fails(cli("reject", *FACTS[0]), "is a fact")
    assert dump(driver) == before


def test_an_edge_that_format_1_stored_twice_is_listed_once_and_then_merged(store, driver):
    restore(driver, saved(1))
    rows(
        driver,
        """MATCH (h)-[c:KG_CANDIDATE]->(t), (run:KgRun)
           CREATE (h)-[twin:KG_CANDIDATE]->(t), (other:KgRun)
           SET twin = properties(c), twin.run = 'two', twin.source = 'predict', twin.score = 1.0,
               other = properties(run), other.id = 'two', other.source = 'predict'""",
    )
    best = (BROWSER_FILES / "best_candidates.cypher").read_text()
    assert [c.score for c in store.candidates()] == [1.0]
    assert store.counts().candidates == len(rows(driver, best)) == 1
    store.write_rules([])
    assert rows(driver, "MATCH ()-[c:KG_CANDIDATE]->() RETURN c.run") == [("two",)]
    assert store.candidates(run="one") == [OPEN]


def test_what_is_stored_changes_only_with_the_format(store, driver):
    def shapes(dumped):
        things = [*dumped["nodes"], *dumped["relationships"]]
        return {(kind, key, type(own[key])) for kind, own, *_ in things for key in own}

    write_one_of_everything(store)
    assert shapes(dump(driver)) == shapes(saved(FORMAT))


def test_a_newer_format_is_refused_and_left_alone(cli, driver, tmp_path):
    restore(driver, saved(FORMAT))
    rows(driver, "MATCH (marker:KgStore) SET marker.format = marker.format + 1")
    before = dump(driver)
    (file := tmp_path / "facts.tsv").write_text("a\tr\tb\n")
    for command in (["stats"], ["ingest", file], ["clear"]):
        fails(cli(*command), f"format {FORMAT + 1}", "Upgrade")
    assert dump(driver) == before
