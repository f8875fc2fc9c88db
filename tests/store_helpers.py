"""Small builders that the store's tests share."""

import json

import pandas as pd
from click.testing import CliRunner

from kgstore.cli.main import main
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
