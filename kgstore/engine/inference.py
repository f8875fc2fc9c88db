"""Applying rules to queries: what they propose, and how strongly they back each answer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Adjacency, Floats, Ints
from kgstore.engine.compiled import (
    borrowing,
    edge_range,
    find_slot,
    has_edge,
    inlined,
    kernel,
    search,
)
from kgstore.engine.constant_rules import ConstantRules
from kgstore.engine.path_rules import PathRules
from kgstore.engine.walks import Body, WalkBuffers, follow

QUERY_EDGES = 60_000  # one query's path rules stop, best first, after this much work
CONSTANT_EDGES = 30_000
SAMPLED_FACTS = 2048  # of a query's entity, as bodies of rules with constants
RANKED = 64  # the rules' answers beyond this many are not told apart
AGREEMENT, HALF_AGREEMENT = 0.1, 3  # the most that further rules add, and the sum that adds half

TALLIES = (
    "rule_strength",
    "best_pca_precision",
    "second_pca_precision",
    "summed_pca_precision",
    "best_precision",
    "walk_probability",  # summed over rules, each weighted by its precision
    "walk_count",
    "best_one_step",
    "best_two_steps",
    "best_three_steps",
    "rule_count",
    "rule_share",  # each rule's precision, shared out among its answers
    "best_tail_constant",
    "summed_tail_constant",
    "best_head_constant",
    "summed_head_constant",
)
STRENGTH, BEST, SECOND, SUMMED, PRECISION, MASS, WALKS, BY_LENGTH = range(8)
COUNT, SHARE, TAIL_CONSTANT, HEAD_CONSTANT = 10, 11, 12, 14
# The tallies, and then how an answer compares with the query's other answers.
RULE_FEATURES = (*TALLIES, "rule_rank", "strength_gap", "share_of_walks", "share_of_rules")


@inlined
def rule_strength(best: Any, summed: Any) -> Any:
    """The best rule's precision, and a little for the others that agree. Of numbers or arrays."""
    return best + AGREEMENT * summed / (HALF_AGREEMENT + summed)


@kernel
def apply_rules(
    graph: Adjacency,
    back_slots: Ints,
    paths: PathRules,
    constants: ConstantRules,
    queries: Ints,
    offsets: Ints,
    tails: Ints,
    proposals: int,
    buffers: WalkBuffers,
    features: Floats,
) -> None:
    """Fill `features` for the answers `tails[offsets[q] : offsets[q + 1]]` of each query q.

    Each query's last `proposals` tails are -1 on entry. They become the rules' best answers
    among those that are neither known nor given already.
    """
    entity_count = len(graph.entity_slots) - 1
    tally = np.zeros((entity_count, len(TALLIES)), np.float32)
    touched, listed = np.empty(entity_count, np.int32), np.full(entity_count, -1, np.int32)
    top, strengths = np.empty(RANKED + 1, np.int64), np.empty(RANKED + 1, np.float32)
    for query in range(len(queries)):
        head, step = queries[query, 0], queries[query, 1]
        count = _tally_paths(graph, paths, head, step, buffers, tally, touched)
        count = _tally_constants(graph, back_slots, constants, head, step, tally, touched, count)
        first, last = edge_range(graph, head, step)
        for known in graph.targets[first:last]:
            listed[known] = query
        best, walks, shares = 0, 1e-9, 1e-9
        for entity in touched[:count]:
            row = tally[entity]
            summed = row[SUMMED] + row[WALKS] + row[TAIL_CONSTANT + 1] + row[HEAD_CONSTANT + 1]
            strength = max(row[BEST], row[TAIL_CONSTANT], row[HEAD_CONSTANT])
            row[STRENGTH] = strength = rule_strength(strength, summed)
            if listed[entity] == query:
                continue
            walks, shares, place = walks + row[MASS], shares + row[SHARE], best
            while place > 0 and strengths[place - 1] < strength:
                top[place], strengths[place] = top[place - 1], strengths[place - 1]
                place -= 1
            top[place], strengths[place], best = entity, strength, min(best + 1, RANKED)

        free, stop = offsets[query + 1] - proposals, offsets[query + 1]
        for given in tails[offsets[query] : free]:
            listed[given] = query
        for entity in top[: min(best, proposals)]:
            if listed[entity] != query:
                tails[free] = entity
                free += 1
        for place in range(offsets[query], min(free, stop)):
            row, out = tally[tails[place]], features[place]
            for column in range(len(TALLIES)):
                out[column] = row[column]
            ahead = 0
            while ahead < best and strengths[ahead] > row[STRENGTH]:
                ahead += 1
            out[-4] = ahead if row[STRENGTH] > 0 else RANKED
            out[-3] = row[STRENGTH] - (strengths[0] if best else 0)
            out[-2], out[-1] = min(row[MASS] / walks, 1), min(row[SHARE] / shares, 1)
        for entity in touched[:count]:
            tally[entity] = 0


