"""Seeded graphs of any size, with skewed degrees, one great hub and planted rules.

python benchmarks/synthetic.py FACTS FILE
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from kgstore.facts import COLUMNS
from kgstore.graph import Graph

PLANTED = 3  # rules of the form member_k ∧ part_k ⇒ within_k
NOISE = 10  # relations
KEPT = 0.9  # of what a rule concludes; the rest is what there is to find


def generate(facts: int, seed: int = 0) -> tuple[Graph, Graph]:
    """A graph of a tenth as many entities as facts, and the facts that it lacks."""
    random, count = np.random.default_rng(seed), facts // 10
    things, groups, regions = np.split(np.arange(count), [int(0.9 * count), int(0.99 * count)])

    def skewed(entities: np.ndarray, size: int) -> np.ndarray:
        weights = np.arange(1, len(entities) + 1) ** -0.7
        return random.choice(random.permutation(entities), size, p=weights / weights.sum())

    def rows(heads: np.ndarray, relation: int, tails: np.ndarray) -> np.ndarray:
        return np.column_stack(np.broadcast_arrays(heads, relation, tails))

    blocks, missing = [rows(things[: facts // 15], 3 * PLANTED, regions[:1])], []
    for k in range(PLANTED):
        group, region = skewed(groups, len(things)), skewed(regions, len(groups))
        implied = rows(things, 3 * k + 2, region[group - groups[0]])
        kept = random.random(len(things)) < KEPT
        blocks += [rows(things, 3 * k, group), rows(groups, 3 * k + 1, region), implied[kept]]
        missing.append(implied[~kept])
    relations = [f"{name}_{k}" for k in range(PLANTED) for name in ("member", "part", "within")]
    relations += ["listed_in", *(f"noise_{k}" for k in range(NOISE))]
    graph = Graph([f"e{e}" for e in range(count)], relations, np.concatenate(blocks))
    while lacking := facts - len(graph.triples):
        noise = rows(skewed(things, lacking), 0, skewed(things, lacking))
        noise[:, 1] = 3 * PLANTED + 1 + random.integers(NOISE, size=lacking)
        graph = graph.with_triples(np.concatenate([graph.triples, noise]))
    return graph, graph.with_triples(np.concatenate(missing))


def write(graph: Graph, path: Path) -> Path:
    frame = pd.DataFrame(graph.decode(graph.triples), columns=COLUMNS)
    frame.to_csv(path, sep="\t", index=False)
    return path


if __name__ == "__main__":
    write(generate(int(sys.argv[1]))[0], Path(sys.argv[2]))
