"""The translation models' scores, losses and samples, against slow and literal versions."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kgstore.adjacency import both_ways
from kgstore.engine.paths import steps_of
from kgstore.engine.reliability import ReliablePaths
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.embeddings.blocks import blocks_of
from kgstore.models.embeddings.translation import TRANSLATIONS, geometry, transr
from kgstore.models.embeddings.translation.rpe import PTransE
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Schedule, Trainer

GRAPH = Graph(
    list("abcdefghijkl"), list("pqr"), np.random.default_rng(0).integers([12, 3, 12], size=(50, 3))
)
EDGES = {*map(tuple, both_ways(GRAPH.triples).tolist())}
MODELS = ["transe", "transr", "ptranse", "rpe-initial", "rpe-pc", "rpe-acom", "rpe-mcom"]
MODELS += ["rpe-pc-acom", "rpe-pc-mcom"]


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    for module in (geometry, transr):
        monkeypatch.setattr(module, "product_dtype", lambda _: torch.float32)


def random_scorer(model, **changes):
    """With weights of a size that puts some projected entities past the norm limit."""
    scorer = new_scorer(model, GRAPH, dimension=5, norm_limit=1.0, **changes)
    for weights in scorer.parameters():
        torch.nn.init.normal_(weights, std=0.45)
    scorer.observe(GRAPH)
    return scorer


def length(scorer, vector):
    return vector.abs().sum() if scorer.settings.norm == 1 else vector.square().sum()


def matrix(scorer, path):
    m, n = scorer.shape
    if scorer.projections is None:
        return torch.eye(m, n)
    parts = [scorer.projections[step].view(m, n) for step in path]
    if scorer.settings.projection == "acom" or len(path) == 1:
        return sum(parts) / len(parts)
    joined = parts[0] @ torch.eye(n, m) @ parts[1]
    return joined / joined.norm() * (parts[0].norm() + parts[1].norm()) / 2


def distance(scorer, head, path, tail):
    """‖h_p + p* - t_p‖, of eqs. 3 to 7."""
    h, t = (matrix(scorer, path) @ scorer.entities[entity] for entity in (head, tail))
    if scorer.projections is not None:
        h, t = (end / end.norm().clamp(min=1) for end in (h, t))
    return length(scorer, h + sum(scorer.relations[step] for step in path) - t)


def path_distance(scorer, head, step, tail, path):
    if isinstance(scorer, PTransE):
        return length(scorer, sum(scorer.relations[s] for s in path) - scorer.relations[step])
    return distance(scorer, head, path, tail)


@pytest.mark.parametrize(("norm", "m"), [(1, 5), (2, 3), (1, 7)])
@pytest.mark.parametrize("model", MODELS)
@torch.no_grad()
def test_scores_are_those_of_equations_7_and_12(model, norm, m):
    scorer = random_scorer(model, norm=norm, relation_dimension=m, bonus=5.0)
    weight, paths = scorer.settings.path_weight, ReliablePaths(GRAPH, scorer.settings.threshold)
    triples = [(h, r, t) for r, h, t in product(range(6), (0, 5), range(12))]
    plain = [-distance(scorer, h, [r], t) - distance(scorer, t, [r ^ 1], h) for h, r, t in triples]
    full, found = torch.stack(plain), paths.evidence(np.array(triples))
    for row, edge, path, _, share in zip(*found, strict=True):
        full[row] += weight * share * (5 - path_distance(scorer, *edge, steps_of(path))).relu()
    assert (full > torch.stack(plain)).any() == bool(weight)

    heads, steps, tails = torch.tensor(triples).T
    for actual, expected in (
        (scorer.score_pairs(heads, steps, tails), plain),
        (scorer.score_all(heads[::12], steps[::12]), plain),
        (scorer.judge(heads, steps, tails), full),
        (scorer.rank_all(heads[::12], steps[::12]), full),
    ):
        assert actual.flatten().tolist() == pytest.approx([*map(float, expected)], abs=1e-4)


@torch.no_grad()
def test_the_bonus_goes_to_the_best_answers_and_to_neighbours():
    scorer = random_scorer("rpe", bonus=50.0, shortlist=3)
    heads, steps = torch.arange(12), torch.zeros(12, dtype=torch.int64)
    plain, ranked = scorer.score_all(heads, steps), scorer.rank_all(heads, steps)
    beyond = 0
    for head in range(12):
        order = plain[head].argsort(descending=True).tolist()
        linked = [t for t in order if any((head, r, t) in EDGES for r in range(6))]
        full = scorer.judge(heads[[head] * 12], steps, torch.arange(12))
        expected = [(full if t in order[:3] + linked else plain[head])[t] for t in range(12)]
        assert ranked[head].tolist() == pytest.approx([*map(float, expected)], abs=1e-4)
        beyond += (ranked[head] > plain[head])[order[3:]].sum()
    assert beyond


@pytest.mark.parametrize("model", [name for name in TRANSLATIONS if name.startswith("rpe")])
def test_every_kind_of_rpe_trains_on_paths(model):
    assert len(new_scorer(model, GRAPH).sampler(GRAPH, 0).batch(0)["paths"])


def blocks(scorer, batch):
    """Each block's number, path and margin."""
    paths = [(step,) for step in batch["steps"].tolist()] + [*map(steps_of, batch["paths"].numpy())]
    for block, path in enumerate(paths):
        own = block < len(batch["steps"])
        yield block, path, scorer.settings.margin if own else scorer.settings.path_margin


