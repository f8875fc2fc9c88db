"""Relations with no direction, against a real Neo4j."""

from itertools import combinations

import numpy as np
import pytest
from store_helpers import candidate, fails, rows, run, stored_candidates, stored_facts
from world import QUICK, triples, write

from kgstore.graph import Graph
from kgstore.symmetry import seeming_undirected

PAIRS = [pair for club in range(12) for pair in combinations([f"u{club}_{i}" for i in range(8)], 2)]
RANDOM = np.random.default_rng(0)
FRIENDS = [
    (a, "friend", b)[:: RANDOM.choice([1, -1])] for a, b in RANDOM.permutation(PAIRS).tolist()
]
SHOWN, HIDDEN = FRIENDS[40:], FRIENDS[:40]


def pairs(edges):
    return [frozenset(edge[::2]) for edge in edges]


def test_what_looks_undirected():
    sorted_ = [(a, "sorted", b) for a, b in PAIRS]
    both = [(a, "both", b)[::way] for a, b in PAIRS for way in (1, -1)]
    ranks = dict(
        zip(sorted({end for pair in PAIRS for end in pair}), RANDOM.random(96), strict=True)
    )
    older = [(a, "older", b)[:: 1 if ranks[a] < ranks[b] else -1] for a, b in PAIRS]
    members = [(a, "in", a.partition("_")[0]) for a, _ in PAIRS]
    graph = Graph.from_facts([*SHOWN, *sorted_, *both, *older, *members])
    assert set(seeming_undirected(graph)) == {"friend", "sorted", "both"}


def test_each_pair_is_proposed_once_and_no_fact_comes_back_reversed(cli, store, tmp_path):
    file = write(tmp_path / "friends.tsv", SHOWN)
    assert "add --undirected friend" in cli("ingest", file).stdout
    done = cli.json("complete", "--undirected", "friend", *QUICK)
    listed = pairs(triples(done["edges"]))
    assert (done["undirected"], done["looks_undirected"]) == (["friend"], [])
    assert len(listed) == len(set(listed)) and set(listed).isdisjoint(pairs(SHOWN))
    assert len(set(listed[:40]) & set(pairs(HIDDEN))) >= 36
    assert done["missing_share"] == pytest.approx(40 / len(FRIENDS), rel=0.5)
    assert stored_facts(store) == set(SHOWN) and done["facts"] == len(SHOWN)

    head, _, tail = best = triples(done["edges"])[0]
    for end, other in ((head, tail), (tail, head)):
        answers = triples(cli.json("predict", "--head", end, "--relation", "friend", "--write"))
        assert (end, "friend", other) in answers and set(pairs(answers)).isdisjoint(pairs(SHOWN))
    stored = pairs(stored_candidates(store))
    assert len(stored) == len(set(stored))
    cli.json("reject", *best)
    assert frozenset(best[::2]) not in pairs(triples(cli.json("predict", "--head", tail)))
    assert cli.json("explain", *SHOWN[0][::-1])["known"]
    test = write(tmp_path / "test.tsv", [*HIDDEN, SHOWN[0][::-1]])
    result = cli.json("evaluate", "--test", test)
    assert result["trained_on"] == 1 and result["mrr"] > 0.9


@pytest.fixture
def proposed(cli, store, tmp_path):
    """With `near` undirected, after a run that did not know it."""
    file = write(tmp_path / "a.tsv", [("a", "near", "b"), ("b", "near", "c"), ("c", "owns", "d")])
    cli.json("ingest", file)
    edges = [("a", "near", "c", 0.9), ("c", "near", "a"), ("b", "near", "a"), ("d", "owns", "c")]
    store.write_run(run(), [candidate(*edge) for edge in edges])
    cli.json("ingest", file, "--undirected", "near")
    return file


def test_it_is_remembered_until_taken_back(cli, store, proposed, save):
    assert stored_candidates(store) == [("a", "near", "c"), ("d", "owns", "c")]
    names = save("near\tis close to\n", "names.tsv")
    assert cli.json("ingest", proposed, "--relation-names", names)["undirected"] == ["near"]
    assert [own["undirected"] for own in cli.json("stats")["per_relation"]] == [True, False]
    assert cli.json("ingest", proposed, "--directed", "is close to")["undirected"] == []
    fails(cli("ingest", proposed, "--undirected", "naer"), "no relation 'naer'", "'near'")


def test_a_pair_may_be_named_either_way_round(cli, store, proposed):
    assert cli.json("accept", "c", "near", "a")["edges"] == [["a", "near", "c"]]
    assert cli.json("accept", "c", "near", "a", "--undo")["count"] == 1
    fails(cli("reject", "b", "near", "a"), "is a fact")
    assert cli.json("remove", "b", "near", "a")["edges"] == [["a", "near", "b"]]
    cli.json("undo")
    assert ("a", "near", "b") in stored_facts(store)


def test_a_candidate_whose_reverse_the_user_creates_is_listed_nowhere(cli, store, driver, proposed):
    rows(driver, "MATCH (c {id: 'c'}), (a {id: 'a'}) CREATE (c)-[:near]->(a)")
    assert stored_candidates(store) == list(store.confidences()) == [("d", "owns", "c")]
    assert cli.json("stats")["candidates"] == 1


def test_in_a_graph_of_ones_own_only_the_model_remembers_without_write(cli, driver):
    query = """UNWIND $rows AS r MERGE (a:P {name: r[0]}) MERGE (b:P {name: r[2]})
               CREATE (a)-[:KNOWS]->(b)"""
    rows(driver, query, rows=SHOWN)
    cli.json("complete", "--undirected", "KNOWS", "--model", "complex", *QUICK)
    assert rows(driver, "MATCH (n:!P) RETURN n") == []
    listed = pairs(triples(cli.json("predict", "--min-confidence", 0)))
    assert len(listed) == len(set(listed)) > 0
