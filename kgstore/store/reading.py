"""The facts in Neo4j as an integer graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Ints
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.store.keys import doubtful_keys
from kgstore.store.naming import relation_of
from kgstore.store.selection import Scope
from kgstore.store.view import View


@dataclass(frozen=True)
class Coverage:
    """How a database's nodes became entities."""

    keys: dict[str, list[str]]  # by label; empty for an ingested graph
    nodes_left_out: int  # for want of a key of their own, not by the user's choice


def coverage(view: View) -> Coverage:
    identified = len(view.entities.numbers) + len(view.entities.unchosen)
    used = set(view.entities.labels.values())
    keys = {label: key for label, key in view.keys.items() if label in used}
    return Coverage(keys, view.node_count - identified)


def require_keys(view: View) -> None:
    """Refuse to go on without nodes that only a secret-looking value tells apart."""
    for label, name in (
        {} if view.owned else doubtful_keys(view.transaction, view.keys, view.choices).items()
    ):
        chosen = list(view.selection.labels)
        if view.run("graph/needs_key", name=label, keyed=list(view.keys), chosen=chosen)[0][0]:
            raise KgstoreError(
                f"The property that best tells the {label} nodes apart is {name!r}, but its values "
                f"look like secrets or hashes, and keys are printed. Choose one with --key "
                f"{label}.PROPERTY, which may be that one, or leave the nodes out with --label."
            )


def scope_of(view: View) -> Scope:
    """The edges among the chosen labels, of the chosen types."""
    selection = view.selection
    entities = view.entities.numbers.keys() if selection.labels else None
    return Scope(entities, set(selection.types) or None)


def read_graph(view: View, only: Sequence[str] = (), *, ingested_only: bool = False) -> Graph:
    """Entities and relations come in sorted order, and parallel relationships count once."""
    nodes = view.entities
    entities = sorted(nodes.numbers)
    numbers = np.array([nodes.numbers[entity] for entity in entities], np.int64)
    places = np.full(numbers.max(initial=0) + 2, -1, np.int32)  # the last is for any higher number
    places[numbers] = np.arange(len(entities))
    pairs: dict[str, Ints] = {}
    file = "graph/ingested_facts" if ingested_only else "graph/facts"
    for type_, heads, tails in view.run(file, only=only):
        ends = places.take(np.array([heads, tails], np.int64).T, mode="clip")
        if len(ends := ends[(ends >= 0).all(axis=1)]):
            pairs[relation_of(type_)] = ends.astype(np.int64)
    relations = sorted(pairs)
    blocks = [np.insert(pairs[relation], 1, r, axis=1) for r, relation in enumerate(relations)]
    triples = np.concatenate([np.empty((0, 3), np.int64), *blocks])
    if view.selection.types:  # entities that only other types touch would be noise
        touched, renumbered = np.unique(triples[:, ::2], return_inverse=True)
        triples[:, ::2] = renumbered.reshape(-1, 2)
        entities = [entities[number] for number in touched]
    return Graph(
        entities,
        relations,
        triples,
        names={entity: nodes.names[entity] for entity in entities if entity in nodes.names},
        relation_names={r: n for r, n in relation_names(view).items() if r in pairs and n != r},
        labels={entity: nodes.labels[entity] for entity in entities if entity in nodes.labels},
        namespaced=not view.owned,
        undirected=view.undirected,
    )


def read_vocabulary(view: View, more_relations: Sequence[str] = ()) -> Graph:
    """A graph with every name and no facts, for looking up what a user typed."""
    nodes = view.entities
    return Graph(
        sorted(nodes.numbers),
        sorted({*(view.selection.types or view.types), *more_relations}),
        np.empty((0, 3), np.int64),
        names=nodes.names,
        relation_names=relation_names(view),
        labels=nodes.labels,
        namespaced=not view.owned,
        undirected=view.undirected,
    )


def relation_names(view: View) -> dict[str, str]:
    return {row["id"]: row["name"] for row in view.run("graph/relation_names")}
