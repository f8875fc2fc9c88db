"""Asking a model for new edges, and for the reasons behind one."""

from collections.abc import Iterable
from typing import Unpack

from kgstore.errors import KgstoreError
from kgstore.files import TripleFile
from kgstore.files.options import Reading
from kgstore.records import Candidate
from kgstore.service.arguments import Count, Device, Id, Names, Share, Table
from kgstore.service.inference import TOP_ANSWERS, Explanation
from kgstore.service.runs import write_candidates
from kgstore.service.session import Session


def predict(
    session: Session,
    head: Id | None = None,
    relation: Names | None = (),
    tail: Id | None = None,
    *,
    queries: Table | None = None,
    top: Count | None = None,
    min_confidence: Share | None = None,
    write: bool = False,
    no_reasons: bool = False,
    use: str | None = None,
    device: Device = "auto",
    **reading: Unpack[Reading],
) -> Iterable[Candidate]:
    """New edges, best first. `write` stores them, in place of earlier answers to the same."""
    relations = tuple(relation or ())
    if queries is not None and (head is not None or tail is not None or relations):
        raise KgstoreError("--queries takes the place of --head, --relation and --tail. Give one.")
    if write and no_reasons:
        raise KgstoreError("A stored candidate has its reasons. Leave out --no-reasons or --write.")
    file = None if queries is None else TripleFile(queries, **reading)
    inference = session.inference(use, device)
    asked = file.fitted(inference.model.graph) if file else []
    found: Iterable[Candidate] = (
        inference.answer(asked, top or TOP_ANSWERS, min_confidence or 0, no_reasons=no_reasons)
        if asked
        else inference.predict(head, relations, tail, top, min_confidence, no_reasons=no_reasons)
    )
    if write:
        found = list(found)
        names = [*relations, *(name for _, name, _ in asked)]
        write_candidates(
            session,
            inference.model,
            found,
            source="predict",
            relations=sorted(set(map(inference.definitions.identify, names))) or None,
            queries=inference.queries_of(asked or [(head, r, tail) for r in relations or (None,)]),
            settings={"head": head, "tail": tail, "top": top, "min_confidence": min_confidence},
            audited=head is None and tail is None and not names,
        )
    return found


def explain(
    session: Session,
    head: Id,
    relation: Id,
    tail: Id,
    *,
    use: str | None = None,
    device: Device = "auto",
) -> Explanation:
    """One edge's confidence, and the rules and paths behind it."""
    return session.inference(use, device).explain(head, relation, tail)
