"""Why an edge is proposed: the rules that it satisfies, and the walks that satisfy them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgstore.engine.compiled import edge_range, find_slot
from kgstore.engine.constant_rules import best_constant_rule
from kgstore.engine.path_rules import UNSEEN_PAIRS
from kgstore.engine.walks import Body, witnesses
from kgstore.graph import Graph
from kgstore.models.predictor.batches import as_edges
from kgstore.models.predictor.features import COMPOSED_DEPTH, Sources
from kgstore.models.predictor.predictor import Scored
from kgstore.models.predictor.schema import OBJECTIONS
from kgstore.records import Candidate, Evidence, Step

MAX_REASONS = 3
MIN_SHOWN = 0.01  # a rule that holds less often than this explains nothing
CONVINCING = 0.1  # with no rule this good, the embedding's part is shown too
SIMILAR = 2
COMPARED = 2000  # holders of a fact among which the similar are sought


@dataclass(frozen=True)
class Reason:
    text: str
    evidence: tuple[Evidence, ...] = ()
    strength: float = 0.0


def explained(sources: Sources, edges: Scored) -> list[Candidate]:
    """The edges by name, each with its reasons."""
    graph, asked = sources.graph, as_edges(edges.triples)
    objections = sources.schema.objections(edges.triples) * ~graph.contains(edges.triples)
    composed = np.full(len(asked), -1)
    if sources.composed:
        margins, rules = sources.composed.margins(asked, COMPOSED_DEPTH)
        composed = np.where(margins > -1, rules, -1)
    found = []
    for i, (head, step, tail) in enumerate(asked.tolist()):
        reasons = _reasons(sources, head, step, tail, composed[i])
        if objections[i]:
            reasons.insert(0, Reason(f"Ruled out: {OBJECTIONS[objections[i]]}."))
        found.append(candidate(graph, edges, i, reasons))
    return found


def candidate(graph: Graph, edges: Scored, row: int, reasons: Sequence[Reason]) -> Candidate:
    head, relation, tail = edges.triples[row].tolist()
    return Candidate(
        *graph.decode(edges.triples[row : row + 1])[0],
        score=float(edges.scores[row]),
        confidence=float(edges.confidences[row]),
        why=tuple(reason.text for reason in reasons),
        evidence=tuple(walk for reason in reasons for walk in reason.evidence),
        head_name=graph.name(head),
        relation_name=graph.relation_name(relation),
        tail_name=graph.name(tail),
    )


def walk_text(graph: Graph, steps: Sequence[int], entities: Sequence[int]) -> str:
    """As in `Lyon -city_in-> France <-capital_of- Paris`."""
    text = graph.name(entities[0])
    for step, entity in zip(steps, entities[1:], strict=True):
        text += f" {_arrow(graph, step)} {graph.name(entity)}"
    return text


def walk_ids(
    graph: Graph, steps: Sequence[int], entities: Sequence[int]
) -> tuple[tuple[Step, ...], tuple[str, ...]]:
    return tuple(map(graph.step, steps)), tuple(graph.entities[entity] for entity in entities)


def _reasons(sources: Sources, head: int, step: int, tail: int, composed: int) -> list[Reason]:
    ends = [(head, step, tail), (tail, step ^ 1, head)]
    reasons = _by_paths(sources, *ends[0]) or _by_paths(sources, *ends[1])
    reasons += [reason for end in ends for reason in _by_constant(sources, *end)]
    reasons = sorted(reasons, key=lambda reason: -reason.strength)[:MAX_REASONS]
    convincing = reasons and reasons[0].strength >= CONVINCING
    if composed >= 0:
        reasons += _by_composition(sources, head, tail, composed, reasons)
    if not convincing:
        reasons.append(_by_embedding(sources, ends, alone=not reasons))
    return reasons


def _by_paths(sources: Sources, start: int, step: int, end: int) -> list[Reason]:
    rules = sources.rules
    own = np.arange(rules.step_rules[step], rules.step_rules[step + 1])
    own = own[np.argsort(-_strength(rules.confidence[own], (rules.bodies[own] >= 0).sum(1)))]
    own = own[rules.confidence[own] >= MIN_SHOWN]
    reasons = []
    for place, steps, entities in _walks(sources.graph, start, end, rules.bodies[own]):
        if step % 2:
            steps, entities = [s ^ 1 for s in reversed(steps)], entities[::-1]
        rule = own[place]
        counts = round(float(rules.support[rule])), round(float(rules.pairs[rule]))
        reasons.append(
            _path_reason(sources.graph, steps, entities, step // 2, *counts, rules.exact[rule])
        )
    return reasons


def _strength(confidence: Any, length: Any) -> Any:
    """Of two rules that are about as good, the shorter is the easier to check."""
    return confidence * 0.9 ** (length - 1)


def _walks(
    graph: Graph, start: int, end: int, bodies: Body
) -> list[tuple[int, list[int], list[int]]]:
    """The first few bodies that join the two: each one's place, its steps and one walk."""
    between, found = witnesses(graph.adjacency, start, end, bodies, MAX_REASONS), []
    for place in np.flatnonzero(between[:, 0] >= 0).tolist():
        steps = bodies[place][bodies[place] >= 0].tolist()
        found.append((place, steps, [start, *between[place, : len(steps) - 1].tolist(), end]))
    return found


