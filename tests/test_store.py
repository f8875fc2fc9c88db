"""Ingesting, reading back and writing runs."""

import socket
import threading

import pytest
from store_helpers import (
    candidate,
    decide,
    empty,
    facts,
    fails,
    rows,
    run,
    stored_candidates,
    stored_facts,
)

from kgstore.errors import KgstoreError
from kgstore.records import Evidence, Rule, Step
from kgstore.store import Store, ingestion

ODD = [
    *("NA", "null", "007", "1e5", '"quoted', "back`tick", "back\\slash", "\\u0060", "\\\\u0041"),
    *("$x", "東京", "x_inverse", "KG_CANDIDATE", "KG_ESCAPED_x", "nul\0byte", "a:b", "%41"),
    *("(n:Entity)", "head.id", ":<name>", "é" * 2048),
]
CHAIN = [("a", "r", "b"), ("b", "r", "c"), ("c", "s", "d")]


def test_identifiers_come_back_as_they_went_in(store, driver):
    triples = [(text, text, ODD[i - 1]) for i, text in enumerate(ODD)]
    assert store.ingest(facts(triples)) == len(triples)
    graph = store.read_graph()
    assert set(graph.decode(graph.triples)) == set(triples)
    assert graph.entities == graph.relations == sorted(ODD)
    assert store.counts().candidates == 0
    assert ("back`tick",) in rows(driver, "MATCH ()-[f]->() RETURN type(f)")


def test_odd_relations_can_be_queried_and_accepted(store):
    awkward = ["back`tick", "\\u0060", "\\\\u0041", "KG_CANDIDATE", "nul\0byte", "(n:Entity)"]
    store.ingest(facts([("a", relation, "b") for relation in awkward]))
    assert store.content([Step(r, bool(i % 2)) for i, r in enumerate(awkward)]) == (1, [("a", "a")])
    store.write_run(run(), [candidate("b", relation, "a") for relation in awkward])
    decide(store, accept=[("b", relation, "a") for relation in awkward])
    assert stored_facts(store) == {(h, r, t) for r in awkward for h, t in ("ab", "ba")}


def test_ingest_adds_only_what_is_new(store, driver, monkeypatch):
    empty(driver, keeping=None)
    monkeypatch.setattr(ingestion, "BATCH", 2)
    assert store.ingest(facts(CHAIN)) == 3
    assert store.ingest(facts(CHAIN)) == 0
    assert store.ingest(facts([*CHAIN, ("d", "s", "d"), ("e", "t", "a")])) == 2
    assert rows(driver, "RETURN COUNT { ()-->() }, COUNT { (:Entity) }") == [(5, 5)]
    assert rows(driver, "SHOW CONSTRAINTS YIELD name") == [("kgstore_entity_id",)]
    assert store.owned


def test_names_and_kinds_are_kept_and_updated(store):
    store.ingest(
        facts(CHAIN, names={"a": "Ada"}, labels={"a": "Person"}, relation_names={"r": "R"})
    )
    store.ingest(facts(CHAIN[:1], names={"d": "Dee"}, relation_names={"s": "S"}))
    graph = store.read_graph()
    assert graph.names == {"a": "Ada", "d": "Dee"}
    assert graph.labels == {"a": "Person"}
    assert graph.relation_names == {"r": "R", "s": "S"}


def test_too_many_relations_in_all_are_refused(store, monkeypatch):
    monkeypatch.setattr(ingestion, "MAX_RELATIONS", 2)
    store.ingest(facts(CHAIN))
    with pytest.raises(KgstoreError, match="limit of 2 relations"):
        store.ingest(facts([("x", "t", "y")]))
    assert store.read_graph().entities == list("abcd")


def test_a_run_comes_back_whole(store, driver):
    store.ingest(facts(CHAIN, names={"a": "Ada"}))
    walk = Evidence("path", (Step("r", True), Step("r", True)), ("c", "b", "a"), 7, 0.25)
    written = candidate("c", "composed", "a", why=("because",), evidence=(walk,))
    store.write_run(run(), [written])
    [read] = store.candidates()
    assert (read.why, read.evidence, read.score) == (written.why, written.evidence, written.score)
    assert (read.head_name, read.relation_name, read.tail_name) == ("c", "composed", "Ada")
    assert store.runs() == [run()]
    assert rows(driver, "MATCH ()-[c:KG_CANDIDATE]->() RETURN c.cited") == [(list("brcarb"),)]
    assert stored_facts(store) == set(CHAIN)


def test_facts_rejections_and_repeats_are_never_written(store, driver):
    store.ingest(facts(CHAIN))
    decide(store, reject=[("a", "s", "c")])
    edges = [CHAIN[0], ("a", "s", "c"), ("a", "s", "b"), ("a", "s", "b"), ("a", "r", "gone")]
    kept = store.write_run(run(), [candidate(*edge) for edge in [*edges, ("b", "r", "a")]])
    assert len(kept) == 2
    query = "MATCH (h)-[c:KG_CANDIDATE]->() RETURN h.id, c.rank ORDER BY c.rank"
    assert rows(driver, query) == [("a", 1), ("b", 2)]


def test_a_run_replaces_only_its_source_and_relations(store):
    store.ingest(facts(CHAIN))
    store.write_run(run("1"), [candidate("a", "r", "c", 0.9), candidate("a", "s", "c", 0.8)])
    store.write_run(run("2", "predict"), [candidate("a", "r", "d", 0.7)])
    store.write_run(run("3", relations=("r",)), [candidate("b", "r", "d", 0.6)])
    assert stored_candidates(store) == [("a", "s", "c"), ("a", "r", "d"), ("b", "r", "d")]
    assert stored_candidates(store, relations=["r"], tail="d", limit=1) == [("a", "r", "d")]
    assert stored_candidates(store, head="a", min_confidence=0.75) == [("a", "s", "c")]
    assert stored_candidates(store, run="3") == [("b", "r", "d")]
    assert [stored.id for stored in store.runs()] == ["3", "2", "1"]


