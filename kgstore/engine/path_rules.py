"""Rules whose body is a path of one to three steps, mined within a budget of work."""

from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Adjacency, Bools, Floats, Ints, inverse_paths
from kgstore.engine.bodies import likely_bodies
from kgstore.engine.compiled import borrowing, edge_range, find_slot, kernel
from kgstore.engine.walks import Body, WalkBuffers, follow
from kgstore.graph import Graph
from kgstore.threads import in_parallel

UNSEEN_PAIRS = 5  # added to a rule's failures, so that two out of two is not certainty
MIN_PCA_PRECISION = 0.002
MIN_STARTS = 8  # a body is followed from this many entities, whatever it costs


class PathRules(NamedTuple):
    """Rules by the step that they predict, the most precise first. A rule's mirror is listed."""

    step_rules: Ints  # (2R + 1,) step s has rules step_rules[s] : step_rules[s + 1]
    bodies: Body  # (N, 3)
    pairs: Floats  # (N,) pairs that the body joins
    support: Floats  # (N,) those of them that are facts
    exact: Bools  # (N,) False where the counts are scaled up from a sample
    precision: Floats  # (N,) support over pairs
    pca_precision: Floats  # (N,) the same from only the entities that have some answer, as AMIE's
    mean_pca_precision: Floats  # (N,) the same again, with each such entity counting equally

    @property
    def heads(self) -> Ints:
        return np.repeat(np.arange(len(self.step_rules) - 1), np.diff(self.step_rules))


def mine_path_rules(graph: Graph, budget: float, seed: int) -> PathRules:
    """Mine with about `budget` edge visits. Counting work, not seconds, lets a seed repeat."""
    random = np.random.default_rng(seed)
    adjacency, slots = graph.adjacency, graph.edge_slots
    facts = _grouped(random.permutation(graph.triples), 1, graph.relation_count)
    by_step = random.permutation(np.column_stack([adjacency.slot_source, adjacency.slot_step]))
    domains = [rows[:, 0].copy() for rows in _grouped(by_step, 1, graph.step_count)]
    # Large relations get more of the budget, since they have more of the missing facts.
    shares = np.sqrt([len(rows) for rows in facts])
    budgets = budget * shares / shares.sum()

    def mine(relation: int) -> list[tuple[Body, Floats]]:
        own, bodies = budgets[relation], np.empty((0, 3), np.int32)
        if len(facts[relation]):
            count = int(np.clip(np.sqrt(own) / 30, 10, 300))
            bodies = likely_bodies(adjacency, *slots, facts[relation], int(own / 5), count)
        buffers, each = WalkBuffers.create(graph.entity_count), int(own / 5 / max(len(bodies), 1))
        marks = np.zeros(graph.entity_count, np.bool_)
        found = []
        for step, tried in ((2 * relation, bodies), (2 * relation + 1, inverse_paths(bodies))):
            counts = [
                _count(adjacency, step, body, domains[step], domains[body[0]], each, buffers, marks)
                for body in tried
            ]
            found.append(_useful(tried, np.array(counts, np.float32).reshape(-1, 6)))
        return found

    mined = [rules for pair in in_parallel(mine, range(graph.relation_count)) for rules in pair]
    pairs, support, exact, *ratios = np.concatenate([counts for _, counts in mined]).T.copy()
    offsets = np.cumsum([0] + [len(bodies) for bodies, _ in mined])
    all_bodies = np.concatenate([bodies for bodies, _ in mined])
    return PathRules(offsets, all_bodies, pairs, support, exact > 0, *ratios)


def _grouped(rows: np.ndarray, column: int, count: int) -> list[np.ndarray]:
    rows = rows[np.argsort(rows[:, column], kind="stable")]
    return np.split(rows, np.searchsorted(rows[:, column], np.arange(1, count)))


def _useful(bodies: Body, counts: Floats) -> tuple[Body, Floats]:
    order = np.argsort(-counts[:, 4], kind="stable")
    order = order[(counts[order, 1] >= 2) & (counts[order, 4] >= MIN_PCA_PRECISION)]
    return bodies[order], counts[order]


@kernel
def _count(
    graph: Adjacency,
    step: int,
    body: Body,
    with_head: Ints,
    with_body: Ints,
    budget: int,
    buffers: WalkBuffers,
    marks: Bools,
) -> tuple[float, float, float, float, float, float]:
    """The columns of `PathRules` from `pairs` on, for one rule.

    Entities with and without an answer are sampled apart, since either group may be rare.
    """
    pairs, scale, hits, precisions, starts, exact = np.zeros(2), np.ones(2), 0, 0.0, 0, True
    for group in range(2):
        entities = with_body if group else with_head
        spent = tried = 0
        for i, entity in enumerate(entities):
            if spent > budget and (tried >= MIN_STARTS or spent > 8 * budget):
                scale[group], exact = len(entities) / i, False
                break
            spent += 8
            if (find_slot(graph, entity, step if group else body[0]) >= 0) == (group == 1):
                continue
            count, cost, whole = follow(graph, entity, body, buffers)
            spent, tried, exact = spent + cost, tried + 1, exact and whole
            pairs[group] += count
            if group == 0 and count:
                right = _answers_among(graph, entity, step, buffers.reached[0, :count], marks)
                hits, precisions, starts = hits + right, precisions + right / count, starts + 1
    total = pairs[0] * scale[0] + pairs[1] * scale[1]
    pca_precision = hits / (pairs[0] + UNSEEN_PAIRS)
    precision = hits * scale[0] / (total + UNSEEN_PAIRS * scale[0])
    return (
        total,
        hits * scale[0],
        1.0 if exact else 0.0,
        precision,
        pca_precision,
        precisions / (starts + 2),
    )


@borrowing
def _answers_among(graph: Adjacency, entity: int, step: int, ends: Body, marks: Bools) -> int:
    first, last = edge_range(graph, entity, step)
    for edge in range(first, last):
        marks[graph.targets[edge]] = True
    right = 0
    for end in ends:
        right += marks[end]
    for edge in range(first, last):
        marks[graph.targets[edge]] = False
    return right
