"""The compiled rule code beside slow, obvious versions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgstore.adjacency import both_ways
from kgstore.engine.constant_rules import mine_constant_rules
from kgstore.engine.path_rules import UNSEEN_PAIRS, mine_path_rules
from kgstore.engine.walks import WalkBuffers, follow, witnessing_walks
from kgstore.graph import Graph

ENTITIES, RELATIONS = 7, 2
entities = st.integers(0, ENTITIES - 1)
graphs = st.lists(
    st.tuples(entities, st.integers(0, RELATIONS - 1), entities), min_size=5, max_size=45
).map(lambda rows: Graph([*"abcdefg"], ["r", "s"], np.array(rows)))
bodies = st.lists(st.integers(0, 2 * RELATIONS - 1), min_size=1, max_size=3)
quick = settings(deadline=None, max_examples=40)


def padded(body):
    return np.array([*body, -1, -1][:3], np.int32)


def simple_walks(graph, start, body):
    edges, walks = both_ways(graph.triples).tolist(), [[start]]
    for step in body:
        walks = [
            [*w, t] for w in walks for h, s, t in edges if (h, s) == (w[-1], step) and t not in w
        ]
    return walks


@quick
@given(graphs, entities, bodies)
def test_following_a_body_reaches_the_ends_of_walks_that_repeat_no_entity(graph, start, body):
    buffers, walks = WalkBuffers.create(ENTITIES), simple_walks(graph, start, body)
    count, _, whole = follow(graph.adjacency, start, padded(body), buffers)
    assert whole and set(buffers.reached[0, :count]) == {walk[-1] for walk in walks}
    if len(body) < 3:
        counts = {end: buffers.tally[0, end, 1] for end in buffers.reached[0, :count]}
        assert counts == Counter(walk[-1] for walk in walks)


@quick
@given(graphs, entities, entities, bodies)
def test_a_witness_is_a_real_walk_and_is_found_if_there_is_one(graph, start, end, body):
    walks = [walk for walk in simple_walks(graph, start, body) if walk[-1] == end]
    pairs, bodies = np.array([[start, end]]), padded(body)[None]
    found = [own[1:] for own in witnessing_walks(graph.adjacency, pairs, bodies, 1)]
    assert list(found[0][2]) in walks if found else not walks


@quick
@given(graphs)
def test_path_rules_have_their_true_counts(graph):
    rules, facts = (
        mine_path_rules(graph, 1e8, 0),
        set(map(tuple, both_ways(graph.triples).tolist())),
    )
    for rule, step in enumerate(rules.heads):
        body = rules.bodies[rule][rules.bodies[rule] >= 0]
        pairs = {(e, step, w[-1]) for e in range(ENTITIES) for w in simple_walks(graph, e, body)}
        assert rules.exact[rule] and body.tolist() != [step]
        assert (rules.pairs[rule], rules.support[rule]) == (len(pairs), len(pairs & facts))


@quick
@given(graphs)
def test_constant_rules_have_their_true_precision(graph):
    slots, rules = graph.adjacency, mine_constant_rules(graph)
    members = [set(own) for own in np.split(slots.targets, slots.slot_edges[1:-1])]
    expected = {
        (head, body): len(a & b) / (len(b) + UNSEEN_PAIRS)
        for head, a in enumerate(members)
        for body, b in enumerate(members)
        if head != body and len(a & b) >= 2
    }
    found = dict(zip(zip(rules.head, rules.body, strict=True), rules.precision, strict=True))
    assert found == pytest.approx({rule: expected[rule] for rule in found})
    assert len(found) >= min(len(expected), 10)


def test_a_planted_rule_of_three_steps_is_the_best():
    random = np.random.default_rng(0)
    maps = random.integers(200, size=(3, 200))
    facts = [(f"{k}:{e}", f"s{k}", f"{k + 1}:{maps[k, e]}") for k in range(3) for e in range(200)]
    facts += [(f"0:{e}", "t", f"3:{maps[2, maps[1, maps[0, e]]]}") for e in range(180)]
    graph = Graph.from_facts(facts)
    rules = mine_path_rules(graph, 1e7, 0)
    best = rules.step_rules[2 * graph.relation("t")]
    assert rules.bodies[best].tolist() == [0, 2, 4]
    assert (rules.support[best], rules.pairs[best]) == (180, 200)
