"""Writing a run's candidates."""

from collections.abc import Iterable

from kgstore.records import Candidate, Run, Triple
from kgstore.store.properties import candidate_properties, run_properties
from kgstore.store.review import existing_facts, rejected_edges
from kgstore.store.view import View

BATCH = 5_000  # candidates in a statement; the transaction holds them all


def write_run(view: View, run: Run, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Give the candidates that were written: each once, and none that is a fact or was rejected.

    The graph may have changed since they were predicted, so this is checked under the lock.
    """
    rejected = {edge.triple for edge in rejected_edges(view)}
    entities = view.entities.numbers
    fresh: dict[Triple, Candidate] = {}
    for candidate in candidates:
        triple = (candidate.head, candidate.relation, candidate.tail)
        if candidate.head in entities and candidate.tail in entities and triple not in rejected:
            fresh.setdefault(triple, candidate)
    facts = existing_facts(view, list(fresh))
    kept = [candidate for triple, candidate in fresh.items() if triple not in facts]
    view.run("runs/add_run", run=run_properties(run), position=view.revision)
    for start in range(0, len(kept), BATCH):
        rows = [
            (
                view.address(c.head),
                view.address(c.tail),
                candidate_properties(c, run, rank, view.type_of),
            )
            for rank, c in enumerate(kept[start : start + BATCH], start + 1)
        ]
        view.run("runs/add_candidates", candidates=rows)
    return kept
