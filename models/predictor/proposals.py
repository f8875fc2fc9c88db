"""Choosing, within a budget, which of all possible edges are worth a close look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Bools, Floats, Ints
from kgstore.engine.inference import conclusions
from kgstore.engine.walks import Walker
from kgstore.graph import Graph
from kgstore.models.predictor.batches import (
    as_triples,
    each_chunk,
    leaders,
    log_total,
    score_unknown,
)
from kgstore.models.predictor.composed import MAX_RULES
from kgstore.models.predictor.features import RANKED, Sources
from kgstore.models.predictor.schema import QUERY_FEATURES, Schema
from kgstore.threads import in_parallel

ANSWERS_PER_QUERY = 32
MIN_RULE_CONFIDENCE = 0.02
CONCLUSIONS_PER_EDGE = 30  # how many of the rules' conclusions are listed for each edge kept
EMPTY_QUERIES = 2_000_000  # queries with no answer yet that are weighed up


@dataclass(frozen=True)
class Budget:
    queries: int  # that the embedding answers
    edges: int  # that are described and scored

    @classmethod
    def for_graph(cls, graph: Graph, effort: float) -> "Budget":
        queries = min(8e8 / graph.entity_count, 40_000)
        edges = min(4 * len(graph.triples) + 2000, 80_000)
        return cls(max(int(effort * queries), 500), max(int(effort * edges), 2000))


@dataclass(frozen=True)
class Proposals:
    """Triples that are not facts. All but the first are in order, best first."""

    triples: Ints  # from every source, without the impossible
    by_rules: Ints
    queries: Ints  # (entity, step)
    missing: Floats  # how many answers each query is thought to lack


def propose(sources: Sources, budget: Budget, relations: Bools) -> Proposals:
    """The likeliest edges of the chosen relations, by embedding, rule and composed relation."""
    graph, schema = sources.graph, sources.schema
    queries, missing = open_queries(schema, relations)
    asked = queries[: budget.queries]
    by_rules = rule_conclusions(sources, relations, CONCLUSIONS_PER_EDGE * budget.edges)
    ordered = [
        (_by_embedding(sources, asked, missing), 0.5),
        (by_rules, 0.45),
        (_by_composition(sources, asked, budget.queries // 4), 0.05),
    ]
    chosen = []
    for triples, share in ordered:
        likely = _fairly(triples, int(4 * share * budget.edges))
        chosen.append(_fairly(likely[schema.objections(likely) == 0], int(share * budget.edges)))
    return Proposals(graph.with_triples(np.concatenate(chosen)).triples, by_rules, queries, missing)


def open_queries(schema: Schema, relations: Bools) -> tuple[Ints, Floats]:
    """Queries that may lack an answer, and how many each is expected to lack, the most first."""
    graph, slots = schema.graph, schema.graph.adjacency
    keys = [slots.slot_source.astype(np.int64) * graph.step_count + slots.slot_step]
    # An entity may also lack a step altogether, if others like it tend to have that step.
    shared = schema.together.tocoo()
    chances = shared.data / (schema.holders[shared.row] + 2)
    lacking = (schema.holders[shared.row] - shared.data) * relations[shared.col // 2]
    order = np.argsort(-chances, kind="stable")
    order = order[(lacking[order] > 0) & (chances[order] >= 0.05)]
    for pair in order[np.cumsum(schema.holders[shared.row[order]]) <= 4 * EMPTY_QUERIES]:
        keys.append(schema.holders_of(shared.row[pair]) * graph.step_count + shared.col[pair])
    queries = np.column_stack(np.divmod(np.unique(np.concatenate(keys)), graph.step_count))
    queries = np.random.default_rng(0).permutation(queries[relations[queries[:, 1] // 2]])
    missing = schema.describe(queries[:, 0], queries[:, 1])[:, QUERY_FEATURES.index("missing")]
    order = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
    return queries[order], missing[order]


def rule_conclusions(sources: Sources, relations: Bools, limit: int) -> Ints:
    """What the most confident path rules conclude, ordered by best rule and then by the rest."""
    graph, rules, heads = sources.graph, sources.rules, sources.rules.heads
    order = np.argsort(-rules.confidence, kind="stable")
    wanted = (heads % 2 == 0) & relations[heads // 2] & (rules.confidence >= MIN_RULE_CONFIDENCE)
    order = order[wanted[order]]
    # The counts may be of another graph, so each rule gets room to spare, up to a fair share.
    room = np.minimum(1.5 * (rules.pairs - rules.support) + 0.3 * rules.support + 100, limit / 4)
    order = order[np.cumsum(room[order]) <= 1.5 * limit]

    def conclude(job: Ints) -> list[tuple[Ints, NDArray[np.float64], NDArray[np.float64]]]:
        walker, found = Walker.create(graph.entity_count), []
        for rule in job:
            body, confidence = rules.bodies[rule], float(rules.confidence[rule])
            starts = np.random.default_rng(rule).permutation(sources.schema.holders_of(body[0]))
            rows = conclusions(graph.adjacency, heads[rule], body, starts, int(room[rule]), walker)
            weights, rows[:, 2], rows[:, 1] = (
                confidence * np.sqrt(rows[:, 2]),
                rows[:, 1],
                heads[rule] // 2,
            )
            found.append((graph.keys(rows), np.full(len(rows), confidence), weights))
        return found

    found = [rows for job in in_parallel(conclude, np.array_split(order, 16)) for rows in job]
    if not found:
        return np.empty((0, 3), np.int64)
    keys, confidences, weights = map(np.concatenate, zip(*found, strict=True))
    keys, first, back = np.unique(keys, return_index=True, return_inverse=True)
    summed = np.bincount(back, weights)
    return graph.unkeyed(keys[np.argsort(-confidences[first] - 0.1 * summed / (3 + summed))])


def _by_embedding(sources: Sources, queries: Ints, missing: Floats) -> Ints:
    """Each query's best answers, ordered by the chance that they are among those it lacks."""

    def answer(chunk: Ints) -> tuple[Ints, Floats]:
        scores = score_unknown(sources.scorer, sources.graph, queries[chunk], queries[chunk, 1])
        best, tails = leaders(scores, RANKED)
        shares = np.exp(best - log_total(best)[:, None])
        shares[:, ANSWERS_PER_QUERY:] = 0
        rows = np.nonzero(shares > 0)[0]
        edges = np.column_stack([queries[chunk[rows]], tails[shares > 0]])
        return edges, shares[shares > 0] * missing[chunk[rows]]

    if not (found := each_chunk(answer, sources.chunks(queries))):
        return np.empty((0, 3), np.int64)
    edges, chances = map(np.concatenate, zip(*found, strict=True))
    keys, back = np.unique(sources.graph.keys(as_triples(edges)), return_inverse=True)
    return sources.graph.unkeyed(keys[np.argsort(-np.bincount(back, chances), kind="stable")])


