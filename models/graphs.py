"""The one place that imports DGL, which holds graphs, samples and passes messages on the CPU."""

import os
import sys
from types import ModuleType
from typing import Any

import torch

from kgstore.adjacency import Ints

# Without a backend, DGL writes to the home folder and prints on standard output.
os.environ["DGLBACKEND"] = "pytorch"
# GraphBolt is built for old versions of torch, and fails on import.
sys.modules.setdefault("dgl.graphbolt", ModuleType("dgl.graphbolt"))

import dgl  # noqa: E402

__all__ = ["DglGraph", "dgl", "dgl_graph"]

DglGraph = Any  # DGL ships no types


def dgl_graph(sources: Ints, targets: Ints, entity_count: int) -> DglGraph:
    """A graph whose edge i runs from sources[i] to targets[i]."""
    return dgl.graph((torch.tensor(sources), torch.tensor(targets)), num_nodes=entity_count)
