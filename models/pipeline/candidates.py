"""Choosing, within a budget, which of all possible edges are worth a close look."""

from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Bools, Floats, Ints, places_in_groups
from kgstore.graph import Graph
from kgstore.models.pipeline.config import CandidateConfig
from kgstore.models.pipeline.features import Signals
from kgstore.models.signals.base import Search
from kgstore.models.signals.schema import Schema, Violation


@dataclass(frozen=True)
class SearchBudget:
    queries: int  # that are asked
    edges: int  # that are described and scored

    @classmethod
    def for_graph(cls, graph: Graph, effort: float, config: CandidateConfig) -> "SearchBudget":
        (least_queries, most_queries), (least_edges, most_edges) = config.queries, config.edges
        facts = len(graph.triples)
        queries = effort * min(config.scores / graph.entity_count, most_queries)
        usual = min(config.edges_per_fact * facts + least_edges, config.usual_edges)
        edges = effort * min(max(usual, facts), most_edges)
        return cls(max(int(queries), least_queries), max(int(edges), least_edges))


@dataclass(frozen=True)
class Candidates:
    triples: Ints  # from every signal: no fact, and no loop in a relation that has none
    conclusions: dict[str, Ints]  # each signal's, best first
    queries: Ints  # every (entity, step) that may lack an answer, the likeliest first
    missing: Floats  # how many answers each is thought to lack


def gather_candidates(signals: Signals, budget: SearchBudget, relations: Bools) -> Candidates:
    """The likeliest edges of the chosen relations, by the signals' reciprocal ranks."""
    graph, schema, config = signals.graph, signals.schema, signals.config.candidates
    queries, missing = _open_queries(schema, relations, config)
    search = Search(relations, queries[: budget.queries], missing, budget.queries, budget.edges)
    checked = config.checked_per_edge * budget.edges
    keys, votes, conclusions = [], [], dict[str, Ints]()
    for signal in signals.members.values():
        conclusions[signal.name] = triples = graph.once_each(signal.conclusions(search))
        keys.append(graph.keys(triples))
        votes.append(signal.config.share / np.arange(1, len(triples) + 1))
    distinct, back = np.unique(np.concatenate(keys), return_inverse=True)
    order = np.argsort(-np.bincount(back, np.concatenate(votes)), kind="stable")
    likely = _fairly(graph.unkeyed(distinct[order]), checked, config)
    violations, unusual = schema.violations(likely), int(config.unusual_share * budget.edges)
    chosen = [
        _fairly(likely[violations == Violation.NONE], budget.edges - unusual, config),
        _fairly(likely[violations > Violation.LOOP], unusual, config),
    ]
    return Candidates(
        graph.with_triples(np.concatenate(chosen)).triples, conclusions, queries, missing
    )


def _open_queries(schema: Schema, relations: Bools, config: CandidateConfig) -> tuple[Ints, Floats]:
    graph, slots, sizes = schema.graph, schema.graph.adjacency, schema.domain_sizes
    keys = [slots.slot_source.astype(np.int64) * graph.step_count + slots.slot_step]
    # An entity may also lack a step altogether, if others like it tend to have that step.
    shared = schema.together.tocoo()
    chances = shared.data / (sizes[shared.row] + schema.config.smoothing)
    lacking = (sizes[shared.row] - shared.data) * relations[shared.col // 2]
    order = np.argsort(-chances, kind="stable")
    order = order[(lacking[order] > 0) & (chances[order] >= config.min_step_chance)]
    for pair in order[np.cumsum(sizes[shared.row[order]]) <= config.empty_queries]:
        keys.append(schema.domain(shared.row[pair]) * graph.step_count + shared.col[pair])
    newcomers = schema.newcomers.tocoo()
    likely = newcomers.data >= config.min_step_chance
    keys.append(newcomers.row[likely].astype(np.int64) * graph.step_count + newcomers.col[likely])
    queries = np.column_stack(np.divmod(np.unique(np.concatenate(keys)), graph.step_count))
    queries = np.random.default_rng(0).permutation(queries[relations[queries[:, 1] // 2]])
    missing = schema.describe(queries).missing
    order = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
    return queries[order], missing[order]


def _fairly(triples: Ints, count: int, config: CandidateConfig) -> Ints:
    """About the first `count`, with some of the places shared equally among the relations."""
    by_relation = np.argsort(triples[:, 1], kind="stable")
    relations = triples[by_relation, 1]
    places = np.empty(len(triples), np.int64)
    places[by_relation] = places_in_groups(relations)
    reserved = places < config.equal_share * count // max(len(np.unique(relations)), 1)
    return triples.compress(reserved | (np.cumsum(~reserved) <= count - reserved.sum()), 0)
