"""The main job: ingest, mine rules, train, predict, and write back."""

from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from kgstore.engine.rules import MIN_JACCARD, support_for
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import MIN_CONFIDENCE, Audit
from kgstore.models.pipeline.predictor import Scored
from kgstore.models.training.options import FUSED
from kgstore.progress import stage
from kgstore.records import Candidate
from kgstore.service.arguments import (
    Columns,
    Count,
    Device,
    File,
    Names,
    Positive,
    Seed,
    Share,
    Source,
    Table,
)
from kgstore.service.graph import (
    Engine,
    Ingested,
    find_rules,
    ingest_facts,
    read_source,
    require_write,
    write_rules,
)
from kgstore.service.inference import Inference
from kgstore.service.reasons import explained
from kgstore.service.runs import write_candidates
from kgstore.service.session import Session
from kgstore.service.training import TrainingRequest, fit


@dataclass(frozen=True)
class RelationYield:
    relation: str
    name: str
    found: int  # edges that reach the minimum confidence
    listed: int  # those among the best `top`
    expected_right: float  # among those found: the sum of their confidences


@dataclass(frozen=True)
class Completion:
    candidates: int
    run: str | None  # None: nothing was written
    model: str
    facts: int
    rules: int
    ingested: Ingested | None
    audit: Audit
    relations: list[RelationYield]
    edges: list[Candidate]
    seconds: float
    stages: dict[str, float]  # seconds


def complete(
    session: Session,
    facts: Source | None = None,
    *,
    columns: Columns | None = None,
    names: File | None = None,
    relation_names: File | None = None,
    replace: bool = False,
    top: Count = 1000,
    min_confidence: Share = MIN_CONFIDENCE,
    relations: Names = (),
    engine: Engine = "memory",
    write: bool = False,
    dry_run: bool = False,
    model: str = FUSED,
    name: str | None = None,
    valid: Table | None = None,
    seed: Seed = 0,
    device: Device = "auto",
    time_limit: Positive | None = None,
    resume: bool = False,
    dimension: Count | None = None,
    epochs: Positive | None = None,
    settings: Mapping[str, Any] | None = None,
    partners: Names = (),
) -> Completion:
    """Add `facts` to the stored graph, and find what it lacks. A dry run stores nothing at all."""
    start, seconds, ingested = perf_counter(), dict[str, float](), None
    if facts is None and (columns or names or relation_names or replace):
        raise KgstoreError("--columns, --names, --relation-names and --replace go with a FILE.")
    if dry_run and (write or (facts is not None and engine == "cypher")):
        other = "--write" if write else "--engine cypher on facts that are not yet stored"
        raise KgstoreError(f"--dry-run stores nothing, so it cannot go with {other}. Drop one.")
    read = None if facts is None else read_source(facts, columns, names, relation_names)
    request = TrainingRequest.of(
        model, name, valid, seed, device, time_limit, resume, dimension, epochs, settings, partners
    )
    if read and not dry_run:
        require_write(session, write, "add these facts to it")
    with stage("reading the graph", seconds):
        graph = stored = session.graph()
        if read and replace:
            stale = stored.encode(session.store.stale_facts(read))
            graph = stored.without(stale[stale.min(1) >= 0])
        graph = graph.extended(read) if read else graph
        request.check(session, graph, stored)  # every mistake is found before anything is stored
        wanted = [graph.relations[graph.relation(relation)] for relation in relations]
    if read and not dry_run:
        with stage("ingesting", seconds):
            ingested = ingest_facts(session, read, replace=replace, write=write)
        with stage("reading the graph", seconds):
            graph = session.graph()

    with stage("mining rules", seconds):
        rules = find_rules(session, graph, engine, support_for(graph), MIN_JACCARD)
    try:
        fitted, trained = fit(session, graph, request, rules, save=not dry_run)
    except KgstoreError as error:
        raise KgstoreError(f"{error}{_take_back(session, ingested)}") from error
    with stage("predicting", seconds):
        found = Inference(session, fitted).best_edges([*map(fitted.relation, wanted)])
        found = found[(found.confidences >= min_confidence) & (found.confidences > 0)]
    with stage("explaining", seconds):
        edges, run = explained(fitted.predictor, found[:top]), None
    if not dry_run and (write or session.store.owned):
        with stage("writing", seconds), session.lock():
            write_rules(session, graph, rules)
            run, edges = write_candidates(
                session,
                fitted,
                edges,
                source="complete",
                relations=wanted or None,
                settings={"top": top, "min_confidence": min_confidence},
                audited=True,
            )
    for step, spent in trained.stages.items():
        seconds[step] = seconds.get(step, 0.0) + spent
    return Completion(
        candidates=len(edges),
        run=run.id if run else None,
        model=fitted.name,
        facts=len(graph.triples),
        rules=len(rules),
        ingested=ingested,
        audit=trained.audit,
        relations=_yields(graph, found, top),
        edges=edges,
        seconds=perf_counter() - start,
        stages=seconds,
    )


def _take_back(session: Session, ingested: Ingested | None) -> str:
    """After training has failed, undo a replacement. Say what became of the files' facts."""
    if ingested and ingested.batch:
        with session.lock():
            session.store.undo(ingested.batch)
        return " The graph is as it was before --replace."
    return f" The {ingested.added:,} new facts stay loaded." if ingested and ingested.added else ""


def _yields(graph: Graph, found: Scored, top: int) -> list[RelationYield]:
    relations, count = found.triples[:, 1], graph.relation_count
    totals, listed = (np.bincount(rows, minlength=count) for rows in (relations, relations[:top]))
    expected = np.bincount(relations, found.confidences, count)
    return [
        RelationYield(
            graph.relations[r], graph.relation_name(r), int(totals[r]), int(listed[r]), expected[r]
        )
        for r in np.argsort(-expected, kind="stable")[: np.count_nonzero(totals)].tolist()
    ]
