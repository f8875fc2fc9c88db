"""Whether the saved model still fits the graph, for `complete --update`."""

from dataclasses import replace

import numpy as np

from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.pipeline.audit import MIN_CONFIDENCE
from kgstore.progress import log
from kgstore.properties import Properties
from kgstore.service.completeness import lacking_facts
from kgstore.service.descriptions import described
from kgstore.service.registry import Model, open_model
from kgstore.service.session import Session
from kgstore.service.training import TrainingRequest, validation_facts

MOST_FILLED = 0.2  # of the missing facts. At random, that moves no edge's chance by more than 0.06


def current_model(
    session: Session, graph: Graph, request: TrainingRequest, *, save: bool
) -> Model | None:
    """The saved model, open on this graph. If it no longer fits, say why."""

    def properties() -> Properties:
        return described(graph, session.properties(), session.store.choices.ignored).properties

    name, device = request.name, request.training.device
    try:
        model = open_model(session, name, device, graph, properties, save=save)
    except KgstoreError:
        obstacle: str | None = f"no saved model {name!r} opens on this graph"
    else:
        obstacle = _other_options(model, request) or _changes(model, graph) or _filled_gaps(model)
    if obstacle is None:
        return model
    log.info("Training afresh, because %s.", obstacle)
    return None


def _other_options(model: Model, request: TrainingRequest) -> str | None:
    asked, graph = request.training, model.graph
    if model.predictor.confidence.completeness is None:
        return "the saved model has no estimate of what the graph lacks"
    if replace(model.training, device=asked.device, time_limit=asked.time_limit) != asked:
        return "the saved model was trained with other options"
    given = graph.with_triples(validation_facts(graph, request.valid, quietly=True)).symmetric
    kept = graph.with_triples(model.valid).without(graph.triples)
    return None if np.array_equal(given.triples, kept.triples) else "--valid has changed"


def _changes(model: Model, graph: Graph) -> str | None:
    """Training measures the model with a share of the facts held out, so that much may change."""
    now, then = model.graph, model.graph.with_triples(model.trained)
    if now.relation_count > (count := model.scorer.relation_count):
        return f"the relation {now.relation_name(count)!r} is new"
    if now.undirected != graph.undirected or len(then.symmetric.triples) > len(then.triples):
        return "a relation's direction has changed"
    shared, most = then.contains(now.triples).sum(), model.predictor.signals.config.splits.share
    changed = (len(now.triples) + len(then.triples) - 2 * shared) / len(then.triples)
    if changed > most:
        return f"{changed:.0%} of the facts have changed, which is more than {most:.0%}"
    return None


def _filled_gaps(model: Model) -> str | None:
    """Once a pattern's true gaps are filled, the rest are its exceptions, which look the same."""
    predictor, graph = model.predictor, model.predictor.graph
    added = graph.once_each(graph.without(model.trained).triples)
    if len(added) <= (most := MOST_FILLED * lacking_facts(model)[0]):
        return None
    then = replace(predictor, signals=predictor.signals.over(graph.with_triples(model.trained)))
    if (filled := (then.score(added).confidences >= MIN_CONFIDENCE).sum()) <= most:
        return None
    return f"the model's own candidates have filled {filled:,} of the gaps"
