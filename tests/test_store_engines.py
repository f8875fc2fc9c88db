"""Cypher, the compiled engine and plain Python agree on content sets, paths and rules."""

import re
from collections import defaultdict
from itertools import product
from random import Random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from store_helpers import candidate, facts, fails, rows, run

from kgstore.cypher import statement
from kgstore.engine import rules as memory
from kgstore.records import Rule, Step
from kgstore.store import walks as store_walks

ENTITIES, RELATIONS = "abcdefg", "pqr"
entity, relation = st.sampled_from(ENTITIES), st.sampled_from(RELATIONS)
# Neo4j stores the edges of a node with 50 or more in another way.
HUB = {(f"n{i}", "p", "a") for i in range(55)} | {(f"n{i}", "q", "b") for i in range(0, 55, 2)}
graphs = st.builds(
    lambda edges, hub: edges | hub,
    st.sets(st.tuples(entity, relation, entity), min_size=1, max_size=30),
    st.sampled_from([set(), HUB]),
)


def walk(triples, start, path):
    """Where a walk along the path ends, and how probably."""
    reached = {start: 1.0}
    for step in path:
        edges = [(t, h) if step.inverse else (h, t) for h, r, t in triples if r == step.relation]
        spread = defaultdict(float)
        for here, probability in reached.items():
            targets = [target for source, target in edges if source == here]
            for target in targets:
                spread[target] += probability / len(targets)
        reached = spread
    return reached


def content(triples, path):
    entities = {end for h, _, t in triples for end in (h, t)}
    return {(head, tail) for head in entities for tail in walk(triples, head, path)}


def naive_rules(triples, steps, min_support, min_jaccard):
    heads = {step.relation: content(triples, [step]) for step in steps if not step.inverse}
    for body in product(steps, repeat=2):
        joined = content(triples, body)
        for head, pairs in heads.items():
            support, union = len(joined & pairs), len(joined | pairs)
            if support >= min_support and support / union >= min_jaccard:
                yield Rule(body, head, support, support / union, support / len(joined))


@settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    graphs, st.integers(1, 3), st.sampled_from([0, 0.2, 0.4, 0.5]), st.randoms(use_true_random=True)
)
@example({("a", "p", "a"), ("a", "q", "b"), ("b", "r", "a")} | HUB, 1, 0, Random(0))
def test_the_engines_agree(store, driver, triples, min_support, min_jaccard, random):
    driver.execute_query("MATCH (n) DETACH DELETE n")
    store.ingest(facts(triples))
    graph = store.read_graph()
    head, tail = (random.choice(graph.entities[:7]) for _ in range(2))
    store.write_run(run(), [candidate(head, "unseen", tail)])
    steps = [graph.step(number) for number in range(graph.step_count)]

    thresholds = {"min_support": min_support, "min_jaccard": min_jaccard}
    expected = set(naive_rules(triples, steps, **thresholds))
    found = store.mine_rules(**thresholds)
    assert set(found) == expected
    assert found == memory.mine_rules(graph, **thresholds)

    path = random.choices(steps, k=random.randint(1, 4))
    size, pairs = store.content(path, top=10_000)
    numbered = memory.content_set(graph, [graph.step_number(step) for step in path])
    assert size == len(pairs)
    assert pairs == sorted(content(triples, path))
    assert pairs == [(graph.entities[h], graph.entities[t]) for h, t in numbered]

    every_path = (path for length in (1, 2, 3) for path in product(steps, repeat=length))
    walks = {path: p for path in every_path if (p := walk(triples, head, path).get(tail))}
    for length in (1, 2, 3):
        found = {row.path: row.probability for row in store.paths(head, tail, length=length)}
        assert found == pytest.approx({p: walks[p] for p in walks if len(p) <= length})


ADA = [
    ("Ada", "born_in", "London"),
    ("England", "capital", "London"),
    ("Ada", "born_in", "Marylebone"),
]


def test_the_files_run_as_pasted_into_browser(store, driver):
    more = [(f"p{i}", r, t) for i in range(50) for r, t in [("from", "Peru"), ("in", "Lima")]]
    store.ingest(facts([*ADA, *more, ("Peru", "capital", "Lima")]))

    def pasted(name):
        text = statement(name)
        # Browser evaluates the text after :param as Cypher, too.
        [(parameters,)] = rows(driver, "RETURN " + re.search(r":param (.*)", text)[1])
        return rows(driver, text, **parameters)

    path = [{"relation": "born_in", "inverse": False}, {"relation": "capital", "inverse": True}]
    assert pasted("content") == [(1, [["Ada", "England"]])]
    assert pasted("paths") == [(path, 0.5)]
    mined = sorted(row[1:] for row in pasted("rules"))
    assert mined == [("from", 50, 1, 1), ("in", 50, 1, 1)]


def test_a_hub_is_crossed_once_and_a_step_that_is_too_large_is_refused(cli, store, monkeypatch):
    members = [(f"p{i}", "in", "all") for i in range(300)]
    store.ingest(
        facts(
            [
                *members,
                *((h, r, t) for h, _, _ in members for r, t in [("at", "all"), ("at", h + "'s")]),
            ]
        )
    )
    monkeypatch.setattr(store_walks, "MAX_CROSSED", 3000)
    found = cli.json("content", "in", "^in", "at", "--top", 4)
    assert found["size"] == 300 * 301 and len(found["pairs"]) == 4
    fails(cli("content", "at", "^at"), "more than 3,000 edges")
    fails(cli("content", "at", "^at", "in"), "more than 3,000 edges")


def test_the_commands(cli, store):
    fails(cli("rules"), "no facts", "ingest")
    store.ingest(facts([*ADA, ("Ada", "from", "England")], names={"England": "Albion"}))
    assert cli.json("content", "born_in", "^capital")["size"] == 1
    assert "Albion" in cli("content", "from").stdout
    assert cli.json("paths", "Ada", "Albion") == [
        {"path": [{"relation": "from", "inverse": False}], "probability": 1},
        {
            "path": [
                {"relation": "born_in", "inverse": False},
                {"relation": "capital", "inverse": True},
            ],
            "probability": 0.5,
        },
    ]
    assert "born_in ^born_in from" in cli("paths", "Ada", "England", "--length", 3).stdout
    mined = cli.json("rules", "--min-support", 1, "--engine", "cypher")
    assert mined == cli.json("rules", "--min-support", 1)
    assert Rule((Step("born_in"), Step("capital", True)), "from", 1, 1, 1) in store.rules()
    assert "born_in ∧ ^capital" in cli("rules", "--min-support", 1).stdout
    fails(cli("paths", "Ada", "Londn"), "no entity", "'London'")
    fails(cli("content", "^born"), "no relation", "'born_in'")
