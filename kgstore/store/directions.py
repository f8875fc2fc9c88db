"""Relations that have no direction. Each fact is stored as it was given, and stands for both."""

from collections.abc import Iterable, Mapping, Set

from kgstore.records import Triple
from kgstore.store.candidates import revise_candidates, stored_candidates
from kgstore.store.review import rejected_edges
from kgstore.store.view import View


def set_directions(view: View, undirected: Mapping[str, bool]) -> None:
    """Then drop the candidates that this turns into facts, rejections or repeats."""
    rows = [(relation, view.type_of(relation), own) for relation, own in undirected.items()]
    view.run("ingest/set_directions", relations=rows, owned=view.owned)
    view = view.afresh()
    taken = reverses((edge.triple for edge in rejected_edges(view)), view.undirected)
    for edge in sorted(stored_candidates(view), key=lambda edge: -edge.confidence):
        if edge.triple not in taken:
            taken |= reverses([edge.triple], view.undirected)
    revise_candidates(view, {}, lambda edge, _: edge in taken)


def reverses(triples: Iterable[Triple], undirected: Set[str]) -> set[Triple]:
    """The other way of writing each of these that has one."""
    return {(t, relation, h) for h, relation, t in triples if relation in undirected and h != t}
