"""Propagation along a path, against a list of all its walks."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgstore.graph import Graph
from kgstore.models.composers.propagation import PathGraph

ENTITIES = 6
entities = st.sampled_from([0, 0, *range(ENTITIES)])
graphs = st.lists(st.tuples(entities, st.integers(0, 1), entities), max_size=25).map(
    lambda rows: Graph([*"abcdef"], [*"pq"], np.array(rows, np.int64))
)
paths = st.lists(st.integers(0, 3), min_size=2, max_size=4)


def all_walks(graph, path):
    """Each walk's entities, and its probability."""
    walks = {(entity,): 1.0 for entity in range(ENTITIES)}
    for step in path:
        facts = [(h, t) for h, r, t in graph.triples.tolist() if r == step // 2]
        edges = [(t, h) for h, t in facts] if step % 2 else facts
        degree = Counter(source for source, _ in edges)
        walks = {(*w, t): p / degree[m] for w, p in walks.items() for m, t in edges if m == w[-1]}
    return walks


@settings(deadline=None, max_examples=60)
@given(graphs, paths)
def test_probabilities_witnesses_and_samples_come_from_real_walks(graph, path):
    walks, along = all_walks(graph, path), PathGraph(graph, path)
    expected = np.zeros((ENTITIES, ENTITIES))
    for walk, probability in walks.items():
        expected[walk[0], walk[-1]] += probability

    found = np.zeros((ENTITIES, ENTITIES))
    found[:, along.tails] = along.walk_probability(np.arange(ENTITIES))
    assert found == pytest.approx(expected)

    heads, tails = np.divmod(np.arange(ENTITIES**2), ENTITIES)
    for head, tail, cited in zip(heads, tails, along.witnesses(heads, tails, 3), strict=True):
        real = {walk for walk in walks if (walk[0], walk[-1]) == (head, tail)}
        assert set(map(tuple, cited)) <= real
        assert len(set(map(tuple, cited))) == min(len(real), 3)

    sample = along.sample(4000, np.random.default_rng(0))
    drawn = Counter(map(tuple, sample.tolist()))
    ends = Counter((walk[0], walk[-1]) for walk in walks)
    assert drawn.keys() <= ends.keys()
    for pair, count in ends.items():
        assert drawn[pair] / 4000 == pytest.approx(count / len(walks), abs=0.04)


def test_a_hub_is_sampled_without_listing_its_pairs():
    spokes = 100_000
    facts = np.column_stack([np.arange(1, spokes + 1), np.zeros((spokes, 2), np.int64)])
    along = PathGraph(Graph([*map(str, range(spokes + 1))], ["in"], facts), [0, 1])
    assert len(np.unique(along.sample(1000, np.random.default_rng(0)), axis=0)) == 1000
    assert along.walk_probability(np.array([5])).sum() == pytest.approx(1)