@borrowing
def _tally_paths(
    graph: Adjacency,
    rules: PathRules,
    head: int,
    step: int,
    buffers: WalkBuffers,
    tally: Floats,
    touched: NDArray[np.int32],
) -> int:
    count = spent = 0
    for rule in range(rules.step_rules[step], rules.step_rules[step + 1]):
        if find_slot(graph, head, rules.bodies[rule, 0]) < 0:
            continue
        body = rules.bodies[rule]
        ends, cost, _ = follow(graph, head, body, buffers)
        pca, mean = rules.pca_precision[rule], rules.mean_pca_precision[rule]
        precision, surprise = rules.precision[rule], -np.log1p(-pca)
        by_length, share = BY_LENGTH + (body[1] >= 0) + (body[2] >= 0), mean / max(ends, 1)
        for i in range(ends):
            end = buffers.reached[0, i]
            if tally[end, STRENGTH] == 0:  # rules come in order, so the first is the best
                touched[count], tally[end, STRENGTH], tally[end, BEST] = end, 1, pca
                count += 1
            elif tally[end, SECOND] == 0:
                tally[end, SECOND] = pca
            tally[end, SUMMED] += surprise
            tally[end, PRECISION] = max(tally[end, PRECISION], precision)
            tally[end, MASS] += mean * buffers.tally[0, end, 0]
            tally[end, WALKS] += pca * (np.sqrt(buffers.tally[0, end, 1]) - 1)
            tally[end, by_length] = max(tally[end, by_length], pca)
            tally[end, COUNT] += 1
            tally[end, SHARE] += share
        spent += cost + 2 * ends
        if spent > QUERY_EDGES:
            break
    return count


@borrowing
def _tally_constants(
    graph: Adjacency,
    back_slots: Ints,
    rules: ConstantRules,
    head: int,
    step: int,
    tally: Floats,
    touched: NDArray[np.int32],
    count: int,
) -> int:
    # The tail is the constant: the head's other facts are the bodies.
    first = graph.slot_edges[graph.entity_slots[head]]
    last = graph.slot_edges[graph.entity_slots[head + 1]]
    for edge in range(first, last, (last - first) // SAMPLED_FACTS + 1):
        stop = rules.body_rules[back_slots[edge] + 1]
        place = search(rules.by_body_step, rules.body_rules[back_slots[edge]], stop, step ^ 1)
        while 0 <= place < stop and rules.by_body_step[place] == step ^ 1:
            rule = rules.by_body[place]
            end, precision = graph.slot_source[rules.head[rule]], rules.precision[rule]
            if tally[end, STRENGTH] == 0:
                touched[count], tally[end, STRENGTH] = end, 1
                count += 1
            tally[end, TAIL_CONSTANT] = max(tally[end, TAIL_CONSTANT], precision)
            tally[end, TAIL_CONSTANT + 1] += precision * precision
            place += 1
    # The head is the constant: every member of a body is an answer.
    slot, spent = find_slot(graph, head, step), 0
    for rule in range(rules.slot_rules[slot], rules.slot_rules[slot + 1] if slot >= 0 else 0):
        first, last = graph.slot_edges[rules.body[rule]], graph.slot_edges[rules.body[rule] + 1]
        if spent + last - first > CONSTANT_EDGES:
            continue
        spent, precision = spent + last - first, rules.precision[rule]
        for end in graph.targets[first:last]:
            if tally[end, STRENGTH] == 0:
                touched[count], tally[end, STRENGTH] = end, 1
                count += 1
            tally[end, HEAD_CONSTANT] = max(tally[end, HEAD_CONSTANT], precision)
            tally[end, HEAD_CONSTANT + 1] += precision * precision
    return count


@kernel
def conclusions(
    graph: Adjacency, step: int, body: Body, starts: Ints, limit: int, buffers: WalkBuffers
) -> Ints:
    """Up to `limit` rows of (start, end, walks) that the body joins and the step does not."""
    rows, count = np.empty((limit, 3), np.int64), 0
    for start in starts:
        for end in buffers.reached[0, : follow(graph, start, body, buffers)[0]]:
            if count == limit:
                return rows
            if not has_edge(graph, start, step, end):
                rows[count, 0], rows[count, 1], rows[count, 2] = (
                    start,
                    end,
                    buffers.tally[0, end, 1],
                )
                count += 1
    return rows[:count]
