"""Loading facts, and asking the graph about itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from kgstore.errors import KgstoreError
from kgstore.facts import Facts, FileReport
from kgstore.files import read_facts
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.records import Rule, Step
from kgstore.service.workspace import Workspace
from kgstore.store.batches import REPLACE, Batch
from kgstore.store.walks import RelationPath

Engine = Literal["memory", "cypher"]

_MANY = 1.5  # answers to a query, on average, from which a side counts as N (Bordes et al. 2013)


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
class Pair:
    head: str
    tail: str
    head_name: str
    tail_name: str


@dataclass(frozen=True)
class Content:
    path: tuple[Step, ...]
    size: int
    pairs: list[Pair]  # some of them


def require_write(workspace: Workspace, write: bool, job: str) -> None:
    """Refuse to change a user's own graph unless they said `--write`."""
    if not write and not workspace.store.owned:
        raise KgstoreError(
            f"This database holds a graph of your own, so kgstore writes nothing unasked. "
            f"Add --write to {job}."
        )


def ingest(
    workspace: Workspace,
    paths: Sequence[str | Path],
    *,
    columns: str | Sequence[str] | None = None,
    names: str | Path | None = None,
    relation_names: str | Path | None = None,
    replace: bool = False,
    write: bool = False,
) -> Ingested:
    """Read every file before storing anything, so that a broken row changes nothing."""
    facts = read_facts(paths, columns=columns, names=names, relation_names=relation_names)
    return ingest_facts(workspace, facts, replace=replace, write=write)


def ingest_facts(
    workspace: Workspace, facts: Facts, *, replace: bool = False, write: bool = False
) -> Ingested:
    """`replace` also removes the ingested facts that these lack, as a batch."""
    require_write(workspace, write, "add these facts to it")
    store = workspace.store
    batch = Batch(" ".join(["ingest --replace", *(r.path for r in facts.reports)]), REPLACE)
    with workspace.lock():
        added, removed = store.replace(facts, batch) if replace else (store.ingest(facts), 0)
    duplicates = sum(report.duplicates for report in facts.reports)
    distinct, recorded = len(facts.frame), batch.id if replace and added + removed else None
    return Ingested(
        distinct + duplicates, duplicates, added, distinct - added, facts.reports, removed, recorded
    )


def stats(workspace: Workspace) -> Stats:
    store = workspace.store
    graph, counts, coverage = store.read_graph(), store.counts(), store.coverage()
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


def content(workspace: Workspace, steps: Sequence[str], *, top: int = 10) -> Content:
    """The size of a path's content set, and `top` of its pairs. A step is `R` or `^R`."""
    known = _with_relations(workspace.store.read_vocabulary())
    path = tuple(known.step(known.parse_step(step)) for step in steps)
    size, pairs = workspace.store.content(path, top=top)
    named = [Pair(h, t, known.names.get(h, h), known.names.get(t, t)) for h, t in pairs]
    return Content(path, size, named)


def paths(workspace: Workspace, head: str, tail: str, *, length: int = 2) -> list[RelationPath]:
    """Relation paths of up to `length` steps between two entities, the most probable first."""
    known = _with_relations(workspace.store.read_vocabulary())
    head, tail = (known.entities[known.entity(end)] for end in (head, tail))
    return workspace.store.paths(head, tail, length=length)


def rules(
    workspace: Workspace,
    *,
    min_support: int = 50,
    min_jaccard: float = 0.4,
    engine: Engine = "memory",
    write: bool = False,
) -> list[Rule]:
    """Mine the stored graph, and store its rules. A user's own graph gets them only on `write`."""
    graph = _with_relations(workspace.store.read_graph())
    if not (stored := write or workspace.store.owned):
        log.info("The rules are not stored in your graph without --write.")
    return find_rules(
        workspace,
        graph,
        min_support=min_support,
        min_jaccard=min_jaccard,
        engine=engine,
        write=stored,
    )


def find_rules(
    workspace: Workspace,
    graph: Graph,
    *,
    min_support: int = 50,
    min_jaccard: float = 0.4,
    engine: Engine = "memory",
    write: bool = False,
) -> list[Rule]:
    """Mine `graph`, or with the Cypher engine the stored graph. `write` stores the rules."""
    if engine == "cypher":
        found = workspace.store.mine_rules(min_support=min_support, min_jaccard=min_jaccard)
    else:
        from kgstore.engine.rules import mine_rules  # numba is slow to import

        found = mine_rules(graph, min_support=min_support, min_jaccard=min_jaccard)
    if write:
        write_rules(workspace, graph, found)
    return found


def write_rules(workspace: Workspace, graph: Graph, found: Sequence[Rule]) -> None:
    """Store rules in place of those that mining `graph` could have found."""
    with workspace.lock():
        workspace.store.write_rules(found, graph.relations if workspace.selection.partial else None)


def _with_relations(graph: Graph) -> Graph:
    if not graph.relations:
        raise KgstoreError(
            "The database holds no facts to work on. Load some with `kgstore ingest FILE`, "
            "or check NEO4J_URI, --key, --label and --type."
        )
    return graph


def _relation_stats(graph: Graph) -> list[RelationStats]:
    relations, count = graph.triples[:, 1], graph.relation_count

    def distinct(column: int) -> list[int]:
        queries = np.unique(graph.triples[:, column] * count + relations)
        return [int(n) for n in np.bincount(queries % max(count, 1), minlength=count)]

    sizes = np.bincount(relations, minlength=count).tolist()
    mirrored = np.bincount(relations[graph.contains(graph.triples[:, ::-1])], minlength=count)
    return [
        RelationStats(
            graph.relations[r],
            graph.relation_name(r),
            facts,
            heads,
            tails,
            "-to-".join("N" if facts / ends >= _MANY else "1" for ends in (tails, heads)),
            int(mirrored[r]) / facts,
        )
        for r, (facts, heads, tails) in enumerate(zip(sizes, distinct(0), distinct(2), strict=True))
    ]
