"""The paths that count most towards the network's score for an edge.

As in NBFNet, a fact's importance is the gradient of that score by the fact's weight.
"""

from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from kgstore.adjacency import Doubles, Ints
from kgstore.models.gnn.nbfnet import QUERIES_AT_ONCE, NBFNet
from kgstore.models.gnn.subgraphs import Subgraphs

Path = tuple[tuple[int, ...], tuple[int, ...]]  # its steps, and its entities from the head on

LEAST_IMPORTANCE = 1e-3  # beside that of the fact that counts most
STEP_COST = 0.1  # so that, of two paths that count alike, the shorter is shown


def strongest_paths(network: NBFNet, edges: Ints) -> list[Path | None]:
    """For each (head, step, tail), the path whose facts' importances have the highest product."""
    parts = (edges[i : i + QUERIES_AT_ONCE] for i in range(0, len(edges), QUERIES_AT_ONCE))
    return [path for part in parts for path in _strongest(network, part)]


def _strongest(network: NBFNet, edges: Ints) -> list[Path | None]:
    found = network.subgraphs.sample(edges[:, :2])
    tails = found.find(np.arange(len(edges)), edges[:, 2])
    importances = _importances(network, edges, found, tails)
    # Of several facts between two nodes, only the most important is walked.
    order = np.argsort(-importances, kind="stable")
    order = order[importances[order] >= LEAST_IMPORTANCE]
    order = order[np.unique(found.edges[order, ::2], axis=0, return_index=True)[1]]
    (sources, steps, targets), shape = found.edges[order].T, 2 * (len(found.rows),)
    ends = sources.astype(np.int32), targets.astype(np.int32)
    costs = sparse.csr_array((STEP_COST - np.log(importances[order]), ends), shape)
    before = dijkstra(costs, indices=found.heads, return_predecessors=True, min_only=True)[1]
    step_of = sparse.csr_array((steps, ends), shape)

    def path_to(tail: int) -> Path | None:
        nodes = [tail]
        while tail >= 0 and before[nodes[0]] >= 0:
            nodes.insert(0, int(before[nodes[0]]))
        if not 1 < len(nodes) <= network.settings.layers + 1:
            return None
        walked = tuple(int(step_of[pair]) for pair in pairwise(nodes))
        return walked, tuple(found.entities[nodes].tolist())

    return [*map(path_to, tails.tolist())]


def _importances(network: NBFNet, edges: Ints, found: Subgraphs, tails: Ints) -> Doubles:
    """Of each edge of the subgraphs, from 0 to 1 within each."""
    with torch.enable_grad():
        weights = torch.ones(len(found.edges), device=network.device, requires_grad=True)
        total = network.run(edges[:, :2], found, weights)[0][tails[tails >= 0]].sum()
        sizes = torch.autograd.grad(total, weights)[0].abs().double().cpu().numpy()
    rows, highest = found.rows[found.edges[:, 0]], np.full(len(edges), np.finfo(float).tiny)
    np.maximum.at(highest, rows, sizes)
    shares: Doubles = sizes / highest[rows]
    return shares