def _by_composition(sources: Sources, queries: Ints, limit: int) -> Ints:
    """What every composed relation proposes for its rule's head, the best fitting first."""
    if (composed := sources.composed) is None:
        return np.empty((0, 3), np.int64)
    graph = sources.graph
    heads = [graph.relation(rule.head) for rule in composed.rules]
    costs = np.bincount(heads, minlength=graph.relation_count)[queries[:, 1] // 2]
    queries = queries[(costs > 0) & (np.cumsum(costs) <= limit)]

    def answer(chunk: Ints) -> Ints:
        rows, tails = composed.propose(queries[chunk], 4, MAX_RULES)
        return np.column_stack([queries[chunk[rows]], tails])

    jobs = np.array_split(np.argsort(queries[:, 1]), limit * graph.entity_count // 2**22 + 1)
    edges = np.concatenate(each_chunk(answer, jobs))
    return as_triples(edges[np.argsort(-composed.margins(edges, MAX_RULES)[0], kind="stable")])


def _fairly(triples: Ints, count: int) -> Ints:
    """About the first `count`, with a quarter of the places shared equally among the relations."""
    by_relation = np.argsort(triples[:, 1], kind="stable")
    relations = triples[by_relation, 1]
    places = np.empty(len(triples), np.int64)
    places[by_relation] = np.arange(len(triples)) - np.searchsorted(relations, relations)
    reserved = places < count // (4 * max(len(np.unique(relations)), 1))
    return triples.compress(reserved | (np.cumsum(~reserved) <= count - reserved.sum()), 0)
