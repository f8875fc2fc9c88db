"""Doubtful facts by name, with why each is doubted and what it should probably be."""

import numpy as np

from kgstore.adjacency import Ints, as_edges
from kgstore.graph import Graph
from kgstore.models.pipeline.checking import Checked
from kgstore.models.pipeline.corrections import corrections
from kgstore.records import NamedEdge, Suspect
from kgstore.service.objections import objections, out_of_place
from kgstore.service.phrases import stated
from kgstore.service.reasons import evidence, sentences

USUAL, NEARLY_ALL = 0.5, 0.85  # of a relation's facts: what fewer of them have is no loss to one


def explained_suspects(checked: Checked, rows: Ints, barred: Graph, stored: Graph) -> list[Suspect]:
    """For these of the facts. Nothing `barred` is suggested. Each reads as it is `stored`."""
    graph, found, usual = checked.graph, {}, _Usual(checked)
    for own, signals in checked.hiding(rows):
        facts = checked.facts[rows[own]]
        facts = np.where(stored.contains(facts)[:, None], facts, facts[:, ::-1])
        places, better = corrections(signals, facts, barred)
        findings = signals.evidence(as_edges(better))
        suggested = dict(zip(places.tolist(), zip(better, findings, strict=True), strict=True))
        faults, against = out_of_place(signals.schema, facts), objections(signals, facts)
        for place, row in enumerate(rows[own].tolist()):
            why, instead, walks = [*filter(None, [faults[place]]), *against[place]], None, None
            if place in suggested and checked.displacing[row]:
                edge, reasons = suggested[place]
                instead, walks = _named(graph, edge), evidence(graph, reasons)
                because = sentences(graph, edge, reasons)[:1]
                why.append(
                    " ".join([f"The right fact may be that {stated(graph, [edge])}.", *because])
                )
            why += usual.lacking(row)
            why = why or [usual.weakness(row)]
            named, doubt = vars(_named(graph, facts[place])), float(checked.doubts[row])
            found[row] = Suspect(
                **named, doubt=doubt, why=tuple(why), instead=instead, evidence=walks or ()
            )
    return [found[row] for row in rows.tolist()]


class _Usual:
    """What the other facts of each relation have."""

    def __init__(self, checked: Checked) -> None:
        self._checked, relations = checked, checked.facts[:, 1]
        sizes = np.maximum(np.bincount(relations), 1)
        self._backed = np.bincount(relations, checked.backed) / sizes
        self._twinned = 1 - np.bincount(relations, checked.lone) / sizes

    def lacking(self, row: int) -> list[str]:
        checked, found = self._checked, []
        name = checked.graph.relation_name(relation := checked.facts[row, 1])
        if checked.lone[row] and self._twinned[relation] >= NEARLY_ALL:
            found.append(
                f"Of the facts of {name}, {_percent(self._twinned[relation])} come with a matching "
                "fact between the same two, such as their reverse. This one does not."
            )
        if not checked.backed[row] and self._backed[relation] >= USUAL:
            found.append(
                f"No other facts back it, though they back {_percent(self._backed[relation])} of "
                f"the facts of {name}."
            )
        return found

    def weakness(self, row: int) -> str:
        relations, doubts = self._checked.facts[:, 1], self._checked.doubts
        better = np.mean(doubts[relations == relations[row]] < doubts[row])
        name = self._checked.graph.relation_name(relations[row])
        return f"It fits the graph less well than {_percent(better)} of the facts of {name}."


def _named(graph: Graph, triple: Ints) -> NamedEdge:
    head, relation, tail = triple.tolist()
    names = graph.name(head), graph.relation_name(relation), graph.name(tail)
    return NamedEdge(*graph.decode(triple[None])[0], *names)


def _percent(share: float) -> str:
    return f"{int(100 * share)}%"
