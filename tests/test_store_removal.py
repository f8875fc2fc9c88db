"""remove and --replace, and undoing them."""

import pytest
from store_helpers import candidate, facts, fails, rows, run, snapshot, stored_facts
from world import write

from kgstore.store import ingestion, undo

RIGHT = [("ada", "born_in", "london"), ("bob", "born_in", "york"), ("ada", "knows", "bob")]
WRONG = ("ada", "born_in", "lodnon")
OWN_GRAPH = """
CREATE (ada:Person {id: 1, mail: 'ada@x'}), (bob:Person {id: 2, mail: 'bob@x'}),
       (ada)-[:KNOWS {since: date('2020-01-02'),
                      met: datetime('2019-10-27T02:30+01:00[Europe/Oslo]'),
                      at: point({latitude: 1, longitude: 2}), weight: 1.0, tags: ['a'], `a.b`: 7,
                      heads: 'its own', span: duration('P1M2D')}]->(bob),
       (ada)-[:KNOWS]->(bob), (ada)-[:KNOWS]->(bob), (bob)-[:KNOWS {since: 1}]->(ada)
"""
KNOWS = ("Person:1", "KNOWS", "Person:2")


def relationships(driver):
    query = "MATCH (h)-[r]->(t) RETURN h.id, type(r), t.id, properties(r)"
    found = rows(driver, query)
    return sorted(repr((*edge, sorted(properties.items()))) for *edge, properties in found)


def test_replace_leaves_what_the_corrected_file_says_and_undo_what_was_there(
    cli, store, driver, tmp_path, monkeypatch
):
    monkeypatch.setattr(ingestion, "BATCH", 1)
    monkeypatch.setattr(undo, "STEP", 1)
    store.ingest(facts([WRONG, *RIGHT[1:], ("bob", "owns", "york")], names={"lodnon": "Lodnon"}))
    store.write_run(
        run(), [candidate("bob", "born_in", "lodnon"), candidate("bob", "knows", "ada")]
    )
    before, graph = relationships(driver), store.read_graph()
    done = cli.json("ingest", file := write(tmp_path / "facts.tsv", RIGHT), "--replace")
    assert (done["added"], done["removed"], stored_facts(store)) == (1, 2, set(RIGHT))
    assert store.read_graph().entities == ["ada", "bob", "london", "york"]
    assert cli.json("stats")["candidates"] == 1
    assert cli.json("ingest", file, "--replace")["batch"] is None
    assert cli.json("undo", done["batch"])["count"] == 3
    assert relationships(driver) == before and store.read_graph().same_as(graph)
    assert rows(driver, "MATCH (n:KgBatch|KgRemoval|KgRemovedEntity) RETURN n") == []
    assert "Removed 2 facts" in cli("ingest", file, "--replace").stdout


def test_replace_keeps_accepted_facts_the_user_s_own_and_other_types(cli, store, driver, tmp_path):
    accepted, own = ("bob", "knows", "ada"), ("bob", "born_in", "london")
    store.ingest(facts(RIGHT))
    store.write_run(run(), [candidate(*accepted)])
    cli.json("accept", *accepted)
    rows(driver, "MATCH (h {id: 'bob'}), (t {id: 'london'}) CREATE (h)-[:born_in]->(t)")
    file = write(tmp_path / "facts.tsv", RIGHT[:1])
    cli.json("ingest", file, "--replace", "--type", "born_in")
    assert stored_facts(store) == {RIGHT[0], RIGHT[2], accepted, own}
    cli.json("ingest", file, "--replace")
    assert stored_facts(store) == {RIGHT[0], accepted, own}


def test_an_entity_that_is_loaded_again_has_its_properties(cli, store, driver, tmp_path):
    store.ingest(facts([WRONG, RIGHT[0]]))
    rows(driver, "MATCH (n {id: 'lodnon'}) SET n.people = 9")
    cli.json("ingest", write(tmp_path / "facts.tsv", RIGHT[:1]), "--replace")
    store.ingest(facts([("ada", "likes", "lodnon")], names={"lodnon": "Lodnon"}))
    cli.json("undo")
    assert rows(driver, "MATCH (n {id: 'lodnon'}) RETURN n.name, n.people") == [("Lodnon", 9)]


