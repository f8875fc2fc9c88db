"""Compiled walk probabilities and reliable paths, against a slow and obvious version."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgstore.adjacency import NO_STEP, both_ways, inverse_paths
from kgstore.engine import paths, reliability
from kgstore.engine.paths import PathFinder, paths_between, steps_of
from kgstore.engine.reliability import MIN_WEIGHT, UNSEEN_PAIRS, ReliablePaths
from kgstore.graph import Graph


@st.composite
def graphs(draw):
    """A tangle with self-loops and parallel edges, and often a hub."""
    entity, relation = st.sampled_from("abcdef"), st.sampled_from("pqr")
    facts = draw(st.lists(st.tuples(entity, relation, entity), min_size=1, max_size=25))
    spokes = [(f"s{i}", "p", "a") for i in range(draw(st.sampled_from([0, 4, 20])))]
    return Graph.from_facts(facts + spokes)


def walk(graph, head, without=()):
    """{tail: {path: probability}}, exactly, of the walks that use no edge in `without`."""
    targets = defaultdict(lambda: defaultdict(list))
    for source, step, target in both_ways(graph.triples).tolist():
        targets[source][step].append(target)

    def moves(source):
        for step, ends in targets[source].items():
            for end in ends:
                if (source, step, end) not in without:
                    yield step, end, Fraction(1, len(ends))

    found = defaultdict(Counter)
    for first, middle, chance in moves(head):
        found[middle][first,] += chance
        for second, tail, onward in moves(middle):
            found[tail][first, second] += chance * onward
    return found


def reliable(graph, head, step, tail, threshold):
    own = {(head, step, tail), (tail, step ^ 1, head)}
    chances = walk(graph, head, own)[tail] if head != tail else {}
    return {path: chance for path, chance in chances.items() if chance > threshold}


def confidences(graph, threshold):
    pairs, support = Counter(), Counter()
    for head in range(graph.entity_count):
        for tail, chances in walk(graph, head).items():
            pairs.update(path for path in chances if chances[path] > threshold and tail != head)
    for head, step, tail in both_ways(graph.triples).tolist():
        support.update((path, step) for path in reliable(graph, head, step, tail, threshold))
    return {key: count / (pairs[key[0]] + UNSEEN_PAIRS) for key, count in support.items()}


def weights(graph, edges, threshold):
    confidence, expected = confidences(graph, threshold), {}
    for row, (head, step, tail) in enumerate(edges.tolist()):
        for edge in (head, step, tail), (tail, step ^ 1, head):
            chances = reliable(graph, *edge, threshold)
            for path, chance in chances.items():
                share = chance / sum(chances.values())
                expected[row, edge, path] = share * confidence.get((path, edge[1]), 0)
    return expected


def assert_same(found, expected):
    keys = zip(found.rows, map(tuple, found.edges), map(steps_of, found.paths), strict=True)
    actual = dict(zip(keys, found.weight, strict=True))
    assert len(actual) == len(found.rows)
    assert actual == pytest.approx({key: expected[key] for key in actual})
    assert all(key in actual for key, weight in expected.items() if weight > MIN_WEIGHT + 1e-9)


@settings(deadline=None, max_examples=40)
@given(graphs())
def test_walk_probabilities_both_ways(graph):
    entities = range(graph.entity_count)
    expected = [walk(graph, head) for head in entities]
    pairs = list(product(entities, [NO_STEP], entities))
    walks = PathFinder(graph).walks(np.array(pairs))
    assert len(walks.pairs) == sum(len(x) for tails in expected for x in tails.values())
    back_paths = inverse_paths(walks.paths)
    for pair, path, there, back, back_path in zip(*walks, back_paths, strict=True):
        head, _, tail = pairs[pair]
        assert there == pytest.approx(float(expected[head][tail][steps_of(path)]))
        assert back == pytest.approx(float(expected[tail][head][steps_of(back_path)]))


@settings(deadline=None, max_examples=40)
@given(graphs(), st.sampled_from([Fraction(0), Fraction(1, 20), Fraction(1, 4), Fraction(1, 3)]))
def test_weights_of_facts_and_of_other_triples(graph, threshold):
    index = ReliablePaths(graph, float(threshold))
    assert_same(index.of_facts, weights(graph, graph.triples * [1, 2, 1], threshold))
    sizes = [graph.entity_count, graph.step_count, graph.entity_count]
    edges = np.random.default_rng(0).integers(sizes, size=(20, 3))
    assert_same(index.evidence(edges), weights(graph, edges, threshold))


def test_a_fact_is_not_its_own_path():
    graph = Graph.from_facts([("a", "p", "b"), ("a", "q", "a"), ("b", "q", "b"), ("a", "r", "b")])
    walks = PathFinder(graph).walks(np.array([[0, 0, 1]]))
    assert {steps_of(path) for path in walks.paths} == {(4,), (2, 4), (3, 4), (4, 2), (4, 3)}
    assert (0,) in paths_between(graph, 0, 1)


def test_dividing_the_work_changes_nothing(monkeypatch):
    triples = np.random.default_rng(0).integers([30, 3, 30], size=(200, 3))
    graph = Graph(list(map(str, range(30))), list("pqr"), triples)
    monkeypatch.setattr(paths, "PAIRS_PER_JOB", 7)
    monkeypatch.setattr(reliability, "SLOTS_PER_JOB", 7)
    monkeypatch.setattr(reliability, "FACTS_AT_ONCE", 50)
    expected = weights(graph, graph.triples * [1, 2, 1], Fraction(1, 20))
    assert_same(ReliablePaths(graph, 0.05).of_facts, expected)


def test_a_graph_with_no_facts_has_no_paths():
    graph = Graph(["a", "b"], ["p"], np.empty((0, 3), np.int64))
    assert paths_between(graph, 0, 1) == {}
    assert not len(ReliablePaths(graph, 0.05).evidence(np.array([[0, 0, 1]])).rows)
