"""`query` reads the graph and nothing else."""

import pytest
from store_helpers import facts, fails, stored_facts

from kgstore.errors import KgstoreError
from kgstore.store.readonly import require_harmless


@pytest.mark.parametrize(
    "query",
    [
        "LOAD CSV FROM $file AS row RETURN row",
        "load\n/* why not */ csv WITH HEADERS FROM $url AS row RETURN row",
        "LOAD // a comment\rCSV FROM $file AS row RETURN row",
        "LOAD\u00a0CSV FROM $file AS row RETURN row",
        r"LOAD\u00a0CSV FROM $file AS row RETURN row",
        r"\u004cOAD CSV FROM $file AS row RETURN row",
        r"WITH '\\' AS `'` LOAD CSV FROM $file AS row RETURN '//'",
        "RETURN COLLECT { LOAD CSV FROM $file AS row RETURN row }",
        "CALL apoc.load.json($url)",
        "CALL `apoc` . /**/ `load`.json",
        "CALL `apoc.load.json`($url)",
        "RETURN apoc.cypher.runFirstColumnSingle($text, {})",
        "RETURN apoc.date.parse($text)",
        "RETURN apoc.coll.sort([1])",
        "CALL coll.anything()",
        "CALL dbms.listConfig()",
        "TERMINATE TRANSACTIONS $id",
        "ALTER CURRENT USER SET PASSWORD FROM $old TO $new",
        " // nothing",
    ],
)
def test_whatever_reaches_past_the_graph_is_refused_unsent(query):
    with pytest.raises(KgstoreError, match="query"):
        require_harmless(query)


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (n {name: 'LOAD CSV, or apoc.load.json(it)'}) RETURN n.name // LOAD CSV",
        "MATCH (call:Call) WHERE call.duration IN (1) RETURN call ORDER BY call.start",
        "MATCH (n) WHERE n.a AND (n.b) RETURN n.`load csv`, duration.between(date(), date())",
        "CALL db.labels() YIELD label CALL (label) { RETURN 1 AS one } RETURN one",
        "RETURN coll.sort([2, 1]), string.join(['a'], ',')",
        r"RETURN 'caf\u00e9'",
    ],
)
def test_ordinary_reads_are_let_through(query):
    assert require_harmless(query) is None


def test_query_cannot_write(cli, store):
    store.ingest(facts([("a", "r", "b")]))
    for query in (
        "MATCH (n) DETACH DELETE n",
        "CREATE INDEX FOR (n:X) ON (n.y)",
        "MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS",
        "CREATE USER eve SET PASSWORD 'long-enough'",
    ):
        fails(cli("query", query))
    fails(cli("query", "MATCH (n) SET n.id = 1"), "read-only")
    fails(cli("query", "MATCH (n RETURN n"), "Invalid input")
    assert stored_facts(store) == {("a", "r", "b")}


def test_every_kind_of_value_is_printed(cli, store):
    store.ingest(facts([("a", "r", "b")]))
    query = """MATCH p = (h)-[f]->() RETURN h, f, p, date('2020-01-02') AS day,
               duration('P1D') AS span, point({x: 1, y: 2}) AS place,
               0.0 / 0 AS nan, '[red]' AS text"""
    [row] = cli.json("query", query)
    assert row["h"] == {"labels": ["Entity"], "properties": {"id": "a", "name": "a"}}
    assert (
        row["p"]["relationships"]
        == [row["f"]]
        == [{"type": "r", "properties": {"kg_ingested": True}}]
    )
    assert list(row.values())[3:] == ["2020-01-02", "P1D", [1, 2], "nan", "[red]"]
    assert "[red]" in cli("query", query).stdout
