"""Obvious ways to list missing edges, which a predictor has to beat."""

import numpy as np

from kgstore.adjacency import Ints, as_triples
from kgstore.models.pipeline.candidates import Candidates
from kgstore.models.pipeline.features import Signals
from kgstore.models.signals.schema import Schema, Violation

LENGTH = 50_000  # far more than the audit reads
POPULAR_QUERIES = 4 * LENGTH  # most of their answers turn out to be facts


def baselines(signals: Signals, candidates: Candidates) -> dict[str, Ints]:
    """Each baseline's triples, best first."""
    found = {
        "missing reverse": _missing_reverse(signals.schema),
        "most popular": _popular(signals.schema, candidates),
    }
    members = signals.members.values()
    found |= {own.baseline: candidates.conclusions[own.name] for own in members if own.baseline}
    return {name: triples[:LENGTH] for name, triples in found.items()}


def _missing_reverse(schema: Schema) -> Ints:
    """The reverse of each fact that lacks one, from the most symmetric relation down."""
    graph, symmetry = schema.graph, schema.relations.symmetry
    reverses: Ints = np.random.default_rng(0).permutation(graph.triples[:, ::-1])
    reverses = reverses[~graph.contains(reverses) & (symmetry[reverses[:, 1]] > 0)]
    return reverses.take(np.argsort(-symmetry[reverses[:, 1]], kind="stable"), 0)


def _popular(schema: Schema, candidates: Candidates) -> Ints:
    """Each open query's commonest answer, ordered by that answer's share and the query's need."""
    graph, slots, asked = schema.graph, schema.graph.adjacency, candidates.queries[:, 1]
    sizes = np.diff(slots.slot_edges)
    by_size = np.argsort(sizes, kind="stable")
    favourite, share = np.zeros(graph.step_count, np.int64), np.zeros(graph.step_count)
    steps = slots.slot_step[by_size] ^ 1
    favourite[steps], share[steps] = slots.slot_source[by_size], sizes[by_size]  # the last one wins
    need = np.minimum(candidates.missing, 1)
    chances = need * share[asked] / np.maximum(schema.domain_sizes[asked], 1)
    order = np.argsort(-chances, kind="stable")[:POPULAR_QUERIES]
    triples = as_triples(np.column_stack([candidates.queries[order], favourite[asked[order]]]))
    triples = triples[np.sort(np.unique(graph.keys(triples), return_index=True)[1])]
    possible = schema.violations(triples) == Violation.NONE
    return triples.compress(~graph.contains(triples) & possible, 0)