def test_an_edge_is_stored_once_and_outlives_all_but_the_last_run_that_proposed_it(store, driver):
    def stored():
        return rows(driver, "MATCH ()-[c:KG_CANDIDATE]->() RETURN c.run, c.confidence")

    store.ingest(facts(CHAIN))
    store.write_run(run("1"), [candidate("a", "r", "c", 0.9)])
    store.write_run(run("2", "predict"), [candidate("a", "r", "c", 0.7)])
    assert stored() == [("2", 0.7)]
    assert [edge.confidence for edge in store.candidates(run="1")] == [0.9]
    store.write_run(run("3", "predict"), [])
    assert stored() == [("1", 0.9)]
    store.write_run(run("4", "predict"), [candidate("a", "r", "c", 0.6)])
    store.clear(run="1")
    assert stored() == [("4", 0.6)]
    store.clear(run="4")
    assert stored() == []


def test_ingesting_a_candidate_makes_it_a_fact_only(store):
    store.ingest(facts(CHAIN))
    store.write_run(run(), [candidate("a", "r", "c"), candidate("a", "new", "d")])
    store.ingest(facts([("a", "r", "c")]))
    assert stored_candidates(store) == [("a", "new", "d")]


def test_rules_are_replaced(store):
    rules = [Rule((Step("r"), Step("s", True)), head, 3, 0.5, 0.75) for head in "sr"]
    store.write_rules(rules[:1])
    store.write_rules(rules)
    assert store.rules() == rules


def test_ingest_and_stats_commands(cli, tmp_path):
    file = tmp_path / "facts.tsv"
    file.write_text("a\tlikes\tb\nb\tlikes\ta\na\tlikes\tb\na\tin\tx\nb\tin\tx\n")
    assert cli.json("stats")["facts"] == 0
    first = cli.json("ingest", file)
    assert (first["read"], first["added"], first["duplicates"]) == (5, 4, 1)
    assert "added 0" in cli("ingest", file).stdout
    stats = cli.json("stats")
    assert [stats[key] for key in ("entities", "relations", "facts", "candidates")] == [3, 2, 4, 0]
    shapes = {r["relation"]: (r["cardinality"], r["symmetry"]) for r in stats["per_relation"]}
    assert shapes == {"likes": ("1-to-1", 1), "in": ("N-to-1", 0)}
    assert "N-to-1" in cli("stats").stdout
    assert cli.json("stats", "--type", "likes")["entities"] == 2


def test_a_broken_file_stores_nothing(cli, driver, tmp_path):
    (tmp_path / "good.tsv").write_text("a\tr\tb\n")
    (tmp_path / "bad.tsv").write_text("a\tr\tb\nb\tr\tc\nc\tr\n")
    fails(cli("ingest", tmp_path / "good.tsv", tmp_path / "bad.tsv"), "bad.tsv", "3")
    assert rows(driver, "MATCH (n) RETURN n") == []


def test_connection_mistakes_name_their_cause(cli, neo4j, monkeypatch):
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        mistakes = [
            ("NEO4J_URI", f"bolt://127.0.0.1:{bound.getsockname()[1]}", "No Neo4j server answers"),
            ("NEO4J_URI", neo4j.uri.replace("bolt", "http"), "not a Neo4j address"),
            ("NEO4J_URI", neo4j.uri.replace("bolt", "bolt+s"), "not with encryption"),
            ("NEO4J_URI", neo4j.uri.replace("bolt", "neo4j+ssc"), "not with encryption"),
            ("NEO4J_PASSWORD", "not-the-password", "refused the password"),
            ("NEO4J_DATABASE", "elsewhere", "no database 'elsewhere'"),
        ]
        for variable, value, message in mistakes:
            with monkeypatch.context() as patch:
                patch.setenv(variable, value)
                fails(cli("stats"), message)


def test_a_password_that_must_be_changed_is_named(cli, driver, monkeypatch):
    driver.execute_query("CREATE OR REPLACE USER fresh SET PASSWORD 'first-one' CHANGE REQUIRED")
    monkeypatch.setenv("NEO4J_USERNAME", "fresh")
    monkeypatch.setenv("NEO4J_PASSWORD", "first-one")
    fails(cli("stats"), "password of 'fresh'", "must be changed")


def test_a_server_that_speaks_only_bolt_4_4_is_called_too_old():
    def greet(listener):
        """Agree on Bolt 4.4, and answer HELLO with SUCCESS {server: "Neo4j/4.4.0"}."""
        with listener.accept()[0] as client:
            client.recv(20)
            client.sendall(bytes([0, 0, 4, 4]))
            client.recv(4096)
            success = b"\xb1\x70\xa1\x86server\x8bNeo4j/4.4.0"
            client.sendall(len(success).to_bytes(2) + success + b"\0\0")
            client.recv(4096)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, args=[listener], daemon=True).start()
        with pytest.raises(KgstoreError, match=r"Neo4j/4\.4\.0, which is too old"):
            Store.connect(f"bolt://127.0.0.1:{listener.getsockname()[1]}", "neo4j", "")


def test_a_password_in_the_address_is_not_repeated(neo4j):
    with pytest.raises(KgstoreError) as error:
        Store.connect(neo4j.uri.replace("://", "://neo4j:hunter2@"), "neo4j", "")
    assert "hunter2" not in str(error.value)
