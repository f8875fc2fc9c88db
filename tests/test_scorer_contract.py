"""What every model promises, on every device. `pytest -k cuda` picks the GPU's cases."""

from copy import copy
from dataclasses import asdict
from functools import cache

import pytest
import torch
from world import needs_gpu

from kgstore.graph import Graph
from kgstore.models.archive import Archive, read_archive, write_archive
from kgstore.models.embeddings.inductive import with_new_entities
from kgstore.models.scorers import SCORERS, new_scorer
from kgstore.models.training.trainer import Trainer

pytestmark = [
    pytest.mark.parametrize("model", SCORERS),
    pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)]),
]


def planted():
    """People are citizens of the country of the city they live in. A quarter of that is hidden."""
    facts = [(f"city{i}", "in", f"country{i % 8}") for i in range(16)]
    facts += [(f"person{i}", "lives_in", f"city{i % 16}") for i in range(96)]
    citizens = [(f"person{i}", "citizen_of", f"country{i % 8}") for i in range(96)]
    graph = Graph.from_facts(facts + citizens[24:])
    return graph, graph.encode(citizens[:24])


GRAPH, HIDDEN = planted()


def train(model, device, seed, epochs):
    changes = {"dimension": 16, "batch_size": 128, "epochs": epochs}
    if model == "nbfnet":
        changes |= {"layers": 3, "epochs": min(epochs, 8)}
    if "paper" in model:  # the paper's rate needs its 500 epochs
        changes |= {"learning_rate": 0.01, "negatives": 8, "margin": 1.5, "path_margin": 1.5}
    if "tuned" in model:  # their margins suit 100 dimensions
        changes |= {"margin": 1.5, "path_margin": 1.5}
    scorer = new_scorer(model, GRAPH, seed, **changes)
    Trainer(scorer, seed=seed, device=device).fit(GRAPH)
    return scorer


@cache
def trained(model, device):
    return train(model, device, seed=0, epochs=30)


def queries(device):
    """Some of each step's queries, sorted by step."""
    every = torch.cartesian_prod(torch.arange(GRAPH.step_count), torch.arange(GRAPH.entity_count))
    steps, heads = every[::7].to(device).T
    return heads, steps


@torch.no_grad()
def scores(scorer):
    return scorer.rank_all(*queries(scorer.device)).cpu()


def test_single_and_all_candidate_scores_agree(model, device):
    scorer, (heads, steps) = trained(model, device), queries(device)
    tails = torch.arange(GRAPH.entity_count, device=device)
    triples = torch.stack(torch.broadcast_tensors(heads[:, None], steps[:, None], tails)).flatten(1)
    order = torch.randperm(triples.shape[1], device=device)
    with torch.no_grad():
        for single, every in (
            (scorer.score_pairs, scorer.score_all),
            (scorer.judge, scorer.rank_all),
        ):
            expected = every(heads, steps).flatten()[order]
            torch.testing.assert_close(single(*triples[:, order]), expected, atol=1e-3, rtol=1e-4)


def test_a_saved_model_scores_the_same_when_loaded_on_any_device(model, device, tmp_path):
    scorer = trained(model, device)
    write_archive(tmp_path / "model", Archive(asdict(scorer.settings), scorer.state_dict()))
    saved = read_archive(tmp_path / "model", "")
    del saved.document["format"]
    for place in {device, "cpu"}:
        loaded = new_scorer(model, GRAPH, seed=1, **saved.document).to(place)
        loaded.load_state_dict(saved.tensors)
        loaded.observe(GRAPH)
        assert loaded.settings == scorer.settings
        close = {} if device == "cpu" else {"atol": 1e-2, "rtol": 1e-3}
        torch.testing.assert_close(scores(loaded), scores(scorer), **close)


def test_a_seed_repeats(model, device):
    first, again, other = (scores(train(model, device, seed, epochs=1)) for seed in (1, 1, 2))
    spread = (first - other).abs().mean()
    assert spread > 0
    # A GPU adds up the updates of one row in no fixed order.
    assert (first - again).abs().mean() <= (0 if device == "cpu" else 0.05 * spread)


def test_it_learns_a_planted_pattern(model, device):
    scorer = trained(model, device)
    assert scorer.device.type == device
    heads, relations, tails = torch.tensor(HIDDEN, device=device).T
    countries = tails.unique()
    best = scorer.score_all(heads, 2 * relations)[:, countries].argmax(1)
    assert (countries[best] == tails).float().mean() >= 0.8  # chance is 1/8


@torch.no_grad()
def test_new_entities_get_answers_and_take_none_from_others(model, device):
    """Each new country has one citizen, so it should be nobody else's best answer."""
    new = [(f"new{i}", "lives_in", f"city{i}") for i in range(16)]
    new += [(f"person{24 + i}", "citizen_of", f"island{i}") for i in range(4)]
    graph = Graph.from_facts([*GRAPH.decode(GRAPH.triples), *new])
    graph, scorer = graph.renumbered(GRAPH.entities, GRAPH.relations), trained(model, device)
    if model == "nbfnet":
        (scorer := copy(scorer)).observe(graph)
    else:
        scorer = with_new_entities(scorer, graph)
    wanted = [(f"new{i}", "citizen_of", f"country{i % 8}") for i in range(16)]
    countries = [i for i, own in enumerate(graph.entities) if own.startswith(("country", "isl"))]
    for triples in (graph.encode(wanted), HIDDEN):
        heads, relations, tails = torch.tensor(triples, device=device).T
        best = scorer.score_all(heads, 2 * relations)[:, countries].argmax(1).cpu()
        right = (torch.tensor(countries)[best] == tails.cpu()).float().mean()
        assert right >= (0.35 if "paper" in model else 0.7)  # chance is 1/12
