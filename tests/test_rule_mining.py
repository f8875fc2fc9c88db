"""The in-memory rule engine, against a version that lists every content set."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgstore.engine import rules as engine
from kgstore.engine.rules import content_set, mine_rules
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.records import Rule, Step

entities = st.sampled_from(["hub", "hub", "hub", *"abcdef"])
graphs = st.lists(st.tuples(entities, st.sampled_from("pqr"), entities), max_size=40).map(
    Graph.from_facts
)


def naive_content(graph, path):
    pairs = {(e, e) for e in range(graph.entity_count)}
    for step in path:
        facts = [(h, t) for h, r, t in graph.triples.tolist() if r == step // 2]
        edges = [(t, h) for h, t in facts] if step % 2 else facts
        pairs = {(h, t) for h, m in pairs for source, t in edges if source == m}
    return pairs


def naive_rules(graph, min_support, min_jaccard):
    for body in product(range(graph.step_count), repeat=2):
        joined = naive_content(graph, body)
        for head, name in enumerate(graph.relations):
            facts = naive_content(graph, [2 * head])
            support = len(joined & facts)
            if support >= min_support and (jaccard := support / len(joined | facts)) >= min_jaccard:
                steps = tuple(map(graph.step, body))
                yield Rule(steps, name, support, jaccard, support / len(joined))


@settings(deadline=None, max_examples=150)
@given(graphs, st.integers(1, 4), st.sampled_from([0, 0.1, 0.25, 0.4, 1]), st.sampled_from([3, 99]))
def test_rules_match_the_naive_version(graph, min_support, min_jaccard, job_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "FACTS_PER_JOB", job_size)
        found = mine_rules(graph, min_support=min_support, min_jaccard=min_jaccard)
    assert len(found) == len(set(found))
    assert set(found) == set(naive_rules(graph, min_support, min_jaccard))
    assert [r.jaccard for r in found] == sorted((r.jaccard for r in found), reverse=True)


@settings(deadline=None)
@given(graphs, st.lists(st.integers(0, 5), min_size=1, max_size=4))
def test_content_sets_match_the_naive_version(graph, path):
    assert [*map(tuple, content_set(graph, path).tolist())] == sorted(naive_content(graph, path))


def test_a_hub_is_counted_without_listing_its_pairs():
    spokes = 100_000
    facts = np.column_stack([np.arange(1, spokes + 1), np.zeros((spokes, 2), np.int64)])
    names = [str(number) for number in range(spokes + 1)]
    graph = Graph(names, ["in", "knows"], np.vstack([facts, [[1, 1, 2], [3, 1, 4]]]))
    rules = mine_rules(graph, min_support=2, min_jaccard=0)
    (rule,) = (r for r in rules if r.head == "knows")
    assert rule.body == (Step("in"), Step("in", inverse=True))
    assert rule.confidence == 2 / spokes**2


@pytest.mark.parametrize("thresholds", [{"min_support": 0}, {"min_jaccard": 1.5}])
def test_impossible_thresholds_are_refused(thresholds):
    with pytest.raises(KgstoreError, match="--min-support"):
        mine_rules(Graph.from_facts([("a", "r", "b")]), **thresholds)


@pytest.mark.parametrize(("name", "count"), [("umls", 127), ("family", 47), ("codex-s", 5)])
def test_rule_counts_on_public_graphs(data, name, count):
    lines = (data / name / "train.tsv").read_text().splitlines()
    assert len(mine_rules(Graph.from_facts(line.split("\t") for line in lines))) == count
