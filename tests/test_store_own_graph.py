"""A database that the user built with plain Cypher."""

import pytest
from store_helpers import (
    candidate,
    empty,
    fails,
    rows,
    run,
    snapshot,
    stored_candidates,
    stored_facts,
)

from kgstore.engine.rules import mine_rules
from kgstore.records import Step

GRAPH = """
CREATE (ada:Person:Author {id: 1, name: 'Ada', mail: 'ada@x'}),
       (bob:Person {id: 2, name: 'Bob', mail: 'bob@x'}),
       (cy:Person {id: 3, name: 'Bob', mail: 'cy@x'}),
       (keyless:Person {name: 'Nobody'}), (unlabelled {id: 9}),
       (rome:City {code: 1, title: 'Rome'}), (oslo:City {code: 'OSL', title: 'Oslo'}),
       (own:Entity {ref: 'e', kind: 'thing'}),
       (ada)-[:KNOWS {since: 1}]->(bob), (ada)-[:KNOWS {since: 2}]->(bob), (bob)-[:KNOWS]->(cy),
       (ada)-[:KNOWS]->(keyless), (keyless)-[:LIVES_IN]->(oslo), (unlabelled)-[:KNOWS]->(ada),
       (ada)-[:LIVES_IN]->(rome), (bob)-[:LIVES_IN]->(rome), (cy)-[:KG_OWNS]->(own)
"""
FACTS = {
    ("Person:1", "KNOWS", "Person:2"),
    ("Person:2", "KNOWS", "Person:3"),
    ("Person:1", "LIVES_IN", "City:1"),
    ("Person:2", "LIVES_IN", "City:1"),
    ("Person:3", "KG_OWNS", "Entity:e"),
}
MISSING = ("Person:3", "LIVES_IN", "City:1")


@pytest.fixture(autouse=True)
def own_graph(workspace, driver):
    empty(driver, keeping=None)
    driver.execute_query("CREATE CONSTRAINT FOR (c:City) REQUIRE c.code IS UNIQUE")
    driver.execute_query(GRAPH)


def test_keys_and_names_are_found_with_no_options(cli, store):
    graph = store.read_graph()
    assert not store.owned
    assert set(graph.decode(graph.triples)) == FACTS
    assert graph.name(graph.entity("OSL")) == "Oslo"
    assert (graph.labels["Person:1"], graph.names["Person:1"]) == ("Person", "Ada")
    stats = cli.json("stats")
    assert stats["keys"] == {"City": ["code"], "Person": ["id"], "Entity": ["ref"]}
    assert stats["nodes_left_out"] == 2
    assert "Left out 2 nodes" in cli("stats").stderr
    fails(cli("paths", "1", "2"), "'City:1', 'Person:1'")


def test_cypher_sees_the_same_graph_as_the_memory_engine(cli, store):
    thresholds = {"min_support": 1, "min_jaccard": 0}
    assert store.mine_rules(**thresholds) == mine_rules(store.read_graph(), **thresholds) != []
    pairs = [("Person:1", "City:1")]
    assert store.content([Step("KNOWS"), Step("LIVES_IN")]) == (1, pairs)
    assert [row["probability"] for row in cli.json("paths", "Ada", "Rome")] == [1, 1]
    assert cli.json("paths", "Ada", "Oslo") == []
    assert cli.json("content", "KG_OWNS")["size"] == 1


def test_labels_and_types_can_be_chosen(cli):
    def sizes(*options):
        stats = cli.json("stats", *options)
        return stats["entities"], stats["facts"]

    assert sizes("--label", "Person") == (3, 2)
    assert sizes("--label", "Author", "--label", "City") == (3, 1)
    assert sizes("--type", "LIVES_IN") == (3, 2)
    assert len(cli.json("paths", "Ada", "Person:2")) == 2
    assert len(cli.json("paths", "Ada", "Person:2", "--label", "Person")) == 1
    assert len(cli.json("paths", "Ada", "Person:2", "--type", "KNOWS")) == 1
    fails(cli("stats", "--label", "Persn"), "no label", "'Person'")
    fails(cli("stats", "--type", "KNOW"), "no relationship type", "'KNOWS'")


