"""What counts against an edge or a fact, in words."""

from collections.abc import Sequence

import numpy as np

from kgstore.adjacency import Ints, answers, as_edges, inverse_edges
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.predictor import Predictor, Scored
from kgstore.models.signals.base import Finding, Walk
from kgstore.models.signals.schema import Schema, Violation
from kgstore.service.phrases import walked
from kgstore.service.property_reasons import about_properties

USUALLY_SINGLE = 0.85  # where this share have one answer, a second is worth a remark
SHOWN_ANSWERS = 3


def out_of_place(schema: Schema, triples: Ints) -> list[str]:
    """For each edge, what makes it unlike nearly every fact of its relation, or nothing."""
    graph, edges, found = schema.graph, as_edges(triples), []
    rows = zip(schema.violations(triples).tolist(), edges, inverse_edges(edges), strict=True)
    for violation, forward, backward in rows:
        at_tail = violation in (Violation.TAIL_KIND, Violation.TAIL_FULL)
        entity, step, _ = (backward if at_tail else forward).tolist()
        if violation == Violation.NONE:
            found.append("")
        elif violation == Violation.LOOP:
            found.append(f"Nothing has {graph.relation_name(step // 2)} with itself.")
        elif violation in (Violation.HEAD_KIND, Violation.TAIL_KIND):
            role = "leads to" if at_tail else "starts from"
            found.append(
                f"{graph.name(entity)} is not the kind of thing that "
                f"{graph.relation_name(step // 2)} {role}."
            )
        else:
            limit = schema.capacity[step]
            found.append(f"{_known(schema, entity, step)}. Hardly any has more than {limit}.")
    return found


def objections(signals: Signals, triples: Ints) -> list[list[str]]:
    """What the properties say against each edge, and then the answers that it competes with."""
    schema, edges = signals.schema, as_edges(triples)
    found = [
        [about_properties(signals.graph, triple, finding) for finding in own]
        for triple, own in zip(triples, signals.objections(edges), strict=True)
    ]
    for ends in (edges, inverse_edges(edges)):
        single, asked = schema.steps.single_share[ends[:, 1]], schema.describe(ends[:, :2])
        second = (single >= USUALLY_SINGLE) & (asked.answers == 1) & (asked.too_many == 0)
        for row in np.flatnonzero(second):
            known = _known(schema, *ends[row, :2].tolist())
            found[row].append(
                f"{known}. Of those with such a fact, {single[row]:.0%} have only one."
            )
    return found


def in_spite_of(predictor: Predictor, edges: Scored, rules: Sequence[Finding]) -> list[str]:
    """Why each edge's confidence is far below how often its rule is right."""
    graph, completeness, causes = predictor.graph, predictor.confidence.completeness, []
    against = objections(predictor.signals, edges.triples) if rules else []
    for row, (rule, found) in enumerate(zip(rules, against, strict=True)):
        support, relation = rule.support or 0, edges.triples[row, 1]
        missing = 1.0 if completeness is None else completeness.shares[relation, 0]
        exceptions = (rule.pairs or 0) - support
        if found:
            causes.append(found[0])
        elif 2 * edges.confidences[row] < edges.model_confidences[row]:
            causes.append("Reviewers have rejected many edges of this confidence.")
        elif 2 * support * missing < exceptions * (1 - missing):
            causes.append(
                f"This graph seems to lack only {max(missing, 0.001):.1%} of its facts of "
                f"{graph.relation_name(relation)}, so most exceptions to the pattern are real ones."
            )
        else:
            causes.append("When known facts were hidden as a test, few of them looked like this.")
    return causes


def _known(schema: Schema, entity: int, step: int) -> str:
    others = answers(schema.graph.adjacency, np.array([entity]), np.array([step]))[1].tolist()
    facts = walked(schema.graph, *(Walk((step,), (entity, e)) for e in others[:SHOWN_ANSWERS]))
    return f"The graph also says that {facts}" + ", among others" * (len(others) > SHOWN_ANSWERS)
