"""Asking the graph about itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kgstore.cardinality import CATEGORIES, categories, domain_sizes
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.records import Rule, Step
from kgstore.service.arguments import Count, Share
from kgstore.service.session import Session
from kgstore.store.walks import RelationPath

Engine = Literal["memory", "cypher"]


@dataclass(frozen=True)
class RelationStats:
    relation: str
    name: str
    facts: int
    heads: int
    tails: int
    cardinality: str  # 1-to-1, 1-to-N, N-to-1 or N-to-N
    symmetry: float  # the share of its facts whose reverse is a fact too
    undirected: bool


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
        RelationStats(
            graph.relations[r],
            graph.relation_name(r),
            facts,
            h,
            t,
            CATEGORIES[c],
            share,
            bool(graph.is_undirected[r]),
        )
        for r, (facts, (h, t), c, share) in enumerate(rows)
    ]