def test_a_key_is_remembered_and_a_wrong_one_is_not(cli):
    cli.json("stats", "--key", "Person.mail")
    fails(cli("stats", "--key", "Person.mall"), "'Person.mail'")
    fails(cli("stats", "--key", "Persn.mail"), "'Person'")
    fails(cli("stats", "--key", "Person"), "Label.property")
    assert cli.json("stats")["keys"]["Person"] == ["mail"]
    shared = cli.json("stats", "--key", "Person.name")  # two are called Bob
    assert (shared["entities"], shared["nodes_left_out"]) == (5, 3)


def test_a_constraint_on_several_properties_is_a_key(store, driver):
    driver.execute_query("CREATE CONSTRAINT FOR (s:Seat) REQUIRE (s.row, s.place) IS UNIQUE")
    driver.execute_query("UNWIND [1, 2] AS place CREATE (:Seat {row: 'A', place: place})")
    assert {"Seat:A/1", "Seat:A/2"} < set(store.read_graph().entities)


def test_nothing_is_written_without_write(cli, driver, tmp_path):
    (file := tmp_path / "more.tsv").write_text("Person:3\tKNOWS\tPerson:1\n")
    before = snapshot(driver)
    fails(cli("ingest", file), "--write")
    fails(cli("reject", *MISSING), "--write")
    assert cli.json("rules", "--min-support", 1)
    cli.json("clear")
    assert snapshot(driver) == before


def test_clear_leaves_the_database_as_it_was(cli, store, driver):
    before = snapshot(driver)
    cli.json("rules", "--min-support", 1, "--write")
    store.write_run(run(), [candidate(*MISSING), candidate("Person:1", "KNOWS", "Person:2")])
    assert [(c.head, c.tail_name) for c in store.candidates(tail="City:1")] == [
        ("Person:3", "Rome")
    ]
    assert store.rules() and stored_facts(store) == FACTS and not store.owned
    cli.json("accept", "3", "LIVES_IN", "Rome", "--write")
    assert rows(driver, "MATCH (:Person {id: 3})-[:LIVES_IN]->(c) RETURN c.title") == [("Rome",)]
    cli.json("accept", *MISSING, "--undo", "--write")
    cli.json("clear")
    assert snapshot(driver) == before


def test_a_rejection_holds_when_the_keys_change(cli, workspace):
    cli.json("reject", *MISSING, "--write")
    cli.json("stats", "--key", "Person.mail")
    workspace.store.write_run(run(), [candidate("Person:cy@x", "LIVES_IN", "City:1")])
    assert workspace.store.rejections() == [("Person:cy@x", "LIVES_IN", "City:1")]
    assert stored_candidates(workspace.store) == []


def test_ingest_joins_the_users_nodes(cli, store, driver, tmp_path):
    before = snapshot(driver)
    (file := tmp_path / "more.tsv").write_text("1\tKNOWS\t3\n")
    fails(cli("ingest", file, "--write"), "'City:1', 'Person:1'")
    assert snapshot(driver) == before
    file.write_text("Person:1\tKNOWS\t2\n3\tLIVES_IN\tOSL\n3\tKNOWS\tZoe\n")
    assert [cli.json("ingest", file, "--write")["added"] for _ in range(2)] == [2, 0]
    added = {("Person:3", "LIVES_IN", "City:OSL"), ("Person:3", "KNOWS", "KgEntity:Zoe")}
    assert stored_facts(store) == FACTS | added
    assert not store.owned


def test_a_graph_of_entity_nodes_is_still_the_users(store, driver):
    driver.execute_query("MATCH (n) DETACH DELETE n")
    assert store.owned
    driver.execute_query("CREATE (:Entity {id: 'a', name: 'A'})-[:r]->(:Entity {id: 'b'})")
    store.write_run(run(), [candidate("Entity:b", "r", "Entity:a")])
    assert not store.owned
    assert stored_facts(store) == {("Entity:a", "r", "Entity:b")}
