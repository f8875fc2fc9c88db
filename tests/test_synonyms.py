"""The synonyms command, and reliable paths against Cypher's, on a real server."""

import numpy as np
import pytest
from store_helpers import facts, fails

from kgstore.engine.paths import paths_between, steps_of
from kgstore.engine.reliability import ReliablePaths

TRIPLES = [(f"city{i}", "in", f"country{i % 4}") for i in range(8)]
TRIPLES += [(f"person{i}", "lives_in", f"city{i % 8}") for i in range(48)]
TRIPLES += [(f"person{i}", "citizen_of", f"country{i % 4}") for i in range(1, 48)]


def steps(*names):
    return [{"relation": name.lstrip("^"), "inverse": name[0] == "^"} for name in names]


def test_reliable_paths_are_those_of_cypher_less_the_fact_itself(store):
    rows = np.random.default_rng(0).integers([10, 3, 10], size=(70, 3))
    store.ingest(facts({(f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows if h != t}))
    graph, threshold = store.read_graph(), 0.15
    index, compared = ReliablePaths(graph, threshold), 0
    for head, relation, tail in graph.triples[::6].tolist():
        found = store.paths(graph.entities[head], graph.entities[tail], length=2)
        cypher = {tuple(map(graph.step_number, row.path)): row.probability for row in found}
        assert paths_between(graph, head, tail) == pytest.approx(cypher)

        del cypher[2 * relation,]
        reliable = index._reliable(np.array([[head, 2 * relation, tail]]), 0)
        forward = reliable.where(reliable.edges[:, 0] == head)
        compiled = dict(zip(map(steps_of, forward.paths), forward.probability, strict=True))
        assert compiled == pytest.approx({p: x for p, x in cypher.items() if x > threshold})
        compared += len(compiled)
    assert compared > 20


def test_synonyms_of_a_relation_and_of_a_pair(cli, store):
    store.ingest(facts(TRIPLES))
    cli.json("train", "--model", "rpe", "--dimension", 16, "--epochs", 5)

    [best] = cli.json("synonyms", "citizen_of", "--top", 1)
    assert best["path"] == steps("lives_in", "in")
    assert (best["support"], best["probability"]) == (47, 1)
    assert best["reliability"] == pytest.approx(47 / (48 + 1))
    assert best["distance"] > 0
    assert cli.json("synonyms", "^citizen_of")[0]["path"] == steps("^in", "^lives_in")

    for person, fact in (("person4", True), ("person0", False)):
        [found] = cli.json("synonyms", person, "country0")
        assert [found["relation"], *found["path"]] == steps("citizen_of", "lives_in", "in")
        assert found["fact"] == fact
    assert "citizen_of (not a fact)" in cli("synonyms", "person0", "country0").stdout
    assert "no reliable path" in cli("synonyms", "person0", "country1").stdout
    assert cli.json("synonyms", "person0", "person0") == []
    fails(cli("synonyms", "citizen"), "no relation", "'citizen_of'")

    cli.json("train", "--model", "transe", "--dimension", 4, "--epochs", 1)
    fails(cli("synonyms", "in", "--use", "transe"), "learned no paths", "--model rpe")
