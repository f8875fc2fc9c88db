"""The main job: ingest, mine rules, train, predict, and write back."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from kgstore.errors import KgstoreError
from kgstore.facts import Facts
from kgstore.graph import Graph
from kgstore.models.predictor.audit import MIN_CONFIDENCE, Audit
from kgstore.models.predictor.composed import rule_thresholds
from kgstore.models.predictor.fitting import Training, require_trainable
from kgstore.models.predictor.predictor import Scored
from kgstore.models.predictor.reasons import explained
from kgstore.progress import stage
from kgstore.records import Candidate, Triple
from kgstore.service.graph import (
    Engine,
    Ingested,
    find_rules,
    ingest_facts,
    require_write,
    write_rules,
)
from kgstore.service.library import model_path
from kgstore.service.prediction import Oracle
from kgstore.service.runs import write_candidates
from kgstore.service.training import Triples, fit, require_resumable, triples_of, validation_facts
from kgstore.service.workspace import Workspace


@dataclass(frozen=True)
class Listing:
    """Which edges the main job keeps."""

    top: int = 1000
    min_confidence: float = MIN_CONFIDENCE
    relations: Sequence[str] = ()  # none: all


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
    workspace: Workspace,
    facts: Facts | None,
    training: Training,
    listing: Listing,
    *,
    name: str | None = None,
    valid: Triples | None = None,
    resume: bool = False,
    engine: Engine = "memory",
    replace: bool = False,
    write: bool = False,
    dry_run: bool = False,
) -> Completion:
    """Add `facts` to the stored graph, and find what it lacks. A dry run stores nothing at all."""
    start, seconds, ingested = perf_counter(), dict[str, float](), None
    training.check()
    held = triples_of(valid)
    name = training.model if name is None else name
    model_path(workspace, name)
    if replace and not facts:
        raise KgstoreError("--replace goes with the FILE that should take the graph's place.")
    if dry_run and (write or (facts and engine == "cypher")):
        other = "--write" if write else "--engine cypher on facts that are not yet stored"
        raise KgstoreError(f"--dry-run stores nothing, so it cannot go with {other}. Drop one.")
    if facts and not dry_run:
        require_write(workspace, write, "add these facts to it")
    with stage("reading the graph", seconds):
        graph = stored = workspace.store.read_graph()
        if facts and replace:
            stale = stored.encode(workspace.store.stale_facts(facts))
            graph = stored.without(stale[stale.min(1) >= 0])
        graph = graph.extended(facts) if facts else graph
        _check(graph, held, training, listing)
        if resume and facts and not dry_run:
            require_resumable(workspace, name, [stored, graph], held, training)
    if facts and not dry_run:
        with stage("ingesting", seconds):
            ingested = ingest_facts(workspace, facts, replace=replace, write=write)
        with stage("reading the graph", seconds):
            graph = workspace.store.read_graph()

    with stage("mining rules", seconds):
        support, jaccard = rule_thresholds(graph)
        rules = find_rules(
            workspace, graph, min_support=support, min_jaccard=jaccard, engine=engine
        )
    model, trained = fit(
        workspace, graph, held, training, name=name, resume=resume, rules=rules, save=not dry_run
    )
    chosen = [model.relation(relation) for relation in listing.relations]
    with stage("predicting", seconds):
        found = Oracle(workspace, model).best_edges(chosen)
        found = found[(found.confidences >= listing.min_confidence) & (found.confidences > 0)]
    with stage("explaining", seconds):
        edges, run = explained(model.predictor.sources, found[: listing.top]), None
    if not dry_run and (write or workspace.store.owned):
        with stage("writing", seconds), workspace.lock():
            write_rules(workspace, graph, rules)
            run, edges = write_candidates(
                workspace,
                model,
                edges,
                source="complete",
                relations=[graph.relations[relation] for relation in chosen] or None,
                settings={"top": listing.top, "min_confidence": listing.min_confidence},
                audited=True,
            )
    for step, spent in trained.stages.items():
        seconds[step] = seconds.get(step, 0.0) + spent
    return Completion(
        candidates=len(edges),
        run=run.id if run else None,
        model=model.name,
        facts=len(graph.triples),
        rules=len(rules),
        ingested=ingested,
        audit=trained.audit,
        relations=_yields(graph, found, listing.top),
        edges=edges,
        seconds=perf_counter() - start,
        stages=seconds,
    )


def _check(graph: Graph, valid: Sequence[Triple], training: Training, listing: Listing) -> None:
    """Find every mistake that can be found before anything is stored."""
    require_trainable(graph, training)
    validation_facts(graph, valid)
    for relation in listing.relations:
        graph.relation(relation)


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