def contrast(scorer, batch, block, place, margin, answer, measure):
    """The loss of one answer: eqs. 9 and 10, or the softmax."""
    negatives, right = batch["negatives"][block], measure(answer)
    if scorer.settings.loss == "margin":
        false = batch["false"][block, place]
        own = negatives.view(-1, len(false))[place][false]
        return sum((right + margin - measure(wrong)).relu() for wrong in own)
    correction = batch["correction"][block]
    pairs = zip(negatives, correction, strict=True)
    logits = [c - measure(wrong) for wrong, c in pairs if wrong != answer and c.isfinite()]
    return right + torch.stack([-right, *logits]).logsumexp(0)


def literal_loss(scorer, batch):
    total, signs = 0, batch["signs"].expand_as(batch["anchors"])
    of_steps = {name.removeprefix("path/"): x for name, x in batch.items() if "/" in name}
    for block, path, margin in blocks(scorer, batch):
        for place, anchor in enumerate(batch["anchors"][block]):
            if isinstance(scorer, PTransE) and (k := block - len(batch["steps"])) >= 0:
                where = (of_steps, k, place, margin, batch["path_steps"][k, place])

                def measure(step, path=path):
                    return path_distance(scorer, None, step, None, path)
            else:
                where = (batch, block, place, margin, batch["answers"][block, place])

                def measure(other, path=path, anchor=anchor, sign=int(signs[block, place])):
                    head, tail = (anchor, other)[::sign]
                    return distance(scorer, head, path, tail)

            total = total + batch["weights"][block, place] * contrast(scorer, *where, measure)
    return total


@pytest.mark.parametrize(("loss", "norm"), [("margin", 1), ("softmax", 2), ("softmax", 1)])
@pytest.mark.parametrize("model", ["transr", "ptranse", "rpe-pc", "rpe-acom", "rpe-pc-mcom"])
def test_the_loss_and_its_gradient_are_those_of_equation_8(model, loss, norm):
    changes = {"relation_dimension": 4, "batch_size": 16, "negatives": 4, "margin": 0.5}
    scorer = random_scorer(model, loss=loss, norm=norm, **changes)
    batch, weights = scorer.sampler(GRAPH, 0).batch(0), list(scorer.parameters())
    fast, slow = scorer.loss(batch), literal_loss(scorer, batch)
    assert fast.item() == pytest.approx(slow.item(), rel=1e-4)
    for a, b in zip(*(torch.autograd.grad(total, weights) for total in (fast, slow)), strict=True):
        torch.testing.assert_close(a.to_dense(), b, atol=1e-4, rtol=1e-4)


def edges_of(scorer, batch):
    """Each (head, path, tail) of a batch, its weight, and whether it is a fact or a fact's path."""
    signs = batch["signs"].expand_as(batch["anchors"])
    for block, path, _ in blocks(scorer, batch):
        columns = (
            x[block].tolist() for x in (batch["anchors"], batch["answers"], batch["weights"], signs)
        )
        for anchor, answer, weight, sign in zip(*columns, strict=True):
            head, tail = (anchor, answer)[:: int(sign)]
            yield (head, path, tail), weight, block < len(batch["steps"])


def test_an_epoch_holds_each_edge_once_and_its_paths_by_their_weights():
    scorer, epochs = random_scorer("rpe-acom", path_weight=0.5, batch_size=64), 150
    sampler, drawn, due = scorer.sampler(GRAPH, 0), Counter(), Counter()
    for index in range(epochs * sampler.batches_per_epoch):
        for edge, weight, is_fact in edges_of(scorer, sampler.batch(index)):
            drawn[is_fact, edge] += weight / epochs
    for _, (head, _, tail), path, _, weight in zip(*scorer.paths.of_facts, strict=True):
        due[head, steps_of(path), tail] += 0.5 * weight
    facts = {edge: weight for (is_fact, edge), weight in drawn.items() if is_fact}
    assert facts == pytest.approx({(h, (r,), t): 1 for h, r, t in EDGES})
    assert {edge for is_fact, edge in drawn if not is_fact} <= set(due)
    assert sum(abs(drawn[False, edge] - due[edge]) for edge in due) < 0.25 * due.total()


