"""Loading facts, and asking the graph about itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from kgstore.cardinality import CATEGORIES, categories, domain_sizes
from kgstore.errors import KgstoreError
from kgstore.facts import Facts, FileReport
from kgstore.files import facts_from_frame, read_facts
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.records import Rule, Step
from kgstore.service.arguments import Columns, Count, File, Share, Source
from kgstore.service.session import Session
from kgstore.store.batches import REPLACE, Batch
from kgstore.store.walks import RelationPath

Engine = Literal["memory", "cypher"]


@dataclass(frozen=True)
class Ingested:
    read: int  # rows that held a fact
    duplicates: int  # of an earlier row
    added: int
    already_stored: int
    files: tuple[FileReport, ...]
    removed: int = 0  # by `replace`
    batch: str | None = None  # that records a `replace`, if it changed anything


@dataclass(frozen=True)
class RelationStats:
    relation: str
    name: str
    facts: int
    heads: int
    tails: int
    cardinality: str  # 1-to-1, 1-to-N, N-to-1 or N-to-N
    symmetry: float  # the share of its facts whose reverse is a fact too


@dataclass(frozen=True)
class Stats:
    entities: int
    relations: int
    facts: int
    candidates: int
    rejections: int
    rules: int
    runs: int
    keys: dict[str, list[str]]  # by label, in a user's own graph
    nodes_left_out: int
    per_relation: list[RelationStats]


@dataclass(frozen=True)
class EntityPair:
    head: str
    tail: str
    head_name: str
    tail_name: str


@dataclass(frozen=True)
class Content:
    path: tuple[Step, ...]
    size: int
    pairs: list[EntityPair]  # some of them


def require_write(session: Session, write: bool, job: str) -> None:
    """Refuse to change a user's own graph unless they said `--write`."""
    if not write and not session.store.owned:
        raise KgstoreError(
            f"This database holds a graph of your own, so kgstore writes nothing unasked. "
            f"Add --write to {job}."
        )


def ingest(
    session: Session,
    facts: Source,
    *,
    columns: Columns | None = None,
    names: File | None = None,
    relation_names: File | None = None,
    replace: bool = False,
    write: bool = False,
) -> Ingested:
    """Load a frame, a file or several. All is read first, so that a broken row changes nothing."""
    read = read_source(facts, columns, names, relation_names)
    return ingest_facts(session, read, replace=replace, write=write)


def read_source(
    source: Source, columns: Columns | None, names: File | None, relation_names: File | None
) -> Facts:
    if not isinstance(source, pd.DataFrame):
        return read_facts(source, columns=columns, names=names, relation_names=relation_names)
    if names is not None or relation_names is not None:
        raise KgstoreError("Give a frame its names in columns such as head_name, not in a file.")
    return facts_from_frame(source, columns=columns)


def ingest_facts(
    session: Session, facts: Facts, *, replace: bool = False, write: bool = False
) -> Ingested:
    """`replace` also removes the ingested facts that these lack, as a batch."""
    require_write(session, write, "add these facts to it")
    store = session.store
    batch = Batch(" ".join(["ingest --replace", *(r.path for r in facts.reports)]), REPLACE)
    with session.lock():
        added, removed = store.replace(facts, batch) if replace else (store.ingest(facts), 0)
    duplicates = sum(report.duplicates for report in facts.reports)
    distinct, recorded = len(facts.frame), batch.id if replace and added + removed else None
    return Ingested(
        distinct + duplicates, duplicates, added, distinct - added, facts.reports, removed, recorded
    )


def stats(session: Session) -> Stats:
    store = session.store
    graph, counts, coverage = session.graph(), store.counts(), store.coverage()
    return Stats(
        graph.entity_count,
        graph.relation_count,
        len(graph.triples),
        counts.candidates,
        counts.rejections,
        counts.rules,
        counts.runs,
        coverage.keys,
        coverage.nodes_left_out,
        sorted(_relation_stats(graph), key=lambda relation: -relation.facts),
    )


def content(session: Session, steps: Sequence[str], *, top: int = 10) -> Content:
    """The size of a path's content set, and `top` of its pairs. A step is `R` or `^R`."""
    known = _with_relations(session.store.read_vocabulary())
    path = tuple(known.step(known.parse_step(step)) for step in steps)
    size, pairs = session.store.content(path, top=top)
    named = [EntityPair(h, t, known.names.get(h, h), known.names.get(t, t)) for h, t in pairs]
    return Content(path, size, named)


def paths(session: Session, head: str, tail: str, *, length: int = 2) -> list[RelationPath]:
    """Relation paths of up to `length` steps between two entities, the most probable first."""
    known = _with_relations(session.store.read_vocabulary())
    head, tail = (known.entities[known.entity(end)] for end in (head, tail))
    return session.store.paths(head, tail, length=length)


def rules(
    session: Session,
    *,
    min_support: Count = 50,
    min_jaccard: Share = 0.4,
    engine: Engine = "memory",
    write: bool = False,
) -> list[Rule]:
    """Mine the stored graph, and store its rules. A user's own graph gets them only on `write`."""
    graph = _with_relations(session.graph())
    found = find_rules(session, graph, engine, min_support, min_jaccard)
    if write or session.store.owned:
        write_rules(session, graph, found)
    else:
        log.info("The rules are not stored in your graph without --write.")
    return found


def find_rules(
    session: Session, graph: Graph, engine: Engine, min_support: int, min_jaccard: float
) -> list[Rule]:
    """Mine `graph`, or with the Cypher engine the stored graph."""
    if engine == "cypher":
        return session.store.mine_rules(min_support=min_support, min_jaccard=min_jaccard)
    from kgstore.engine.rules import mine_rules  # numba is slow to import

    return mine_rules(graph, min_support=min_support, min_jaccard=min_jaccard)


def write_rules(session: Session, graph: Graph, found: Sequence[Rule]) -> None:
    """Store rules in place of those that mining `graph` could have found."""
    with session.lock():
        session.store.write_rules(found, graph.relations if session.selection.partial else None)


def _with_relations(graph: Graph) -> Graph:
    if not graph.relations:
        raise KgstoreError(
            "The database holds no facts to work on. Load some with `kgstore ingest FILE`, "
            "or check NEO4J_URI, --key, --label and --type."
        )
    return graph


def _relation_stats(graph: Graph) -> list[RelationStats]:
    relations, count = graph.triples[:, 1], graph.relation_count
    sizes, ends = np.bincount(relations, minlength=count), domain_sizes(graph).reshape(-1, 2)
    symmetry = np.bincount(relations, graph.contains(graph.triples[:, ::-1]), count) / sizes
    rows = zip(sizes.tolist(), ends.tolist(), categories(graph), symmetry.tolist(), strict=True)
    return [
        RelationStats(graph.relations[r], graph.relation_name(r), facts, h, t, CATEGORIES[c], share)
        for r, (facts, (h, t), c, share) in enumerate(rows)
    ]
