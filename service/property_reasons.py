"""What the nodes' properties say for or against an edge, in words."""

from kgstore.adjacency import Ints
from kgstore.graph import Graph
from kgstore.models.signals.base import Finding
from kgstore.service.phrases import share, walked


def about_properties(graph: Graph, triple: Ints, finding: Finding) -> str:
    head, tail, relation = (
        graph.name(triple[0]),
        graph.name(triple[2]),
        graph.relation_name(triple[1]),
    )
    names, support, pairs = finding.properties, finding.support or 0, finding.pairs or 0
    listed, facts, often = ", ".join(names), walked(graph, *finding.walks), share(support, pairs)
    near, far = map(graph.name, finding.claim.entities) if finding.claim else (head, tail)
    match finding.kind:
        case "match":
            return (
                f"The {names[0]} of {head} equals the {names[1]} of {tail}. "
                f"That pattern is right {often}."
            )
        case "mismatch":
            return (
                f"The {names[0]} of {head} differs from the {names[1]} of {tail}. "
                f"Across {relation}, they are equal {often}."
            )
        case "category":
            return (
                f"The {listed} of {near} is {finding.value}. "
                f"Where that is so, this link to {far} holds {often}."
            )
        case "numbers":
            usual, times = "more" if finding.figure > 1 else "less", finding.figure
            return (
                f"The {names[1]} of {tail} {finding.value} the {names[0]} of {head}, by a margin "
                f"that is {max(times, 1 / times):.1f} times {usual} common across {relation} than "
                "by chance."
            )
        case "distance":
            return (
                f"They are {float(f'{finding.figure:.2g}'):,g}{finding.value} apart, by {listed}. "
                f"Of the {pairs:,} facts of {relation}, {support:,} span as far or further."
            )
        case "mention":
            return f"The {listed} of {near} mentions {far}."
        case "nearby":
            return f"Others that are close to {near}, by {listed}, have this fact: {facts}."
        case "votes":
            return f"Others whose {listed} is like that of {near} have this fact: {facts}."
        case "alike":
            return f"The {listed} of {near} has words in common with {far}, or with its neighbours."
    return f"In meaning, their texts ({listed}) are like those that {relation} joins."
