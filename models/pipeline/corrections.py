"""What a wrong fact should probably be: the same but for one end, its direction or relation."""

from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Ints, answer_counts, as_edges, as_triples, both_ways, places_in_groups
from kgstore.graph import Graph
from kgstore.models.embeddings.scoring import in_query_order, score_edges
from kgstore.models.pipeline.confidence import Confidence
from kgstore.models.pipeline.features import QueryBatch, Signals
from kgstore.models.signals.base import PRIOR
from kgstore.models.signals.schema import Violation
from kgstore.threads import map_chunks

KINDS = Violation.HEAD_KIND, Violation.TAIL_KIND


class Alternatives(NamedTuple):
    rows: Ints  # the suspect that each is for
    triples: Ints


def corrections(signals: Signals, suspects: Ints, known: Graph) -> Alternatives:
    """At most one for each suspect, and none that is `known`. The signals must not see those."""
    config, places = signals.config.doubt, np.arange(len(suspects))
    found = _other_ends(signals, suspects), _other_relations(signals, suspects)
    rows, triples = map(np.concatenate, zip(*found, (places, suspects[:, ::-1]), strict=True))
    possible = ~known.contains(triples) & (signals.schema.violations(triples) == Violation.NONE)
    rows, edges = rows[possible], Confidence.of(signals).describe(signals, triples[possible])
    lacked = np.minimum(np.exp(edges.summary("likelihood")), 1)
    chances = 1 - (1 - lacked) * (1 - edges.summary("precision"))
    for heads, steps, _ in (own.T for own in np.split(both_ways(edges.triples), 2)):
        taken = answer_counts(signals.graph.adjacency, heads, steps) == 1
        chances *= 1 - taken * signals.schema.steps.single_share[steps]
    # Ends of the wrong kind that fit the other way round need no other evidence.
    misplaced = np.isin(signals.schema.violations(suspects), KINDS)[rows]
    chances[misplaced & (edges.triples == suspects[rows, ::-1]).all(1)] = 1
    order = np.lexsort([-chances, rows])
    best = order[np.unique(rows[order], return_index=True)[1]]
    best = best[chances[best] >= config.least_likely]
    return Alternatives(rows[best], edges.triples[best])


def _other_ends(signals: Signals, suspects: Ints) -> Alternatives:
    edges, count = both_ways(suspects), signals.config.doubt.alternatives

    def answer(chunk: Ints) -> tuple[Ints, Ints]:
        table = QueryBatch(signals, edges[chunk, :2]).shortlist()
        table = table.where(table.edges[:, 2] != edges[chunk[table.rows], 2])
        order = np.lexsort((-table.columns[PRIOR.name], table.rows))
        best = order[places_in_groups(table.rows) < count]
        return chunk[table.rows[best]], table.edges[best]

    rows, found = in_query_order(map_chunks(answer, signals.chunks(edges[:, :2])))
    return Alternatives(rows % len(suspects), as_triples(found))


def _other_relations(signals: Signals, suspects: Ints) -> Alternatives:
    """Among those that both ends could have, the ones that the scorer likes best."""
    relations, schema = np.arange(signals.graph.relation_count), signals.schema
    rows, found = [], []
    for row, (head, own, tail) in enumerate(suspects.tolist()):
        triples = np.column_stack(np.broadcast_arrays(head, np.delete(relations, own), tail))
        triples = triples[schema.violations(triples) == Violation.NONE]
        order = np.argsort(-score_edges(signals.scorer, as_edges(triples)), kind="stable")
        found.append(triples[order[: signals.config.doubt.alternatives]])
        rows.append(np.full(len(found[-1]), row))
    return Alternatives(np.concatenate(rows), np.concatenate(found))
