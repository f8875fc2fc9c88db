"""Diffusion and the subgraphs that it picks, against slow and obvious versions."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from world import random_facts

from kgstore.adjacency import both_ways
from kgstore.graph import Graph
from kgstore.models.gnn.diffusion import DiffusionSettings, Links
from kgstore.models.gnn.sampling import FoldSampler
from kgstore.models.gnn.subgraphs import SubgraphSampler, SubgraphSettings
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.signals.base import Context, FeatureTable
from kgstore.models.signals.diffusion import Diffusion, DiffusionConfig
from kgstore.models.signals.schema import Schema

ends, relations = st.sampled_from("abcdefghij"), st.sampled_from("pqr")
graphs = st.lists(st.tuples(ends, relations, ends), min_size=1, max_size=25).map(Graph.from_facts)


def page_rank(graph, steps=10, damping=0.8):
    joined = np.zeros(2 * (graph.entity_count,))
    joined[graph.triples[:, 0], graph.triples[:, 2]] = 1
    joined = np.maximum(joined, joined.T) * (1 - np.eye(len(joined)))
    degrees = np.maximum(joined.sum(1), 1)
    step = damping * joined / degrees[:, None]
    return sum(np.linalg.matrix_power(step, n) for n in range(steps + 1)), degrees


@settings(deadline=None, max_examples=40)
@given(graphs)
def test_its_columns_are_those_of_personalised_pagerank(graph):
    schema, everyone = Schema(graph, PipelineConfig().schema), range(graph.entity_count)
    signal = Diffusion(Context(schema, DiffusionConfig(least_message=1e-12, warmed=2), "cpu", []))
    edges = np.array([(h, s, t) for h in everyone for s in (0, 1) for t in everyone])
    signal.warm()  # the rest are diffused when they are asked for
    (mass, degrees), facts = page_rank(graph), both_ways(graph.triples).tolist()

    def votes(head, step, tail):
        return sum(mass[head, h] for h, s, t in facts if (s, t) == (step, tail) and h != head)

    expected = [
        (mass[h, t], mass[t, h], mass[h] @ (mass[t] / degrees), votes(h, s, t), votes(t, s ^ 1, h))
        for h, s, t in edges
    ]
    found = signal.features(FeatureTable(edges[:, 0], edges, {}))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_entity_s_diffusion_does_not_depend_on_the_others_asked_with_it():
    links = Links(graph := Graph.from_facts(random_facts(300, 2, 600)))
    few, everyone = DiffusionSettings(reached=20), np.arange(graph.entity_count)
    alone = [links.diffuse(everyone[[own]], few).toarray() for own in everyone]
    np.testing.assert_array_equal(links.diffuse(everyone, few).toarray(), np.vstack(alone))


def test_a_hub_passes_nothing_on_so_its_size_costs_nothing():
    spokes = [(f"spoke{i}", "at", "hub") for i in range(6000)]
    graph = Graph.from_facts([*spokes, ("spoke0", "near", "other")])
    reached = Links(graph).diffuse(np.array([graph.entity("other")]), DiffusionSettings())
    assert {graph.entities[i] for i in reached.indices} == {"other", "spoke0", "hub"}


@settings(deadline=None, max_examples=40)
@given(graphs, st.integers(2, 10))
def test_a_subgraph_has_just_the_facts_among_its_entities(graph, reached):
    queries = both_ways(graph.triples)[:, :2]
    found = SubgraphSampler(graph, SubgraphSettings(reached=reached, popular=1)).sample(queries)
    assert (found.entities[found.heads] == queries[:, 0]).all()
    for row in range(len(queries)):
        entities = set(found.entities[found.rows == row].tolist())
        edges = found.edges[found.rows[found.edges[:, 0]] == row]
        named = zip(
            found.entities[edges[:, 0]], edges[:, 1], found.entities[edges[:, 2]], strict=True
        )
        among = [(h, s, t) for h, s, t in both_ways(graph.triples) if {h, t} <= entities]
        assert len(entities) <= reached + 2 and sorted(named) == sorted(among)


def test_a_dense_graph_s_subgraphs_are_cut_to_size():
    graph = Graph.from_facts(random_facts(200, 3, 5000))
    sampler = SubgraphSampler(graph, SubgraphSettings(reached=100, facts=300))
    found = sampler.sample(both_ways(graph.triples)[:8, :2])
    assert np.bincount(found.rows[found.edges[:, 0]]).tolist() == 8 * [600]


def test_training_asks_for_every_fact_and_never_shows_it():
    graph = Graph.from_facts(random_facts(30, 2, 200))
    sampler, asked = FoldSampler(graph, SubgraphSettings(), 8, seed=0), set()
    for index in range(sampler.batches_per_epoch):
        batch = sampler.batch(index)
        shown, entities = set(map(tuple, batch["edges"].tolist())), batch["entities"].tolist()
        columns = (batch[name].tolist() for name in ("heads", "steps", "answers"))
        for head, step, answer in zip(*columns, strict=True):
            assert (head, step, answer) not in shown and not batch["other_answers"][answer]
            asked.add((entities[head], step, entities[answer]))
    assert asked == set(map(tuple, both_ways(graph.triples).tolist()))