def test_replacements_are_undone_in_turn(cli, store, tmp_path):
    store.ingest(facts([WRONG]))
    first, second = (
        cli.json("ingest", write(tmp_path / "facts.tsv", version), "--replace")["batch"]
        for version in (RIGHT[:2], RIGHT[1:])
    )
    fails(cli("undo", first), f"undo {second}` first")
    cli.json("undo", second)
    cli.json("undo", first)
    assert stored_facts(store) == {WRONG}


def test_in_a_user_s_own_database_replace_takes_only_what_it_ingested(cli, driver, tmp_path):
    rows(driver, OWN_GRAPH)
    own, file = relationships(driver), tmp_path / "facts.tsv"
    cli.json("ingest", write(file, [KNOWS, ("1", "KNOWS", "Zoe"), ("1", "LIKES", "2")]), "--write")
    before = relationships(driver)
    write(file, [("2", "KNOWS", "1")])
    fails(cli("ingest", file, "--replace"), "--write")
    assert cli.json("ingest", file, "--replace", "--write")["removed"] == 2
    assert relationships(driver) == own and cli.json("stats")["entities"] == 2
    cli.json("undo", "--write")
    assert relationships(driver) == before


def test_a_removed_fact_comes_back_with_every_property(cli, store, driver):
    rows(driver, OWN_GRAPH)
    untouched, before = snapshot(driver), relationships(driver)
    fails(cli("remove", *KNOWS), "--write")
    fails(cli("undo", "--write"), "nothing to undo")
    assert snapshot(driver) == untouched
    printed = cli("remove", 1, "KNOWS", 2, "--write").stdout.splitlines()
    assert (printed[0], stored_facts(store)) == ("Removed 1 edge", {KNOWS[::-1]})
    fails(cli("undo"), "--write")
    cli.json("clear")
    cli.json("stats", "--key", "Person.mail")
    assert cli.json(*printed[-1].partition("kgstore ")[2].split())["count"] == 1
    assert relationships(driver) == before
    cli.json("clear")
    assert snapshot(driver)[0] == untouched[0]


def test_a_removed_fact_whose_end_is_gone_is_kept_until_it_is_back(cli, driver):
    rows(driver, OWN_GRAPH)
    before = relationships(driver)
    cli.json("remove", *KNOWS, "--write")
    rows(driver, "MATCH (bob {id: 2}) SET bob.id = 3")
    assert cli.json("undo", "--write")["stranded"] == [list(KNOWS)]
    rows(driver, "MATCH (bob {id: 3}) SET bob.id = 2")
    cli.json("undo", "--write")
    assert relationships(driver) == before


def test_forgetting_the_history_deletes_the_copies(cli, driver):
    rows(driver, OWN_GRAPH)
    cli.json("remove", *KNOWS, "--write")
    cli.json("clear", "--history")
    assert rows(driver, "MATCH (n:!Person) RETURN n") == []


@pytest.mark.parametrize("name", ["facts.csv", "facts.parquet"])
def test_an_export_of_facts_can_say_which_to_remove(cli, store, tmp_path, name):
    store.ingest(facts([("=1+1", "r", "007")]))
    cli.json("export", "facts", tmp_path / name, "--with-names")
    store.ingest(facts(RIGHT))
    assert cli.json("remove", "--file", tmp_path / name)["count"] == 1
    assert cli.json("remove", "--file", tmp_path / name)["count"] == 0
    assert stored_facts(store) == set(RIGHT)


def test_mistakes_remove_nothing(cli, store, tmp_path):
    store.ingest(facts(RIGHT))
    marked = [("head", "relation", "tail", "wrong"), (*RIGHT[0], "x"), (*RIGHT[1], "")]
    fails(cli("remove", "--file", write(tmp_path / "a.tsv", marked)), "'wrong'")
    fails(cli("remove", "--file", write(tmp_path / "b.tsv", [RIGHT[0], WRONG])), "'lodnon'")
    fails(cli("remove", "bob", "knows", "ada"), "is not a fact")
    fails(cli("remove"), "exactly one")
    fails(cli("ingest", write(tmp_path / "empty.tsv", []), "--replace"))
    assert (stored_facts(store), store.batches()) == (set(RIGHT), [])
