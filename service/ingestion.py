"""Loading facts from files, frames and graphs."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from kgstore.errors import KgstoreError
from kgstore.facts import Facts, FileReport
from kgstore.files import read_facts
from kgstore.files.options import Reading
from kgstore.graph import Graph
from kgstore.records import Triple
from kgstore.service.arguments import File, Names, Source, Tables
from kgstore.service.graph import require_write
from kgstore.service.session import Session
from kgstore.store.batches import REPLACE, Batch
from kgstore.symmetry import seeming_undirected

SHOWN_FACTS = 5


@dataclass(frozen=True)
class Ingested:
    read: int  # rows that held a fact
    duplicates: int  # of an earlier row
    added: int
    already_stored: int
    files: tuple[FileReport, ...]
    removed: int  # by `replace`
    batch: str | None  # that records a `replace`, if it changed anything
    undirected: list[str]  # among these facts' relations
    looks_undirected: list[str]  # and is not marked so


@dataclass(frozen=True)
class Preview:
    """What `ingest` would load."""

    read: int
    duplicates: int
    facts: int
    entities: int
    files: tuple[FileReport, ...]
    first_facts: list[Triple]
    names: dict[str, str]  # of the entities and relations in those
    relations: dict[str, int]  # facts, the commonest first
    kinds: dict[str, int]  # entities, of those whose kind is stated
    properties: dict[str, int]  # entities that have each
    undirected: list[str]
    looks_undirected: list[str]


def ingest(
    session: Session,
    facts: Source = (),
    *,
    nodes: Tables = (),
    names: File | None = None,
    relation_names: File | None = None,
    undirected: Names = (),
    directed: Names = (),
    replace: bool = False,
    write: bool = False,
    dry_run: bool = False,
    **reading: Unpack[Reading],
) -> Ingested | Preview:
    """Load files, a frame, an array or a graph. All is read first, so a fault changes nothing."""
    if dry_run and (write or replace):
        raise KgstoreError(
            "--dry-run only reads the files, so it cannot go with --write or --replace. Drop one."
        )
    if isinstance(facts, Sequence) and not facts and (replace or not nodes):
        raise KgstoreError("Give a FILE of facts." + " Or give --nodes." * (not replace))
    stored = functools.cache(
        lambda: Graph.from_facts([]) if dry_run else session.store.read_vocabulary()
    )
    read = read_facts(
        facts, nodes=nodes, names=names, relation_names=relation_names, stored=stored, **reading
    )
    known = stored() if undirected or directed else Graph.from_facts([])
    graph = known.extended(read)
    marks = directions(graph, read, undirected, directed)
    if dry_run:
        return _preview(read, with_directions(graph, marks))
    return ingest_facts(session, read, marks, replace=replace, write=write)


def directions(
    graph: Graph, read: Facts | None, undirected: Iterable[str], directed: Iterable[str]
) -> dict[str, bool]:
    """Whether each relation that the files or the user speak of is undirected. The user wins."""
    both, one = (
        {graph.relations[graph.relation(r)] for r in own} for own in (undirected, directed)
    )
    if both & one:
        raise KgstoreError(
            f"{min(both & one)!r} is given to --undirected and --directed. Drop one."
        )
    stated = read.undirected.intersection(graph.relations) if read else set()
    return dict.fromkeys(sorted(stated | both), True) | dict.fromkeys(sorted(one), False)


def with_directions(graph: Graph, marks: Mapping[str, bool]) -> Graph:
    undirected = frozenset(own for own in {*graph.undirected, *marks} if marks.get(own, True))
    return graph if undirected == graph.undirected else replace(graph, undirected=undirected)


def ingest_facts(
    session: Session,
    facts: Facts,
    marks: Mapping[str, bool],
    *,
    replace: bool = False,
    write: bool = False,
) -> Ingested:
    """`replace` also removes the ingested facts that these lack, as a batch."""
    require_write(session, write, "add these facts to it")
    store = session.store
    batch = Batch(" ".join(["ingest --replace", *(r.path for r in facts.reports)]), REPLACE)
    with session.lock():
        added, removed = store.replace(facts, batch) if replace else (store.ingest(facts), 0)
        store.set_directions(marks)
    duplicates = sum(report.duplicates for report in facts.reports)
    graph = with_directions(
        Graph.from_facts([]).extended(facts), dict.fromkeys(store.undirected(), True)
    )
    return Ingested(
        len(facts.frame) + duplicates,
        duplicates,
        added,
        len(facts.frame) - added,
        facts.reports,
        removed,
        batch.id if replace and added + removed else None,
        sorted(graph.undirected.intersection(graph.relations)),
        seeming_undirected(graph),
    )


def _preview(facts: Facts, graph: Graph) -> Preview:
    duplicates = sum(report.duplicates for report in facts.reports)
    first = [(h, r, t) for h, r, t in facts.frame.head(SHOWN_FACTS).itertuples(index=False)]
    names = facts.relation_names | facts.guessed_names | facts.names
    kinds = Counter(facts.labels[entity] for entity in graph.entities if entity in facts.labels)
    return Preview(
        len(facts.frame) + duplicates,
        duplicates,
        len(facts.frame),
        graph.entity_count,
        facts.reports,
        first,
        {id_: names[id_] for fact in first for id_ in fact if id_ in names},
        dict(Counter(facts.frame["relation"].tolist()).most_common()),
        dict(kinds.most_common()),
        dict(Counter(name for own in facts.properties.values() for name in own).most_common()),
        sorted(graph.undirected),
        seeming_undirected(graph),
    )