def _path_reason(
    graph: Graph,
    steps: list[int],
    entities: list[int],
    relation: int,
    support: int,
    pairs: int,
    exact: bool,
) -> Reason:
    counts = f"{'' if exact else 'about '}{support:,} of {pairs:,} pairs"
    rule = f"{graph.path_name(steps)} ⇒ {graph.relation_name(relation)}"
    walk = Evidence("path", *walk_ids(graph, steps, entities), support, support / pairs)
    text = f"{walk_text(graph, steps, entities)} (the rule {rule} holds for {counts})"
    return Reason(text, (walk,), _strength(support / (pairs + UNSEEN_PAIRS), len(steps)))


def _by_constant(sources: Sources, entity: int, step: int, constant: int) -> list[Reason]:
    graph, slots = sources.graph, sources.graph.adjacency
    head = find_slot(slots, constant, step ^ 1)
    body = best_constant_rule(slots, sources.constants, head, entity)
    if body < 0 or slots.slot_source[body] == constant:  # the second is a one-step path rule
        return []
    members, holders = (slots.targets[slice(*slots.slot_edges[s : s + 2])] for s in (body, head))
    support = int(np.isin(members, holders, assume_unique=True).sum())
    fact = [int(slots.slot_step[body]) ^ 1], [entity, int(slots.slot_source[body])]
    text = (
        f"{walk_text(graph, *fact)} ({support:,} of the {len(members):,} with that fact also have "
        f"{_arrow(graph, step)} {graph.name(constant)})"
    )
    walk = Evidence("constant", *walk_ids(graph, *fact), support, support / len(members))
    return [Reason(text, (walk,), support / (len(members) + UNSEEN_PAIRS))]


def _by_composition(
    sources: Sources, head: int, tail: int, number: int, given: Sequence[Reason]
) -> list[Reason]:
    assert sources.composed
    graph, rule = sources.graph, sources.composed.rules[number]
    if any(walk.steps == rule.body for reason in given for walk in reason.evidence):
        return []
    body, relation = [*map(graph.step_number, rule.body)], graph.relation(rule.head)
    counts = rule.support, round(rule.support / rule.confidence)
    for _, steps, entities in _walks(graph, head, tail, np.array([[*body, -1]], np.int32)):
        return [_path_reason(graph, steps, entities, relation, *counts, exact=True)]
    return [
        Reason(
            f"The composed relation {graph.path_name(body)} scores this pair like those that "
            f"its path joins (it implies {graph.relation_name(relation)} for {counts[0]:,} of "
            f"{counts[1]:,} pairs)"
        )
    ]


def _by_embedding(sources: Sources, ends: list[tuple[int, int, int]], alone: bool) -> Reason:
    graph, similar = sources.graph, []
    for entity, step, other in ends:
        first, last = edge_range(graph.adjacency, other, step ^ 1)
        holders = graph.adjacency.targets[first : last : (last - first) // COMPARED + 1]
        holders = holders[holders != entity]
        likeness = sources.directions[holders] @ sources.directions[entity]
        for place in np.argsort(-likeness, kind="stable")[:SIMILAR]:
            pair = [int(holders[place]), other]
            similar.append((likeness[place], pair[::-1] if step % 2 else pair))
    facts = [([ends[0][1]], pair) for _, pair in sorted(similar, reverse=True)[:SIMILAR]]
    text = "No rule applies: the evidence is only the embedding"
    text = text if alone else "The rules are weak, so the evidence is mostly the embedding"
    if facts:
        text += ". Similar entities have this fact: "
        text += "; ".join(walk_text(graph, *fact) for fact in facts)
    return Reason(text, tuple(Evidence("similar", *walk_ids(graph, *fact)) for fact in facts))


def _arrow(graph: Graph, step: int) -> str:
    name = graph.relation_name(step // 2)
    return f"<-{name}-" if step % 2 else f"-{name}->"
