"""Edges by name, with the signals' findings put in words."""

from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Ints, as_edges, as_triples
from kgstore.graph import Graph
from kgstore.models.pipeline.composed_relation import ComposedRelation
from kgstore.models.pipeline.predictor import Predictor, Scored
from kgstore.models.signals.base import Finding, Walk
from kgstore.records import AGAINST, Candidate, Evidence
from kgstore.service.objections import in_spite_of, out_of_place
from kgstore.service.phrases import share, walked
from kgstore.service.property_reasons import about_properties

STRONG = 0.5  # a reason that is right this often leads a reader to expect more than...
WELL_BELOW = 0.5  # ...this share of that as the confidence


Answerer = Predictor | ComposedRelation


def explained(source: Answerer, edges: Scored, *, no_reasons: bool = False) -> list[Candidate]:
    """The edges that `source` gave, each with its reasons."""
    graph, triples, candidates = source.graph, edges.triples, []
    names = graph if isinstance(source, Predictor) else source.vocabulary
    if no_reasons:
        findings, reasons = [list[Finding]()] * len(triples), [list[str]()] * len(triples)
    elif isinstance(source, Predictor):
        findings = source.signals.evidence(as_edges(triples))
        reasons = sentences_with_faults(source, triples, findings)
        for row, caveat in caveats(source, edges, findings, reasons).items():
            reasons[row] = caveat.added(reasons[row], edges.confidences[row])
    else:
        findings = source.evidence(triples[:, ::2])
        reasons = [sentences(graph, *own) for own in zip(triples, findings, strict=True)]
    for row, (triple, own) in enumerate(zip(names.decode(triples), findings, strict=True)):
        head, relation, tail = triples[row].tolist()
        figures = float(edges.scores[row]), float(edges.confidences[row])
        shown = graph.name(head), names.relation_name(relation), graph.name(tail)
        before = float(edges.model_confidences[row]) if isinstance(source, Predictor) else None
        candidates.append(
            Candidate(*triple, *figures, tuple(reasons[row]), evidence(graph, own), *shown, before)
        )
    return candidates


class Caveat(NamedTuple):
    """What to add after an edge's best reason, if its confidence is `below` this."""

    below: float
    text: str

    def added(self, why: list[str], confidence: float) -> list[str]:
        return [why[0], self.text, *why[1:]] if confidence < self.below else why


def caveats(
    predictor: Predictor, edges: Scored, findings: list[list[Finding]], reasons: list[list[str]]
) -> dict[int, Caveat]:
    """By row, for the edges whose best rule promises far more than their confidence."""
    surprising = {}
    for row in (~predictor.graph.contains(edges.triples)).nonzero()[0].tolist():
        best = max(findings[row], key=_precision, default=None)
        promising = best and max(STRONG, edges.confidences[row] / WELL_BELOW) < _precision(best)
        if best and promising and not reasons[row][0].startswith(AGAINST):
            surprising[row] = best
    causes = in_spite_of(
        predictor, edges[np.array([*surprising], np.int64)], [*surprising.values()]
    )
    return {
        row: Caveat(WELL_BELOW * _precision(best), f"{AGAINST} {cause}")
        for (row, best), cause in zip(surprising.items(), causes, strict=True)
    }


def sentences_with_faults(
    predictor: Predictor, triples: Ints, findings: list[list[Finding]]
) -> list[list[str]]:
    """What makes an edge out of place comes first."""
    graph, faults = predictor.graph, out_of_place(predictor.signals.schema, triples)
    rows = zip(triples, findings, faults, graph.contains(triples).tolist(), strict=True)
    return [
        [f"{AGAINST} {fault}"] * bool(fault and not known) + sentences(graph, triple, own)
        for triple, own, fault, known in rows
    ]


def sentences(graph: Graph, triple: Ints, findings: list[Finding]) -> list[str]:
    return [
        about_properties(graph, triple, finding)
        if finding.properties
        else _sentence(graph, finding, alone=len(findings) == 1)
        for finding in findings
    ]


def evidence(graph: Graph, findings: list[Finding]) -> tuple[Evidence, ...]:
    return tuple(_evidence(graph, finding, walk) for finding in findings for walk in finding.walks)


def _precision(finding: Finding) -> float:
    is_rule = finding.kind != "distance" and finding.pairs
    return (finding.support or 0) / (finding.pairs or 1) if is_rule else 0.0


def _sentence(graph: Graph, finding: Finding, *, alone: bool) -> str:
    facts = walked(graph, *finding.walks)
    often = share(finding.support or 0, finding.pairs or 0, exact=finding.exact)
    match finding:
        case Finding(kind="path", support=int()):
            return f"{facts}. That pattern is right {often}."
        case Finding(kind="constant", claim=Walk(_, (_, constant))):
            return f"{facts}. Where that is so, this link to {graph.name(constant)} holds {often}."
        case Finding(kind="composed"):
            path = " and then ".join(graph.relation_name(step // 2) for step in finding.body)
            return f"They resemble the pairs that {path} join. That pattern is right {often}."
        case Finding(kind="network"):
            return f"{facts}. Of all the chains of facts between them, that one counts most."
        case Finding(kind="similar"):
            text = "No pattern of facts implies it" if alone else "The patterns are weak"
            return f"{text}, but it resembles other facts: {facts}." if facts else f"{text}."
        case Finding(kind="partial", claim=Walk() as lacking):
            return (
                f"No path joins them, but one link would complete it. {facts}. "
                f"The missing link is that {walked(graph, lacking)}."
            )
        case Finding(kind="no gap"):
            return "No path joins them, nor would one more fact. They only resemble pairs that do."
    return f"{facts or finding.kind}."


def _evidence(graph: Graph, finding: Finding, walk: Walk) -> Evidence:
    entities = tuple(graph.entities[entity] for entity in walk.entities)
    support, pairs = finding.support, finding.pairs
    precision = support / pairs if support is not None and pairs else None
    steps, missing = tuple(map(graph.step, walk.steps)), None
    if finding.kind == "partial" and finding.claim:
        (step,), (start, end) = finding.claim
        (missing,) = graph.decode(as_triples(np.array([[start, step, end]])))
    condition = finding.properties, finding.value or None
    return Evidence(finding.kind, steps, entities, support, precision, missing, *condition)
