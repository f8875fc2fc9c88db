"""Writing a run's candidates, and clearing runs."""

from collections.abc import Iterable

from kgstore.records import Candidate, Run, Triple
from kgstore.store import batches
from kgstore.store.candidates import revise_candidates, stored_candidates
from kgstore.store.directions import reverses
from kgstore.store.feedback import forget_reviews
from kgstore.store.properties import candidate_properties, run_properties, to_run
from kgstore.store.review import existing_facts, rejected_edges
from kgstore.store.selection import Scope
from kgstore.store.view import View


def stored_runs(view: View) -> list[Run]:
    """Newest first."""
    return [to_run(row["run"]) for row in view.run("runs/runs")]


def write_run(
    view: View, run: Run, candidates: Iterable[Candidate], scope: Scope
) -> list[Candidate]:
    """Give the candidates that were written: each once, and none that is a fact or was rejected.

    The graph may have changed since they were predicted, so this is checked under the lock.
    """
    barred = {edge.triple for edge in rejected_edges(view)}
    barred |= reverses(barred, view.undirected)
    entities = view.entities.numbers
    fresh: dict[Triple, Candidate] = {}
    for candidate in candidates:
        triple = (candidate.head, candidate.relation, candidate.tail)
        if candidate.head in entities and candidate.tail in entities and triple not in barred:
            fresh.setdefault(triple, candidate)
            barred |= reverses([triple], view.undirected)
    for triple in existing_facts(view, list(fresh)):
        del fresh[triple]
    proposals = {
        triple: [candidate_properties(candidate, run, rank, view.type_of, view.undirected)]
        for rank, (triple, candidate) in enumerate(fresh.items(), 1)
    }
    replaced = {earlier.id for earlier in stored_runs(view) if earlier.source == run.source}
    view.run("runs/add_run", run=run_properties(run), edges=len(fresh), position=view.revision)
    turned = reverses(fresh, view.undirected)
    revise_candidates(
        view,
        proposals,
        lambda edge, by: edge in turned or (by in replaced and (edge in scope or edge in fresh)),
    )
    return list(fresh.values())


def clear_runs(view: View, only: str | None, scope: Scope) -> None:
    """Delete the candidates in `scope` of `only` one run or of all, and runs left with none."""
    revise_candidates(view, {}, lambda edge, by: only in (None, by) and edge in scope)
    left = {run for edge in stored_candidates(view) for run in edge.runs}
    ids = [run.id for run in stored_runs(view) if only in (None, run.id) and run.id not in left]
    view.run("runs/delete_runs", ids=ids)


def clear_rejections(view: View, only: str | None, scope: Scope) -> None:
    edges = [e for e in rejected_edges(view) if only in (None, e.run) and e.triple in scope]
    view.run("review/unreject", numbers=[edge.number for edge in edges])
    batches.discount(view, "rejected", [edge.batch for edge in edges])
    # The accepts alone would make every confidence too high.
    forget_reviews(view, lambda edge, review: only in (None, review["runs"][0]) and edge in scope)
