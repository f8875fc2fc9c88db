"""Stored candidates. An edge is one relationship, however many runs propose it.

A *proposal* is what one run says of an edge. The relationship shows the newest, and holds the
others until their own runs are replaced or cleared.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass

from kgstore.records import Triple
from kgstore.store.properties import Properties, merge_proposals, split_proposals
from kgstore.store.view import View

BATCH = 5_000  # candidates in a statement; the transaction holds them all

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
    stored = stored_candidates(view) if triples else []
    return _take(view, [edge for edge in stored if edge.triple in triples])


def take_candidates_of(view: View, entities: Set[str]) -> Proposals:
    """The same, for the candidates that have one of these entities at either end."""
    stored = stored_candidates(view) if entities else []
    return _take(view, [edge for edge in stored if not entities.isdisjoint(edge.triple[::2])])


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
    for triple, earlier in _take(view, changed).items():
        kept = [proposal for proposal in earlier if not withdrawn(triple, proposal["run"])]
        proposals[triple] = [*new.get(triple, ()), *kept]
    rows = [
        (view.address(head), view.address(tail), merge_proposals(own))
        for (head, _, tail), own in proposals.items()
    ]
    for start in range(0, len(rows), BATCH):
        view.run("runs/add_candidates", candidates=rows[start : start + BATCH])


def _take(view: View, edges: Iterable[StoredCandidate]) -> Proposals:
    triples, taken = {edge.number: edge.triple for edge in edges}, Proposals()
    for number, properties in view.run("runs/take_candidates", numbers=list(triples)):
        taken.setdefault(triples[number], []).extend(split_proposals(properties))
    return taken
