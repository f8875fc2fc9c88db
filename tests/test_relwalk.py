"""RelWalk and the paper's four composers, against literal versions."""

import numpy as np
import pytest
import torch
from world import needs_gpu

from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.composers.network import Network, train_network, training_rules
from kgstore.models.composers.operators import OPERATORS, apply_operator, distances
from kgstore.models.embeddings import relwalk
from kgstore.models.scorers import new_scorer
from kgstore.models.training.trainer import Trainer

GRAPH = Graph(
    list("abcdefghijkl"),
    list("pqrstuvw"),
    np.random.default_rng(0).integers([12, 8, 12], size=(90, 3)),
)


def random_scorer(dimension=4, **changes):
    scorer = new_scorer("relwalk", GRAPH, dimension=dimension, **changes)
    for weights in scorer.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    return scorer


def score(scorer, head, step, tail):
    first, second = scorer.maps[step]
    return (first.T @ scorer.entities[head] + second.T @ scorer.entities[tail]).square().sum()


def skew(maps):
    return sum((r.T @ r - torch.eye(len(r))).square().sum() for r in maps)


def test_the_score_is_that_of_equation_4():
    scorer, edges = random_scorer(), torch.cartesian_prod(*map(torch.arange, (3, 16, 3)))
    expected = torch.stack([score(scorer, *edge) for edge in edges])
    torch.testing.assert_close(scorer.score_pairs(*edges.T), expected)


def test_the_loss_is_a_softmax_with_two_penalties(monkeypatch):
    monkeypatch.setattr(relwalk, "product_dtype", lambda _: torch.float32)
    scorer = random_scorer(batch_size=24, negatives=5, orthogonality=0.3, l2_weight=0.2)
    batch, slow = scorer.sampler(GRAPH, 0).batch(0), 0
    for block, step in enumerate(batch["steps"]):
        drawn = [*zip(batch["negatives"][block], batch["correction"][block], strict=True)][:-1]
        columns = (batch[name][block] for name in ("anchors", "answers", "weights"))
        for head, tail, weight in zip(*columns, strict=True):
            own = score(scorer, head, step, tail)
            others = [score(scorer, head, step, other) + c for other, c in drawn if other != tail]
            penalty = (
                0.3 * skew(scorer.maps[step])
                + 0.2 * scorer.entities[torch.stack([head, tail])].square().sum()
            )
            slow = slow + weight * (torch.stack([own, *others]).logsumexp(0) - own + penalty)
    fast, weights = scorer.loss(batch), list(scorer.parameters())
    torch.testing.assert_close(fast, slow)
    for a, b in zip(*(torch.autograd.grad(total, weights) for total in (fast, slow)), strict=True):
        torch.testing.assert_close(a.to_dense(), b, atol=1e-4, rtol=1e-4)


def test_the_penalty_keeps_the_matrices_orthogonal():
    def trained(weight):
        scorer = new_scorer("relwalk", GRAPH, dimension=4, epochs=40, orthogonality=weight)
        Trainer(scorer, device="cpu").fit(GRAPH)
        return skew(scorer.maps.flatten(0, 1))

    assert trained(3.0) < 0.1 * trained(0.0)


@pytest.mark.parametrize(
    ("name", "literal"),
    [("addition", np.add), ("product", np.dot), ("hadamard", np.multiply)],
)
def test_the_operators_are_those_of_equations_8_to_13(name, literal):
    scorer = random_scorer()
    composed, maps = (
        apply_operator(OPERATORS[name], scorer, (0, 3, 4)),
        scorer.maps.detach().numpy(),
    )
    for step, (a, b, c) in enumerate([(0, 3, 4), (5, 2, 1)]):  # the inverse is the mirrored path
        for side in (0, 1):
            expected = literal(literal(maps[a, side], maps[b, side]), maps[c, side])
            assert composed.maps[step, side].detach().numpy() == pytest.approx(expected, abs=1e-5)
    assert torch.equal(composed.entities, scorer.entities)


def test_the_distance_is_that_of_equation_20():
    scorer, composed = random_scorer(), torch.randn(2, 4, 4)
    expected = [(r1 - composed[0]).norm() + (r2 - composed[1]).norm() for r1, r2 in scorer.maps]
    torch.testing.assert_close(distances(scorer, composed), torch.stack(expected))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize(("dimension", "hidden"), [(20, [300]), (50, [600, 600])])
def test_the_network_learns_its_rules_and_is_saved(dimension, hidden, device):
    scorer = random_scorer(dimension).to(device)
    rules = np.array([(a, b, 8 + (a + b) // 2) for a in range(4) for b in range(4, 7)])
    network, _ = train_network(scorer, rules, seed=0)
    widths = [layer.out_features for layer in network.layers if isinstance(layer, torch.nn.Linear)]
    assert widths[:-1] == hidden
    bodies = scorer.maps[rules[:, 0]], scorer.maps[rules[:, 1]]
    composed = network(*bodies)
    assert [int(distances(scorer, maps).argmin()) for maps in composed] == rules[:, 2].tolist()
    loaded = Network.from_state(network.state_dict()).to(device)
    torch.testing.assert_close(loaded(*bodies), composed)
    assert apply_operator(network, scorer, (0, 4)).maps.isfinite().all()


def test_the_network_trains_on_mined_rules_and_says_when_they_are_too_few():
    def chains(count):
        ends = [("a", "first", "b"), ("b", "second", "c"), ("a", "both", "c")]
        return Graph.from_facts(
            (f"{h}{k}.{i}", f"{r}{k}", f"{t}{k}.{i}")
            for k in range(count)
            for i in range(5)
            for h, r, t in ends
        )

    graph = chains(4)
    rules = training_rules(graph, graph.relation_count).tolist()
    for rule in (("first0", "second0", "both0"), ("^second0", "^first0", "^both0")):
        assert [*map(graph.parse_step, rule)] in rules
    with pytest.raises(KgstoreError, match="too few: 3 with"):
        training_rules(chains(1), 3)
