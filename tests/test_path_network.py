"""The path network, on a pattern that is too long for any rule."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from world import cited, one_line_error, random_facts, triples, write

from kgstore.adjacency import as_edges, both_ways
from kgstore.graph import Graph
from kgstore.models.evaluation.ranking import Metrics, rank_triples
from kgstore.models.gnn import nbfnet
from kgstore.models.gnn.strongest_paths import strongest_paths
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.scorers import new_scorer
from kgstore.models.signals.base import Budget
from kgstore.models.training.options import Training, TrainingJob
from kgstore.models.training.trainer import Trainer

CHAIN = ("part_of", "made_by", "owned_by", "based_in")
CPU = torch.device("cpu")


def chains(count, prefix=""):
    """A part comes from its chain's end, and not from the place beside that. 1 in 5 is hidden."""
    facts, hidden = [], []
    for i in range(count):
        nodes = [f"{prefix}{kind}{i}" for kind in ("part", "engine", "maker", "owner", "town")]
        facts += zip(nodes, CHAIN, nodes[1:], strict=False)
        facts += [(nodes[3], "sells_in", other := f"{prefix}market{i}")]
        facts += [(nodes[4], "in", f"{prefix}land{i}"), (other, "in", f"{prefix}land{i}")]
        (facts if i % 5 else hidden).append((nodes[0], "comes_from", nodes[4]))
    return facts, hidden


SHOWN, HIDDEN = chains(60)
GRAPH = Graph.from_facts(SHOWN)


@cache
def trained():
    network = new_scorer("nbfnet", GRAPH)
    Trainer(network, device="cpu").fit(GRAPH)
    return network


def test_it_follows_four_steps_among_entities_that_it_never_saw():
    facts, hidden = chains(200, "other ")
    graph, network = Graph.from_facts(facts), trained()
    network.observe(graph)
    ranks = rank_triples(network.rank_all, graph.encode(hidden), graph, CPU)
    assert Metrics.of(ranks.filtered).mrr > 0.95


def test_its_strongest_path_is_the_one_that_it_follows():
    (network := trained()).observe(GRAPH)
    found = strongest_paths(network, as_edges(GRAPH.encode([*HIDDEN, ("part0", "in", "town1")])))
    chain = tuple(2 * GRAPH.relation(name) for name in CHAIN)
    assert [path and path[0] for path in found] == [chain] * len(HIDDEN) + [None]


@pytest.mark.parametrize("facts", [[("a", "in", "a")], [("a", "in", "b")]])
def test_it_answers_where_a_subgraph_has_no_facts(facts):
    graph = Graph.from_facts(facts).renumbered(["alone"], GRAPH.relations)
    (network := trained()).observe(graph)
    assert network.score_all(torch.tensor([0]), torch.tensor([0])).isfinite().all()
    assert strongest_paths(network, np.array([[0, 0, 0], [0, 0, 1]])) == [None, None]


def test_the_gpu_s_way_of_passing_messages_equals_dgl_s(monkeypatch):
    def gradients():
        network = new_scorer("nbfnet", GRAPH)
        network.backward(network.sampler(GRAPH, 0).batch(0))
        return [weights.grad for weights in network.parameters()]

    by_dgl = gradients()
    monkeypatch.setattr(nbfnet, "_on_dgl", lambda _: False)
    torch.testing.assert_close(gradients(), by_dgl, atol=1e-5, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("facts", "ranking", "taken"),
    [(SHOWN, True, True), (SHOWN, False, False), (SHOWN + random_facts(40, 2, 4000), True, False)],
    ids=["long paths", "no ranker", "dense"],
)
def test_the_default_model_takes_it_only_where_it_earns_its_time(facts, ranking, taken):
    graph = Graph.from_facts(facts)
    config = PipelineConfig(signals={"nbfnet": {"epochs": 4, "pilot_queries": 3000}})
    valid = np.concatenate([graph.encode(HIDDEN), graph.encode(SHOWN[3::35])])
    job = TrainingJob(Training(device="cpu", settings={"dimension": 16}))
    budget = Budget(job, 0.1, None, tuning=True, ranking=ranking, valid=valid)
    signals = Signals.fit(graph.without(valid), config, budget)
    assert bool(signals.members["nbfnet"].columns) == taken
    assert all(column.ranker_only for column in signals.members["nbfnet"].columns)
    if taken:  # it trains on, with the held-out facts back
        again = Signals.fit(graph, config, replace(budget, valid=None, further=0.1), signals)
        assert again.members["nbfnet"].evidence(both_ways(graph.encode(HIDDEN)))[0]
        assert not any(again.members["nbfnet"].evidence(both_ways(graph.triples[:20])))


def test_one_training_serves_every_round_and_never_sees_what_they_hide(monkeypatch):
    seen, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda *given: seen.append(given[1]) or fit(*given))
    first, second = GRAPH.triples[::20], GRAPH.triples[1::20]
    job = TrainingJob(Training("nbfnet", settings={"epochs": 0.1}))
    budget = Budget(job, 0.1, None, valid=first, later=second, last=False)
    signals = Signals.fit(GRAPH.without(first), PipelineConfig(), budget)
    rest, budget = GRAPH.without(second), replace(budget, valid=second, later=second[:0])
    assert Signals.fit(rest, PipelineConfig(), budget, signals).scorer.subgraphs.graph is rest
    assert len(seen) == 1 and not seen[0].contains(np.concatenate([first, second])).any()


def test_it_is_a_model_of_its_own(cli, tmp_path):
    cli.json("ingest", write(tmp_path / "facts.tsv", SHOWN))
    assert cli.json("train", "--model", "nbfnet", "--epochs", 4)["epochs"] > 1
    assert cli.json("evaluate", "--test", write(tmp_path / "test.tsv", HIDDEN))["mrr"] > 0.9
    listed = cli.json("predict", "--top", len(HIDDEN), "--min-confidence", 0)
    assert set(triples(listed)) == set(HIDDEN)

    new, (fact,) = chains(1, "new ")
    cli.json("ingest", write(tmp_path / "new.tsv", new))
    (answer,) = cli.json("predict", "--head", fact[0], "--relation", fact[1], "--top", 1)
    assert triples([answer]) == [fact] and list(cited(answer["evidence"][0])) == new[:4]
    assert answer["why"][0].startswith("new part0 is a part of new engine0")

    made = cli.json("compose", "made_by", "owned_by", "--name", "belongs_to", "--top", 5)
    assert all(pair["joined"] for pair in made["pairs"][:4]) and len(made["pairs"]) == 5
    assert one_line_error(cli("export", "embeddings", tmp_path / "e.csv"), "no vector")
    assert one_line_error(cli("train", "--model", "nbfnet", "--set", "layers=0"), "layers")
