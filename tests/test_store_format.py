"""Databases that earlier versions wrote still open.

fixtures/store-N.json is a dump of what `write_one_of_everything` stored in format N. To change
what is stored, raise `FORMAT`, add its dump, and keep the older ones passing.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from store_helpers import candidate, facts, fails, rows, run, stored_candidates, stored_facts

from kgstore.records import Evidence, Rule, Step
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


def write_one_of_everything(store):
    described = {"names": {"ada": "Ada"}, "labels": {"ada": "Person"}}
    store.ingest(facts(FACTS, relation_names={"born_in": "was born in"}, **described))
    store.write_rules([RULE])
    store.write_run(RUN, [OPEN, candidate(*ACCEPTED, 0.7), candidate(*REJECTED, 0.1)])
    store.review("accept", [ACCEPTED])
    store.review("reject", [REJECTED])


def dump(driver):
    nodes = "MATCH (n) RETURN labels(n)[0], properties(n)"
    edges = "MATCH (h)-[e]->(t) RETURN type(e), properties(e), h.id, t.id"
    return {"nodes": rows(driver, nodes), "relationships": rows(driver, edges)}


def restore(driver, version):
    rows(driver, "CREATE CONSTRAINT kgstore_entity_id FOR (n:Entity) REQUIRE n.id IS UNIQUE")
    query = """CALL () { UNWIND $nodes AS node CREATE (n:$(node[0])) SET n = node[1] }
               UNWIND $relationships AS edge
               MATCH (h:Entity {id: edge[2]}), (t:Entity {id: edge[3]})
               CREATE (h)-[e:$(edge[0])]->(t) SET e = edge[1]"""
    rows(driver, query, **saved(version))


def saved(version):
    return json.loads((FIXTURES / f"store-{version}.json").read_bytes())


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_database_can_be_read_and_changed(store, driver, version):
    restore(driver, version)
    graph = store.read_graph()
    assert store.owned and stored_facts(store) == {*FACTS, ACCEPTED}
    assert (graph.names, graph.labels) == ({"ada": "Ada"}, {"ada": "Person"})
    assert graph.relation_names == {"born_in": "was born in"}
    assert (store.candidates(), store.runs(), store.rules()) == ([OPEN], [RUN], [RULE])
    assert store.rejections() == [REJECTED]

    store.review("accept", [ACCEPTED], undo=True)
    store.review("reject", [REJECTED], undo=True)
    assert stored_candidates(store) == [("ada", "from", "eng"), ACCEPTED, REJECTED]
    assert store.ingest(facts([*FACTS, ("bob", "born_in", "lon")])) == 1


def test_what_is_stored_changes_only_with_the_format(store, driver):
    def shapes(dumped):
        things = [*dumped["nodes"], *dumped["relationships"]]
        return {(kind, key, type(own[key])) for kind, own, *_ in things for key in own}

    write_one_of_everything(store)
    assert shapes(dump(driver)) == shapes(saved(FORMAT))


def test_a_newer_format_is_refused_and_left_alone(cli, driver, tmp_path):
    restore(driver, FORMAT)
    rows(driver, "MATCH (marker:KgStore) SET marker.format = marker.format + 1")
    before = dump(driver)
    (file := tmp_path / "facts.tsv").write_text("a\tr\tb\n")
    for command in (["stats"], ["ingest", file], ["clear"]):
        fails(cli(*command), f"format {FORMAT + 1}", "Upgrade")
    assert dump(driver) == before
