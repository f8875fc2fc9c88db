"""Adding facts, as a plan of small transactions that any later ingest can pick up from."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from kgstore.adjacency import Ints
from kgstore.cypher import statement
from kgstore.errors import KgstoreError
from kgstore.facts import Facts
from kgstore.graph import Graph
from kgstore.limits import MAX_RELATIONS
from kgstore.progress import progress_bar
from kgstore.records import Triple
from kgstore.store import batches, removal, review
from kgstore.store.batches import Batch
from kgstore.store.candidates import stored_candidates
from kgstore.store.keys import ADDED_LABEL
from kgstore.store.node_properties import changes, read_properties
from kgstore.store.reading import read_graph, relation_names, require_keys
from kgstore.store.selection import Scope, Selection
from kgstore.store.transactions import Transactions
from kgstore.store.view import View

BATCH = 50_000  # facts or entities in a transaction, which Neo4j holds in its heap

Write = Callable[[View], int]  # gives the number of facts that it added, or minus those it removed


@dataclass(frozen=True)
class Replacement:
    """Ingested facts within `scope` go unless the files state them, and `batch` records it all."""

    batch: Batch
    scope: Scope


def ingest(
    transactions: Transactions, facts: Facts, replacement: Replacement | None = None
) -> tuple[int, int]:
    """Count the facts that were added and removed."""
    with transactions.reading() as view:
        if not (owned := view.owned):  # if these refuse, not even a marker has been written
            require_keys(view)
            _plan(view.afresh(Selection()), facts)
    if owned:
        with transactions.writing() as view:
            view.run("ingest/claim")
        transactions.connection.change_schema(statement("ingest/constrain"))
    writes, revision, added, removed = deque[Write](), -1, 0, 0
    with progress_bar("Ingesting") as show:
        while writes or revision < 0:
            with transactions.writing() as view:
                if view.revision != revision + 1 or revision < 0:  # another writer came between
                    writes = deque(_plan(view, facts, replacement))
                revision = view.revision
                change = writes.popleft()(view) if writes else 0
            added, removed = added + max(change, 0), removed + max(-change, 0)
            show(added / max(len(facts.frame), 1), f"{added:,} facts")
    return added, removed


def _plan(view: View, facts: Facts, replacement: Replacement | None = None) -> list[Write]:
    """The writes that are still needed. There are none once the database holds all of `facts`."""
    relations = list(facts.frame["relation"].unique())
    if len({*view.types, *relations}) > MAX_RELATIONS:
        raise KgstoreError(
            f"These facts would take the graph past the limit of {MAX_RELATIONS:,} relations. "
            "Check that the relation is in the right column, or merge rare relations."
        )
    if not relations and not facts.nodes:
        return []
    # A few types are read through their index, and many are read faster in one scan.
    known = read_graph(view, only=relations if len(relations) <= 16 else ())
    wanted, added = _number(known, facts)
    present = known.renumbered(wanted.entities, wanted.relations).contains(wanted.triples)
    new = wanted.triples[~present]  # sorted by head, so a node's edges lie together on disk
    batch = replacement.batch if replacement else None
    writes: list[Write] = [
        *_entity_writes(view, facts, added),
        *_property_writes(view, facts, wanted),
        *_relation_writes(view, facts, relations),
        *_review_writes(view, wanted, any_present=bool(present.any()), batch=batch),
        *(
            partial(_add_facts, wanted, new[i : i + BATCH], batch)
            for i in range(0, len(new), BATCH)
        ),
    ]
    if replacement:  # last, so that a command that is killed has lost nothing
        stale = stale_facts(view, facts, replacement.scope)
        for i in range(0, len(stale), BATCH):
            writes.append(
                partial(_remove_facts, stale[i : i + BATCH], set(facts.nodes), replacement.batch)
            )
    return writes


def stale_facts(view: View, facts: Facts, scope: Scope) -> list[Triple]:
    """The facts within `scope` that came from files, were not accepted, and are not in `facts`."""
    ingested = read_graph(view, ingested_only=True)
    stated = _number(ingested, facts)[0].renumbered(ingested.entities, ingested.relations)
    lacking = ingested.decode(ingested.triples[~stated.contains(ingested.triples)])
    return [triple for triple in lacking if triple in scope]


def _number(known: Graph, facts: Facts) -> tuple[Graph, list[str]]:
    """The facts as a graph that extends `known`, and the entities that are new, as in the file."""
    listed = pd.Series(facts.nodes, dtype=facts.frame["head"].dtype)
    ends, texts = pd.factorize(pd.concat([facts.frame["head"], facts.frame["tail"], listed]))
    middles, relations = pd.factorize(facts.frame["relation"])
    ids = texts.tolist()
    found = known.encode((text, "", text) for text in ids)[:, 0]
    added = [text for text, number in zip(ids, found, strict=True) if number < 0]
    found[found < 0] = known.entity_count + np.arange(len(added))
    added_ids = added
    if known.namespaced:
        added_ids = [f"{ADDED_LABEL}:{text}" for text in added]
        keys = {entity.removeprefix(f"{label}:") for entity, label in known.labels.items()}
        for text in keys.intersection(added):
            known.entity(text)  # raises, with the ids that share this bare key
    heads, tails = found[ends[: 2 * len(middles)]].reshape(2, -1)
    wanted = replace(
        known,
        entities=[*known.entities, *added_ids],
        relations=relations.tolist(),
        triples=np.column_stack([heads, middles, tails]),
    )
    return wanted, added


def _entity_writes(view: View, facts: Facts, added: list[str]) -> Iterator[Write]:
    guessed = {e: name for e, name in facts.guessed_names.items() if e not in view.entities.names}
    names = guessed | facts.names
    returning = {row["id"] for row in view.run("removal/entities")}.intersection(added)
    if returning:  # with whatever the user had written on them
        yield _write("removal/bring_back", name=view.own_label, ids=list(returning))
    rows = [(e, names.get(e, e), facts.labels.get(e)) for e in added if e not in returning]
    for i in range(0, len(rows), BATCH):
        yield _write("ingest/add_entities", name=view.own_label, entities=rows[i : i + BATCH])
    if not view.owned:  # the user's own nodes keep their properties
        return
    nodes = view.entities
    stale = {e for e, name in names.items() if name and name != nodes.names.get(e, e)}
    stale |= {e for e, kind in facts.labels.items() if kind and kind != nodes.labels.get(e)}
    stale &= returning | nodes.numbers.keys()
    changes = [(e, names.get(e), facts.labels.get(e)) for e in stale]
    for i in range(0, len(changes), BATCH):
        yield _write("ingest/describe_entities", entities=changes[i : i + BATCH])


def _property_writes(view: View, facts: Facts, wanted: Graph) -> Iterator[Write]:
    if not facts.properties:
        return
    numbers = wanted.encode((id_, "", id_) for id_ in facts.properties)[:, 0]
    ids = [
        wanted.entities[at] if at >= 0 else f"{ADDED_LABEL}:{id_}"
        for id_, at in zip(facts.properties, numbers, strict=True)
    ]
    given = dict(zip(ids, facts.properties.values(), strict=True))
    for rows in changes(read_properties(view, whole=True), given):
        yield partial(_set_properties, rows)


def _set_properties(rows: list[tuple[str, dict[str, Any]]], view: View) -> int:
    entities = [(view.address(entity), values) for entity, values in rows]
    view.run("ingest/set_properties", name=view.own_label, entities=entities)
    return 0


def _relation_writes(view: View, facts: Facts, relations: list[str]) -> Iterator[Write]:
    recorded = relation_names(view)
    rows = [
        (relation, view.type_of(relation), name, relation in view.undirected or None)
        for relation in {*relations, *view.types}
        for name in [facts.relation_names.get(relation) or recorded.get(relation)]
        if name != recorded.get(relation) or (view.owned and relation not in recorded)
    ]
    if rows:
        yield _write("ingest/add_relations", relations=rows, ids=[row[0] for row in rows])


def _review_writes(
    view: View, wanted: Graph, *, any_present: bool, batch: Batch | None
) -> Iterator[Write]:
    """An ingested fact is a candidate no more, and no `undo` of an earlier batch deletes it.

    One replacement leaves what another added undoable, as they are undone in turn.
    """
    edges = [edge.triple for edge in stored_candidates(view)]
    if any_present:
        edges += [edge.triple for edge in review.undoable_facts(view, accepted_only=bool(batch))]
    triples = wanted.encode(edges)
    if stated := set(compress(edges, wanted.contains(triples) & (triples >= 0).all(axis=1))):
        yield partial(_settle, stated, batch)


def _settle(stated: set[Triple], batch: Batch | None, view: View) -> int:
    proposals = review.settle(view, stated, accepted_only=bool(batch))
    if batch:
        removal.keep_candidates(view, batch, proposals)
    return 0


def _remove_facts(triples: list[Triple], listed: set[str], batch: Batch, view: View) -> int:
    removed = removal.remove(view, triples, batch, ingested_only=True).changed
    removal.keep_candidates(view, batch, removal.set_aside_unused(view, removed, listed))
    return -len(removed)


def _write(file: str, *, name: str = "", **rows: Any) -> Write:
    def write(view: View) -> int:
        view.run(file, name=name, **rows)
        return 0

    return write


def _add_facts(graph: Graph, triples: Ints, batch: Batch | None, view: View) -> int:
    entities, ends = np.unique(triples[:, ::2], return_inverse=True)
    heads, tails = ends.reshape(-1, 2).T
    view.create_facts(
        "ingest/add_facts",
        entities=[view.address(graph.entities[entity]) for entity in entities.tolist()],
        types=[view.type_of(relation) for relation in graph.relations],
        heads=heads.tolist(),
        relations=triples[:, 1].tolist(),
        tails=tails.tolist(),
        batch=batch and batch.id,
    )
    if batch:
        batches.count(view, batch, "added", len(triples))
    return len(triples)
