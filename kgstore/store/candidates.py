"""Stored candidates. An edge is one relationship, however many runs propose it.

A *proposal* is what one run says of an edge. The relationship shows the newest, and holds the
others until their own runs are replaced or cleared.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

from kgstore.records import Triple
from kgstore.store.properties import Properties, merge_proposals, split_proposals
from kgstore.store.view import View

BATCH = 5_000  # candidates in a statement; the transaction holds them all
LOOKED_UP = 500  # for more edges than this, it is quicker to read every candidate

Proposals = dict[Triple, list[Properties]]  # newest first


@dataclass(frozen=True)
class StoredCandidate:
    triple: Triple
    number: int  # of its relationship, within one transaction
    confidence: float
    runs: list[str]
    is_fact: bool  # the user has since created the edge themselves

    @property
    def addressable(self) -> bool:
        """False once an end has lost its key, and so is no entity."""
        return all(self.triple)


def stored_candidates(view: View) -> list[StoredCandidate]:
    return [
        StoredCandidate((view.entity(head), relation, view.entity(tail)), number, *rest)
        for number, head, relation, tail, *rest in view.run("runs/candidate_edges")
    ]


def take_candidates(view: View, triples: Set[Triple]) -> Proposals:
    """Delete these candidates, and give their proposals."""
    return _take(view, _numbered(view, triples))


def find_candidates(view: View, triples: Sequence[Triple]) -> dict[Triple, Properties]:
    """What is stored for those of these edges that are candidates."""
    return {triple: stored for triple, _, stored in _looked_up(view, triples)[::-1]}


def proposed(view: View, triples: Set[Triple]) -> set[Triple]:
    return set(_numbered(view, triples).values())


def take_candidates_of(view: View, entities: Set[str]) -> Proposals:
    """The same, for the candidates that have one of these entities at either end."""
    stored = stored_candidates(view) if entities else []
    return _take(
        view, {e.number: e.triple for e in stored if not entities.isdisjoint(e.triple[::2])}
    )


def revise_candidates(
    view: View,
    new: Mapping[Triple, list[Properties]],
    withdrawn: Callable[[Triple, str], bool] = lambda edge, run: False,
) -> None:
    """Drop the proposals that are `withdrawn`, by edge and run, and add the `new` ones.

    Candidates that have become facts go too.
    """
    groups = defaultdict(list)
    for edge in stored_candidates(view):
        groups[edge.triple if edge.addressable else edge.number].append(edge)
    gone, changed = [], []
    for first, *twins in groups.values():  # only format 1 has twins
        dropped = [withdrawn(first.triple, run) for edge in (first, *twins) for run in edge.runs]
        if first.is_fact or all(dropped):
            gone += [first, *twins]
        elif first.addressable and (any(dropped) or twins or first.triple in new):
            changed += [first, *twins]
    view.run("review/delete_relationships", numbers=[edge.number for edge in gone])
    proposals = dict(new)
    for triple, earlier in _take(view, {edge.number: edge.triple for edge in changed}).items():
        kept = [proposal for proposal in earlier if not withdrawn(triple, proposal["run"])]
        proposals[triple] = [*new.get(triple, ()), *kept]
    add_candidates(view, proposals)


def add_candidates(view: View, proposals: Proposals) -> None:
    """None of these may be a candidate already."""
    rows = [
        (view.address(head), view.address(tail), merge_proposals(own))
        for (head, _, tail), own in proposals.items()
    ]
    for start in range(0, len(rows), BATCH):
        view.run("runs/add_candidates", candidates=rows[start : start + BATCH])


def _looked_up(view: View, triples: Sequence[Triple]) -> list[tuple[Triple, int, Properties]]:
    edges = [(view.address(head), relation, view.address(tail)) for head, relation, tail in triples]
    found = view.run("runs/find_candidates", edges=edges) if edges else []
    return [(triples[place], number, stored) for place, number, stored in found]


def _numbered(view: View, triples: Set[Triple]) -> dict[int, Triple]:
    """Those that are candidates, by the numbers of their relationships."""
    if len(triples) <= LOOKED_UP:
        return {number: triple for triple, number, _ in _looked_up(view, [*triples])}
    return {edge.number: edge.triple for edge in stored_candidates(view) if edge.triple in triples}


def _take(view: View, triples: Mapping[int, Triple]) -> Proposals:
    taken = Proposals()
    for number, properties in view.run("runs/take_candidates", numbers=list(triples)):
        taken.setdefault(triples[number], []).extend(split_proposals(properties))
    return taken
