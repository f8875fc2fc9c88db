"""Embeddings for entities that arrived after training, from their neighbours."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Ints, both_ways
from kgstore.graph import Graph
from kgstore.models.embeddings.base import EmbeddingModel
from kgstore.models.graphs import dgl, dgl_graph

NEIGHBOURS = 16  # that are asked about each new entity
ANCHORS = 20_000  # the best-connected entities, among which a new entity is placed
NEW_AT_ONCE = 32
HOPS = 2  # a new entity whose neighbours are all new hears from them once they are placed


@torch.no_grad()
def with_new_entities(scorer: EmbeddingModel[Any], graph: Graph) -> EmbeddingModel[Any]:
    """The scorer, with a row for each of the graph's entities that it lacks.

    Each neighbour's message says how well every trained entity would answer the query that the
    new entity answers. It becomes the average of those that answer them all well.
    """
    trained = len(scorer.entities)
    if trained == graph.entity_count:
        return scorer
    average = scorer.entities.mean(0).expand(graph.entity_count - trained, -1)
    scorer = scorer.with_entities(torch.cat([scorer.entities, average]))
    anchors = np.argsort(-graph.degrees[:trained], kind="stable")[:ANCHORS]
    placed = np.arange(graph.entity_count) < trained
    for _ in range(HOPS):
        edges = _incoming(graph, placed)
        new_entities, firsts = np.unique(edges[:, 2], return_index=True)
        for part in np.split(edges, firsts[NEW_AT_ONCE::NEW_AT_ONCE]):
            if len(part):
                scorer.entities[np.unique(part[:, 2])] = _place(scorer, part, anchors)
        placed[new_entities] = True
    return scorer


def _incoming(graph: Graph, placed: Bools) -> Ints:
    """A sample of the edges from placed entities to each of the others, grouped by target."""
    edges: Ints = both_ways(graph.triples)
    edges = edges[placed[edges[:, 0]] & ~placed[edges[:, 2]]]
    if not len(edges):
        return edges
    # Fixed priorities, and not random draws, so that a model opens the same every time.
    links = dgl_graph(edges[:, 0], edges[:, 2], graph.entity_count)
    links.edata["priority"] = torch.from_numpy(np.random.default_rng(0).random(len(edges)))
    targets = torch.from_numpy(np.unique(edges[:, 2]))
    kept = dgl.sampling.select_topk(links, NEIGHBOURS, "priority", targets).edata[dgl.EID]
    edges = edges[kept.numpy()]
    grouped: Ints = edges[np.argsort(edges[:, 2], kind="stable")]
    return grouped


def _place(scorer: EmbeddingModel[Any], edges: Ints, anchors: Ints) -> Tensor:
    edges, count = edges[np.argsort(edges[:, 1], kind="stable")], len(edges)
    rows = scorer.entities[np.append(edges[:, 0], anchors)]
    asking, steps = (torch.tensor(ids, device=rows.device) for ids in (range(count), edges[:, 1]))
    messages = scorer.with_entities(rows).score_all(asking, steps)[:, count:].log_softmax(1)
    block = dgl.heterograph(
        {("edge", "to", "entity"): (range(count), np.unique(edges[:, 2], return_inverse=True)[1])}
    )
    # Neighbours repeat each other, so n of them count as √n.
    heard = dgl.ops.copy_u_sum(block, messages.cpu()) / block.in_degrees()[:, None].sqrt()
    average: Tensor = heard.to(rows.device).softmax(1) @ rows[count:]
    return average
