"""Small builders that the store's tests share."""

import json

import pandas as pd
from click.testing import CliRunner

from kgstore.cli.main import main
from kgstore.cypher import statement
from kgstore.facts import COLUMNS, Facts
from kgstore.records import Candidate, Run
from kgstore.store.batches import Batch


class Cli:
    """Runs commands in this process."""

    def __call__(self, *arguments, input=None):
        words = [str(argument) for argument in arguments]
        return CliRunner().invoke(main, words, input=input, catch_exceptions=False)

    def json(self, *arguments):
        result = self("--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)


def facts(triples, **extras):
    return Facts(pd.DataFrame(list(dict.fromkeys(triples)), columns=COLUMNS), **extras)


def run(id_="one", source="complete", relations=None):
    return Run(id_, source, relations, "2026-01-01T00:00:00Z", "abc", "0.1.0", 0, {"top": 5}, {})


def candidate(head, relation, tail, confidence=0.5, **extras):
    return Candidate(head, relation, tail, 10 * confidence, confidence, **extras)


def decide(store, **decisions):
    store.review(Batch("a test"), **decisions)


def stored_facts(store):
    graph = store.read_graph()
    return set(graph.decode(graph.triples))


def stored_candidates(store, **filters):
    return [(c.head, c.relation, c.tail) for c in store.candidates(**filters)]


def rows(driver, query, **parameters):
    return [tuple(record) for record in driver.execute_query(query, parameters).records]


def fails(result, *words):
    """A command failed with one line of error that holds these words."""
    error = result.stderr.splitlines()[-1]
    assert result.exit_code in (1, 2) and error.startswith("Error: "), result.output
    assert all(word in error for word in words), error


def snapshot(driver):
    """Everything in the database, to the last property."""
    queries = [
        "MATCH (n) RETURN elementId(n) AS id, labels(n), properties(n) ORDER BY id",
        "MATCH ()-[r]->() RETURN elementId(r) AS id, type(r), properties(r) ORDER BY id",
        "SHOW INDEXES YIELD name, labelsOrTypes, properties",
        "SHOW CONSTRAINTS YIELD name, labelsOrTypes, properties",
    ]
    return [rows(driver, query) for query in queries]


def empty(driver, *, keeping="kgstore_entity_id"):
    """A change of schema makes Neo4j plan every query again, so kgstore's own constraint stays."""
    rows(driver, "MATCH (n) DETACH DELETE n")
    for kind, listing in (
        ("CONSTRAINT", "SHOW CONSTRAINTS YIELD name"),
        ("INDEX", "SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name"),
    ):
        for (name,) in rows(driver, listing):
            if name != keeping:
                rows(driver, f"DROP {kind} $name", name=name)


def dump(driver):
    """An ingested graph and kgstore's records."""
    nodes = "MATCH (n) RETURN labels(n)[0], properties(n)"
    edges = "MATCH (h)-[e]->(t) RETURN type(e), properties(e), h.id, t.id"
    return {"nodes": rows(driver, nodes), "relationships": rows(driver, edges)}


def restore(driver, dumped):
    rows(driver, statement("ingest/constrain"))
    query = """CALL () { UNWIND $nodes AS node CREATE (n:$(node[0])) SET n = node[1] }
               UNWIND $relationships AS edge
               MATCH (h:Entity {id: edge[2]}), (t:Entity {id: edge[3]})
               CREATE (h)-[e:$(edge[0])]->(t) SET e = edge[1]"""
    rows(driver, query, **dumped)
