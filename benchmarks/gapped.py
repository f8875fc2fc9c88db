"""Graphs with gaps, and the facts that fill them.

`umls:10` is all of umls with 10% of its facts hidden at random, and `umls:30:affects` hides 30% of
one relation. A bare name is a data set's training split, whose gaps are its other splits.
`fb15k-237:valid` is the same, with the validation split given to `--valid`.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from harness import data_folder, load, split_file

from kgstore.adjacency import Ints
from kgstore.files import read_facts, read_triples
from kgstore.graph import Graph
from kgstore.records import Triple
from kgstore.service.demo import SAMPLE

BOTH_WAYS = "both-ways"  # in place of a relation: a hidden fact takes its reverse with it


@dataclass(frozen=True)
class Gapped:
    graph: Graph
    hidden: set[Triple]
    files: list[Path] | None = None  # if it is to be read as it was published
    valid: Path | None = None


def gapped(name: str) -> Gapped:
    source, *hiding = name.split(":")
    if source == "air-routes-2018":
        folder = data_folder() / "wild" / source
        files = sorted(folder.glob("*.csv.gz"))
        return Gapped(_labelled(files), set(read_triples(folder / "added_later.tsv")), files)
    if not hiding:
        data = load(source)
        return Gapped(data.graph, {*data.valid, *data.test})
    if hiding == ["valid"]:
        data = load(source)
        return Gapped(data.graph, set(data.test), valid=split_file(source, "valid"))
    whole = whole_graph(source)
    hidden = _hide(whole, *hiding)
    shown = Graph.from_facts(whole.decode(whole.without(hidden).triples))
    return Gapped(replace(shown, labels=whole.labels), set(whole.decode(hidden)))


def whole_graph(source: str) -> Graph:
    if source == "demo":
        return Graph.from_facts(read_triples(SAMPLE))
    if source == "air-routes":
        return _labelled(sorted((data_folder() / "wild" / source).glob("*.csv")))
    data = load(source)
    return Graph.from_facts([*data.graph.decode(data.graph.triples), *data.valid, *data.test])


def _labelled(files: list[Path]) -> Graph:
    facts = read_facts(files)
    return replace(Graph.from_facts(facts.frame.itertuples(index=False)), labels=facts.labels)


def _hide(whole: Graph, percent: str, only: str | None = None) -> Ints:
    facts = np.random.default_rng(0).permutation(whole.triples)
    if only not in (None, BOTH_WAYS):
        facts = facts[facts[:, 1] == whole.relation(only)]
    hidden = facts[: round(len(facts) * float(percent) / 100)]
    if only == BOTH_WAYS:
        return np.concatenate([hidden, hidden[whole.contains(hidden[:, ::-1]), ::-1]])
    return hidden
