"""The main job: ingest, mine rules, train, predict, and write back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Unpack

import numpy as np

from kgstore.engine.rules import MIN_JACCARD, support_for
from kgstore.errors import KgstoreError
from kgstore.files import read_facts
from kgstore.files.options import Reading
from kgstore.models.pipeline.audit import MIN_CONFIDENCE, Audit
from kgstore.models.pipeline.predictor import BEST_FEW, Scored
from kgstore.models.training.options import FUSED
from kgstore.progress import stage
from kgstore.records import Candidate
from kgstore.service.arguments import (
    Count,
    Device,
    File,
    Missing,
    Names,
    Positive,
    Seed,
    Share,
    Source,
    Table,
    Tables,
)
from kgstore.service.completeness import estimate, missing_shares
from kgstore.service.graph import Engine, find_rules, require_write, write_rules
from kgstore.service.inference import Inference
from kgstore.service.ingestion import Ingested, directions, ingest_facts, with_directions
from kgstore.service.listed import last_listed, remember_listed
from kgstore.service.reasons import explained
from kgstore.service.registry import Model
from kgstore.service.runs import write_candidates
from kgstore.service.session import Session
from kgstore.service.training import TrainingRequest, fit
from kgstore.service.trust import BandCount, count_bands
from kgstore.service.updating import current_model
from kgstore.store.directions import reverses
from kgstore.symmetry import seeming_undirected


@dataclass(frozen=True)
class RelationYield:
    relation: str
    name: str
    found: int  # edges that reach the minimum confidence
    listed: int  # those among the best `top`
    expected_right: float  # among those found: the sum of their confidences
    missing_share: float | None  # of its true facts. None: nothing could be predicted


@dataclass(frozen=True)
class Completion:
    candidates: int
    run: str | None  # None: nothing was written
    model: str
    updated: bool  # the saved model served, and none was trained
    facts: int
    rules: int
    ingested: Ingested | None
    missing_share: float | None  # of the graph's true facts
    looks_complete: bool
    summary: str  # those two in words
    expected_right: float  # among the edges: the sum of their confidences
    bands: list[BandCount]  # the same, by confidence
    reviews: int  # that the confidences allow for
    undirected: list[str]
    looks_undirected: list[str]  # and is not marked so
    properties: list[str]  # those that mattered
    audit: Audit
    relations: list[RelationYield]
    edges: list[Candidate]  # all the candidates, or only those that are new
    seconds: float
    stages: dict[str, float]  # seconds


def complete(
    session: Session,
    facts: Source | None = None,
    *,
    nodes: Tables = (),
    names: File | None = None,
    relation_names: File | None = None,
    undirected: Names = (),
    directed: Names = (),
    replace: bool = False,
    top: Count = 1000,
    min_confidence: Share | None = None,
    relations: Names = (),
    engine: Engine = "memory",
    write: bool = False,
    dry_run: bool = False,
    new_only: bool = False,
    update: bool = False,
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
    missing: Missing | None = None,
    no_properties: bool = False,
    text_model: str | None = None,
    **reading: Unpack[Reading],
) -> Completion:
    """Add `facts` to the stored graph, and find what it lacks. A dry run stores nothing at all."""
    start, seconds, ingested = perf_counter(), dict[str, float](), None
    given: dict[str, object] = {
        "names": names,
        "relation-names": relation_names,
        "replace": replace or None,
    }
    given |= {} if valid is not None or nodes else reading
    if facts is None and (unused := [name for name, own in given.items() if own not in (None, ())]):
        raise KgstoreError(f"--{unused[0]} goes with a FILE.")
    if dry_run and (write or (facts is not None and engine == "cypher")):
        other = "--write" if write else "--engine cypher on facts that are not yet stored"
        raise KgstoreError(f"--dry-run stores nothing, so it cannot go with {other}. Drop one.")
    read = None
    if facts is not None or nodes:
        read = read_facts(
            () if facts is None else facts,
            nodes=nodes,
            names=names,
            relation_names=relation_names,
            stored=session.graph,
            others_follow=valid is not None,
            **reading,
        )
    request = TrainingRequest.of(
        *(model, name, valid, seed, device, time_limit, resume),
        *(dimension, epochs, settings, partners),
        *(missing, no_properties, text_model, reading),
    )
    if read and not dry_run:
        require_write(session, write, "add these facts to it")
    with stage("reading the graph", seconds):
        graph = stored = session.graph()
        if read and replace:
            graph = stored.without(stored.encode_known(session.store.stale_facts(read)))
        graph = graph.extended(read) if read else graph
        marks = directions(graph, read, undirected, directed)
        graph, stored = (with_directions(own, marks) for own in (graph, stored))
        request = request.checked(session, graph, stored)  # before anything is stored
        wanted = [graph.relations[graph.relation(relation)] for relation in relations]
    if read and not dry_run:
        with stage("ingesting", seconds):
            ingested = ingest_facts(session, read, marks, replace=replace, write=write)
        with stage("reading the graph", seconds):
            graph = session.graph()
    elif marks and not dry_run and (write or session.store.owned):
        with session.lock():
            session.store.set_directions(marks)

    with stage("mining rules", seconds):
        rules = find_rules(session, graph, engine, support_for(graph), MIN_JACCARD)
    fitted = None
    if update:
        with stage("opening the model", seconds):
            fitted = current_model(session, graph, request, save=not dry_run)
    updated = fitted is not None
    if fitted is None:
        try:
            fitted, trained = fit(session, graph, request, rules, save=not dry_run)
        except KgstoreError as error:
            raise KgstoreError(f"{error}{_take_back(session, ingested)}") from error
        for step, spent in trained.stages.items():
            seconds[step] = seconds.get(step, 0.0) + spent
    completeness = estimate(fitted)
    with stage("predicting", seconds):
        inference, chosen = Inference(session, fitted), [*map(fitted.relation, wanted)]
        scored, predictor = inference.best_edges(chosen), inference.model.predictor
        scored = scored[scored.confidences > 0]
        floor = MIN_CONFIDENCE if min_confidence is None else min_confidence
        listed = found = scored[scored.confidences >= floor]
        few = completeness.looks_complete or not len(found.triples)
        if few and min_confidence is None and len(found.triples) < BEST_FEW:
            listed = scored[:BEST_FEW]
    with stage("explaining", seconds):
        edges, run = explained(predictor, listed[:top]), None
    earlier = last_listed(session) if new_only else set()
    earlier |= reverses(earlier, graph.undirected)
    if not dry_run and (write or session.store.owned):
        with stage("writing", seconds), session.lock():
            write_rules(session, graph, rules)
            run, edges = write_candidates(
                session,
                fitted,
                edges,
                source="complete",
                relations=wanted or None,
                settings={"top": top, "min_confidence": floor},
                audited=True,
            )
    triples = [(edge.head, edge.relation, edge.tail) for edge in edges]
    if not dry_run:
        remember_listed(session, triples, set(wanted or graph.relations))
    return Completion(
        candidates=len(edges),
        run=run.id if run else None,
        model=fitted.name,
        updated=updated,
        facts=len(graph.triples),
        rules=len(rules),
        ingested=ingested,
        **vars(completeness),
        expected_right=sum(edge.confidence for edge in edges),
        bands=count_bands([edge.confidence for edge in edges]),
        reviews=predictor.correction.reviews,
        undirected=sorted(graph.undirected.intersection(graph.relations)),
        looks_undirected=seeming_undirected(graph),
        properties=predictor.signals.properties,
        audit=predictor.audit,
        relations=_yields(fitted, chosen, found, listed[:top]),
        edges=[edge for edge, own in zip(edges, triples, strict=True) if own not in earlier],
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


def _yields(
    model: Model, chosen: Sequence[int], found: Scored, listed: Scored
) -> list[RelationYield]:
    """Of the chosen relations or of all, from the one with the most edges expected right."""
    graph, count, shares = model.graph, model.graph.relation_count, missing_shares(model)
    totals = [np.bincount(own.triples[:, 1], minlength=count).tolist() for own in (found, listed)]
    expected = np.bincount(found.triples[:, 1], found.confidences, count).tolist()
    figures = list(zip(*totals, expected, shares, strict=True))
    relations = sorted(set(chosen or range(count)), key=lambda r: (-expected[r], -totals[1][r], r))
    return [
        RelationYield(graph.relations[r], graph.relation_name(r), *figures[r]) for r in relations
    ]
