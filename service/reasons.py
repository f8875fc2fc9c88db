"""Edges by name, with the signals' findings put in words."""

from kgstore.adjacency import Ints, as_edges
from kgstore.graph import Graph
from kgstore.models.pipeline.composed_relation import ComposedRelation
from kgstore.models.pipeline.predictor import Predictor, Scored
from kgstore.models.signals.base import Finding, Walk
from kgstore.models.signals.schema import Violation
from kgstore.records import Candidate, Evidence

VIOLATIONS = {
    Violation.LOOP: "Ruled out: this relation never joins an entity to itself",
    Violation.HEAD_KIND: "Against it: the head is not the kind of entity that has this relation",
    Violation.TAIL_KIND: "Against it: the tail is not the kind of entity that this leads to",
    Violation.HEAD_FULL: "Against it: the head already has the usual number of answers",
    Violation.TAIL_FULL: "Against it: the tail already has the usual number of answers",
}


def explained(source: Predictor | ComposedRelation, edges: Scored) -> list[Candidate]:
    """The edges that `source` gave, each with its reasons."""
    graph, triples, candidates = source.graph, edges.triples, []
    if isinstance(source, Predictor):
        names, findings = graph, source.signals.evidence(as_edges(triples))
        violations = source.signals.schema.violations(triples) * ~graph.contains(triples)
    else:
        names, findings = source.vocabulary, source.evidence(triples[:, ::2])
        violations = 0 * triples[:, 0]
    for row, (triple, own) in enumerate(zip(names.decode(triples), findings, strict=True)):
        head, number, tail = triples[row].tolist()
        relation = names.relation_name(number)
        why = [f"{VIOLATIONS[violations[row]]}."] if violations[row] else []
        why += [
            _about_properties(graph, triples[row], finding)
            if finding.properties
            else _sentence(graph, relation, finding, alone=len(own) == 1)
            for finding in own
        ]
        evidence = tuple(
            _evidence(graph, finding, walk) for finding in own for walk in finding.walks
        )
        figures = float(edges.scores[row]), float(edges.confidences[row])
        shown = graph.name(head), relation, graph.name(tail)
        before = float(edges.model_confidences[row]) if isinstance(source, Predictor) else None
        candidates.append(Candidate(*triple, *figures, tuple(why), evidence, *shown, before))
    return candidates


def _sentence(graph: Graph, relation: str, finding: Finding, *, alone: bool) -> str:
    walks, body = [_walk_text(graph, walk) for walk in finding.walks], graph.path_name(finding.body)
    support, pairs = (f"{count or 0:,}" for count in (finding.support, finding.pairs))
    match finding:
        case Finding(kind="path", support=int()):
            counts = f"{'' if finding.exact else 'about '}{support} of {pairs} pairs"
            return f"{walks[0]} (the rule {body} ⇒ {relation} holds for {counts})"
        case Finding(kind="constant", claim=Walk((step,), (_, constant))):
            claim = f"{_arrow(graph, step)} {graph.name(constant)}"
            return f"{walks[0]} ({support} of the {pairs} with that fact also have {claim})"
        case Finding(kind="composed"):
            return (
                f"The composed relation {body} scores this pair like those that its path joins "
                f"(it implies {relation} for {support} of {pairs} pairs)"
            )
        case Finding(kind="similar"):
            text = "No rule applies: the evidence is only the embedding"
            text = text if alone else "The rules are weak, so the evidence is mostly the embedding"
            return f"{text}. Similar entities have this fact: {'; '.join(walks)}" if walks else text
        case Finding(kind="partial", claim=Walk() as lacking):
            return (
                f"No path joins them. With {' and '.join(walks)}, one would if this fact were "
                f"added: {_walk_text(graph, lacking)}"
            )
        case Finding(kind="no gap"):
            return "No path joins them, nor would one more fact: the evidence is only the embedding"
    return "; ".join(walks) or finding.kind


def _about_properties(graph: Graph, triple: Ints, finding: Finding) -> str:
    head, tail, relation = (
        graph.name(triple[0]),
        graph.name(triple[2]),
        graph.relation_name(triple[1]),
    )
    names, support, pairs = finding.properties, finding.support or 0, finding.pairs or 0
    listed, walks = ", ".join(names), "; ".join(_walk_text(graph, own) for own in finding.walks)
    near, far = map(graph.name, finding.claim.entities) if finding.claim else (head, tail)
    match finding.kind:
        case "match":
            return (
                f"The {names[0]} of {head} equals the {names[1]} of {tail} "
                f"({support:,} of the {pairs:,} such pairs have {relation})"
            )
        case "category" if finding.claim:
            return (
                f"The {listed} of {near} is {finding.value} ({support:,} of the {pairs:,} with "
                f"that value have {_arrow(graph, finding.claim.steps[0])} {far})"
            )
        case "numbers":
            return (
                f"The {names[1]} of {tail} {finding.value} the {names[0]} of {head}, by a margin "
                f"that is {finding.figure:.1f} times as common with {relation} as by chance"
            )
        case "distance":
            return (
                f"They are {float(f'{finding.figure:.2g}'):,g}{finding.value} apart, by {listed} "
                f"({support:,} of the {pairs:,} facts of {relation} span at least as far)"
            )
        case "mention":
            return f"The {listed} of {near} mentions {far}"
        case "nearby":
            return f"Entities that are close to {near}, by {listed}, have this fact: {walks}"
        case "votes":
            return f"Entities whose {listed} is like that of {near} have this fact: {walks}"
        case "alike":
            return f"The {listed} of {near} has words in common with {far}, or with its neighbours"
    return f"By the sentence encoder, their texts ({listed}) are like those that {relation} joins"


def _evidence(graph: Graph, finding: Finding, walk: Walk) -> Evidence:
    entities = tuple(graph.entities[entity] for entity in walk.entities)
    support, pairs = finding.support, finding.pairs
    precision = support / pairs if support is not None and pairs else None
    return Evidence(finding.kind, tuple(map(graph.step, walk.steps)), entities, support, precision)


def _walk_text(graph: Graph, walk: Walk) -> str:
    """As in `Lyon -city_in-> France <-capital_of- Paris`."""
    start, *others = map(graph.name, walk.entities)
    arrows = (_arrow(graph, step) for step in walk.steps)
    return start + "".join(f" {arrow} {name}" for arrow, name in zip(arrows, others, strict=True))


def _arrow(graph: Graph, step: int) -> str:
    name = graph.relation_name(step // 2)
    return f"<-{name}-" if step % 2 else f"-{name}->"
