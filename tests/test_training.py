"""The trainer, the evaluator and ComplEx's written-out gradient, beside obvious versions."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from world import needs_gpu, random_facts, split

from kgstore.adjacency import both_ways
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.embeddings import complex_gradient, losses
from kgstore.models.embeddings.optimizers import RowAdagrad, update_rows_by_index
from kgstore.models.embeddings.sampling import EdgeSampler, SharedNegatives
from kgstore.models.embeddings.scoring import top_k
from kgstore.models.evaluation.ranking import rank_triples
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Schedule, Trainer

GRAPH = Graph.from_facts(split()[0])
CPU = torch.device("cpu")
rows = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 1), st.integers(0, 5)), min_size=1)


@settings(deadline=None, max_examples=50)
@given(rows, rows, st.integers(0, 100))
def test_ranks_are_filtered_at_both_ends_and_ties_take_the_mean(facts, test, seed):
    table = torch.tensor(np.random.default_rng(seed).integers(3, size=(6, 4, 6))).float()
    graph = Graph([*"abcdef"], ["r", "s"], np.array(facts))
    ranks = rank_triples(lambda h, s: table[h, s], np.array([*test, (0, 0, -1)]), graph, CPU)
    true = set(map(tuple, both_ways(np.array(facts + test)).tolist()))
    for i, (head, step, tail) in enumerate(both_ways(np.array(test)).tolist()):
        for found, skipped in ((ranks.filtered, true), (ranks.raw, {(head, step, tail)})):
            others = table[head, step, [e for e in range(6) if (head, step, e) not in skipped]]
            own = table[head, step, tail]
            assert (
                found[divmod(i, len(test))] == 1 + (others > own).sum() + (others == own).sum() / 2
            )
    assert (ranks.filtered[:, -1] > 6).all()


def test_a_score_that_is_not_finite_is_an_error():
    def broken(heads, _):
        return torch.full((len(heads), GRAPH.entity_count), torch.nan)

    with pytest.raises(KgstoreError, match="not finite"):
        rank_triples(broken, GRAPH.triples[:1], GRAPH, CPU)


def test_the_written_out_gradients_are_those_of_the_plain_loss(monkeypatch):
    for module in (losses, complex_gradient):
        monkeypatch.setattr(module, "product_dtype", lambda _: torch.float32)
    scorer = new_scorer("complex", GRAPH, dimension=8, batch_size=64, negatives=32)
    for weights in scorer.parameters():
        weights.data.normal_(0, 0.5)
    batch = scorer.sampler(GRAPH, 0).batch(0)

    def plain(queries, positives, negatives, correction, columns):
        logits = (queries @ negatives.T + correction).scatter(
            1, columns[:, None], positives[:, None]
        )
        return torch.nn.functional.cross_entropy(logits, columns, reduction="sum")

    def gradients(run):
        scorer.zero_grad()
        run()
        return [weights.grad.to_dense() for weights in scorer.parameters()]

    fast, by_autograd = (
        gradients(lambda: scorer.backward(batch)),
        lambda: scorer.loss(batch).backward(),
    )
    torch.testing.assert_close(fast, gradients(by_autograd), atol=1e-4, rtol=1e-4)
    monkeypatch.setattr("kgstore.models.embeddings.complex.sampled_softmax", plain)
    torch.testing.assert_close(fast, gradients(by_autograd), atol=1e-4, rtol=1e-4)


def test_a_step_changes_only_the_rows_that_it_touches_as_the_gpu_path_would():
    weights = torch.nn.Parameter(torch.randn(50, 4))
    touched, values = torch.tensor([3, 7, 3]), torch.randn(3, 4)
    before, by_index = weights.detach().clone(), weights.detach().clone()
    weights.grad = torch.sparse_coo_tensor(touched[None], values, (50, 4), check_invariants=True)
    RowAdagrad([([weights], 0.1)]).step()
    update_rows_by_index(by_index, torch.zeros(50, 4), touched, values, 0.1)
    assert (weights != before).any(1).nonzero().flatten().tolist() == [3, 7]
    torch.testing.assert_close(weights.detach(), by_index)


def test_an_epoch_holds_every_fact_both_ways():
    sampler = EdgeSampler(GRAPH, 100, 16, seed=0)
    batches = [sampler.batch(index) for index in range(sampler.batches_per_epoch)]
    drawn = torch.cat([torch.stack([b["heads"], b["steps"], b["tails"]], 1) for b in batches])
    assert set(map(tuple, drawn.tolist())) == set(map(tuple, both_ways(GRAPH.triples).tolist()))


def test_negatives_are_drawn_as_often_as_their_correction_says():
    negatives, random = (
        SharedNegatives(np.array([50.0, 8, 4, 2, 1, 1]), 3),
        np.random.default_rng(0),
    )
    drawn = [negatives.draw(random, np.array([0]))[0][:-1] for _ in range(2000)]
    shares = np.bincount(torch.cat(drawn)) / 2000
    assert shares == pytest.approx(np.exp(-negatives.correction), abs=0.04)


def test_training_stops_when_validation_stops_gaining_and_keeps_the_best():
    noise = Graph.from_facts(random_facts(100, 2, 1200))
    graph, valid = noise.without(noise.triples[::10]), noise.triples[::10]
    scorer = new_scorer("complex", graph, dimension=8)
    history = Trainer(scorer).fit(graph, valid, Schedule(epochs=100, checks=50, patience=2))
    assert history.epochs < 100 and history.checks_since_best == 2
    ranks = rank_triples(scorer.rank_all, valid, graph, scorer.device)
    assert (1 / ranks.filtered).mean() == pytest.approx(history.best_mrr)


def test_a_time_limit_ends_a_run_that_has_epochs_left():
    trainer = Trainer(new_scorer("complex", GRAPH, dimension=8))
    history = trainer.fit(GRAPH, None, Schedule(epochs=1e9, time_limit=0.3))
    assert history.finished and 0 < history.epochs < 1e9


@needs_gpu
@pytest.mark.parametrize("model", ["complex", "relwalk", "transr", "rpe"])
def test_a_cuda_step_never_waits_for_the_gpu(model):
    trainer = Trainer(new_scorer(model, GRAPH), device="cuda")
    trainer.scorer.observe(GRAPH)
    sampler = trainer.scorer.sampler(GRAPH, 0)
    trainer.step(sampler, 0, 1.0)
    before = trainer.scorer.entities.detach().clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.step(sampler, 1, 1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(before, trainer.scorer.entities)


@pytest.mark.parametrize("width", [3, 40, 700])
@pytest.mark.parametrize("k", [1, 10, 128])
def test_the_top_answers_are_the_start_of_a_stable_sort(width, k):
    random = np.random.default_rng(0)
    scores = (random.normal(size=(30, width)) * np.arange(30)[:, None]).round().astype(np.float32)
    scores[random.random(scores.shape) < np.linspace(0, 1, 30)[:, None]] = -np.inf
    values, places = top_k(torch.from_numpy(scores), k)
    order = np.argsort(-scores, kind="stable")[:, :k]
    assert np.array_equal(values, np.take_along_axis(scores, order, 1))
    assert np.array_equal(places[values > -np.inf], order[values > -np.inf])
