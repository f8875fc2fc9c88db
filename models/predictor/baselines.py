"""Three obvious ways to list missing edges, which a predictor has to beat."""

import numpy as np

from kgstore.adjacency import Ints
from kgstore.models.predictor.batches import as_triples
from kgstore.models.predictor.proposals import Proposals
from kgstore.models.predictor.schema import Schema

LENGTH = 50_000


def baselines(schema: Schema, proposals: Proposals) -> dict[str, Ints]:
    """Each baseline's triples, best first."""
    return {
        "missing reverse": missing_reverse(schema)[:LENGTH],
        "most popular": most_popular(schema, proposals)[:LENGTH],
        "rules alone": proposals.by_rules[:LENGTH],
    }


def missing_reverse(schema: Schema) -> Ints:
    """The reverse of each fact that lacks one, from the most symmetric relation down."""
    graph = schema.graph
    reverses: Ints = np.random.default_rng(0).permutation(graph.triples[:, ::-1])
    reverses = reverses[~graph.contains(reverses) & (schema.symmetry[reverses[:, 1]] > 0)]
    ordered: Ints = reverses[np.argsort(-schema.symmetry[reverses[:, 1]], kind="stable")]
    return ordered


def most_popular(schema: Schema, proposals: Proposals) -> Ints:
    """Each open query's commonest answer, ordered by that answer's share and the query's need."""
    graph, slots = schema.graph, schema.graph.adjacency
    sizes = np.diff(slots.slot_edges)
    by_size = np.argsort(sizes, kind="stable")
    favourite, share = np.zeros(graph.step_count, np.int64), np.zeros(graph.step_count)
    steps = slots.slot_step[by_size] ^ 1
    favourite[steps], share[steps] = slots.slot_source[by_size], sizes[by_size]  # the last one wins
    asked = proposals.queries[:, 1]
    chances = np.minimum(proposals.missing, 1) * share[asked] / np.maximum(schema.holders[asked], 1)
    order = np.argsort(-chances, kind="stable")[: 4 * LENGTH]
    triples = as_triples(np.column_stack([proposals.queries[order], favourite[asked[order]]]))
    triples = triples[np.sort(np.unique(graph.keys(triples), return_index=True)[1])]
    return triples.compress(~graph.contains(triples) & (schema.objections(triples) == 0), 0)