@pytest.mark.parametrize("model", ["rpe-acom", "rpe-pc"])
def test_negatives_stand_for_each_entity_once_unless_its_type_is_wrong(model):
    sampler = random_scorer(model, negatives=8).sampler(GRAPH, 0)
    steps, random = np.zeros(4000, np.int64), np.random.default_rng(0)
    drawn = sampler.negatives(random, steps[:, None], steps)
    found = np.bincount(drawn["negatives"].ravel(), np.exp(drawn["correction"]).ravel()) / 4000
    tails = Counter(t for _, r, t in EDGES if r == 0)
    unseen = ([*tails.values()].count(1) + 1) / (tails.total() + 1) if model == "rpe-pc" else 1
    assert len(tails) < 12
    assert found == pytest.approx([1 if t in tails else unseen for t in range(12)], rel=0.15)


def test_constrained_negatives_come_from_the_ends_of_the_step_or_path():
    scorer = random_scorer("rpe-pc", loss="margin", negatives=4)
    batch = scorer.sampler(GRAPH, 0).batch(0)
    assert len(batch["paths"])
    for block, path, _ in blocks(scorer, batch):
        signs = batch["signs"][block]
        for sign, negatives in zip(
            signs, batch["negatives"][block].view(len(signs), -1), strict=True
        ):
            step = path[-1] if sign > 0 else path[0] ^ 1
            assert set(negatives.tolist()) <= {t for _, r, t in EDGES if r == step}


def test_bernoulli_sampling_mostly_corrupts_the_one_end_and_marks_facts():
    graph = Graph.from_facts([(f"h{i % 10}", "has", f"t{i}") for i in range(90)])
    sampler = new_scorer("rpe-paper-classify-wn11", graph, negatives=3).sampler(graph, 0)
    batches = [sampler.batch(index) for index in range(10)]
    answers = torch.cat([batch["answers"][batch["weights"] > 0] for batch in batches])
    assert (answers < 10).float().mean() == pytest.approx(9 / (9 + 1), abs=0.03)
    batch = batches[0]
    at_head, same = (
        batch["answers"] < 10,
        batch["negatives"].view_as(batch["false"]) == batch["answers"][..., None],
    )
    assert torch.equal(batch["false"][at_head], ~same[at_head])  # a tail has only the one head


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
def test_training_keeps_the_norm_limits(optimizer):
    scorer = new_scorer("rpe", GRAPH, optimizer=optimizer, norm_limit=0.5, learning_rate=1.0)
    Trainer(scorer, device="cpu").fit(GRAPH, schedule=Schedule(epochs=1))
    for table in (scorer.entities, scorer.relations):
        assert table.norm(dim=1).max().item() == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize(("start", "path_weight"), [("transe", 0), ("initial", 1)])
def test_a_model_starts_from_the_simpler_model_and_identity_matrices(start, path_weight):
    scorer = new_scorer("rpe", GRAPH, dimension=4, start=start, epochs=2)
    torch.manual_seed(0)
    simpler = scorer.warm_start()
    assert (simpler.projections, simpler.settings.path_weight) == (None, path_weight)
    Trainer(simpler, device="cpu").fit(GRAPH)
    torch.manual_seed(0)
    scorer.rate_factor = lambda _: 0.0
    Trainer(scorer, device="cpu").fit(GRAPH)
    heads, steps = torch.arange(6), torch.arange(6)
    torch.testing.assert_close(scorer.score_all(heads, steps), simpler.score_all(heads, steps))


@given(st.lists(st.integers(0, 4)), st.integers(1, 4))
def test_blocks_hold_each_position_once_beside_others_of_its_key(keys, size):
    keys = np.array(keys, np.int64)
    places, real = blocks_of(keys, size)
    assert sorted(places[real]) == list(range(len(keys)))
    assert (keys[places] == keys[places[:, :1]]).all()


@pytest.mark.parametrize(
    "change", [{"norm": 3}, {"projection": "sum"}, {"threshold": 1.0}, {"bonus": -1.0}]
)
def test_a_bad_setting_is_named(change):
    with pytest.raises(KgstoreError, match=f"setting {next(iter(change))} must be"):
        new_scorer("rpe", GRAPH, **change)
