"""Finding the facts that are probably wrong."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from kgstore.models.pipeline.checking import check_facts
from kgstore.models.pipeline.fitting import require_trainable
from kgstore.models.training.options import Training, TrainingJob
from kgstore.progress import stage
from kgstore.records import Suspect
from kgstore.service.arguments import Count, Device, Names, Positive, Seed, Share
from kgstore.service.descriptions import require_encoders
from kgstore.service.session import Session
from kgstore.service.suspects import explained_suspects
from kgstore.service.training import as_learned

TOP, MIN_DOUBT = 1000, 0.25
LIKELY = 0.5


@dataclass(frozen=True)
class Check:
    facts: int  # that were checked
    kept: int  # others, that a reviewer has vouched for
    likely_wrong: int  # more likely than not
    worst_doubt: float  # whether or not that fact is listed
    expected_wrong: float  # among the suspects: the sum of their doubts
    summary: str
    written: bool
    properties: list[str]  # those that mattered
    suspects: list[Suspect]
    seconds: float
    stages: dict[str, float]  # seconds


def check(
    session: Session,
    *,
    top: Count | None = None,
    min_doubt: Share | None = None,
    relations: Names = (),
    write: bool = False,
    seed: Seed = 0,
    device: Device = "auto",
    time_limit: Positive | None = None,
    no_properties: bool = False,
    text_model: str | None = None,
) -> Check:
    """The facts that are probably wrong, the worst first. `write` stores them as suspects."""
    start, store = perf_counter(), session.store
    training = Training(
        seed=seed,
        device=device,
        time_limit=time_limit,
        properties=not no_properties,
        text_model=text_model,
    )
    training.check()
    if text_model is not None:
        require_encoders()
    stored, job = session.graph(), TrainingJob(training)
    require_trainable(stored, training)
    wanted = [stored.relation(relation) for relation in relations]
    checked = check_facts(graph := as_learned(session, stored, training), job)
    chosen = np.isin(checked.facts[:, 1], wanted or range(graph.relation_count))
    confirmed, rejected = (
        graph.mirrored(graph.encode_known(own))
        for own in (store.confirmations(), store.rejections())
    )
    kept = chosen & graph.with_triples(confirmed).contains(checked.facts)
    rows = np.flatnonzero(chosen & ~kept)
    rows = rows[np.argsort(-checked.doubts[rows], kind="stable")]
    floor = min_doubt if min_doubt is not None else 0 if top else MIN_DOUBT
    doubts, listed = checked.doubts[rows], rows[checked.doubts[rows] >= floor][: top or TOP]
    with stage("explaining", job.seconds):
        barred = graph.with_triples(np.concatenate([graph.triples, rejected]))
        found = explained_suspects(checked, listed, barred, stored)
    if write:
        names = [graph.relations[relation] for relation in wanted] or None
        scope = session.selection.scope(graph.entities, graph.relations, names)
        with stage("writing", job.seconds), session.lock():
            found = store.write_suspects(found, scope)
    likely = int((doubts > LIKELY).sum())
    return Check(
        facts=len(rows),
        kept=int(kept.sum()),
        likely_wrong=likely,
        worst_doubt=float(doubts.max(initial=0)),
        expected_wrong=sum(suspect.doubt for suspect in found),
        summary=_summary(len(rows), likely, int((doubts >= MIN_DOUBT).sum())),
        written=write,
        properties=checked.properties,
        suspects=found,
        seconds=perf_counter() - start,
        stages=job.seconds,
    )


def _summary(facts: int, likely: int, doubtful: int) -> str:
    if likely:
        more = f", and {doubtful - likely:,} more are worth a look" if doubtful > likely else ""
        return (
            f"Of {facts:,} facts, {likely:,} {'is' if likely == 1 else 'are'} probably wrong{more}."
        )
    look = f" {doubtful:,} {'is' if doubtful == 1 else 'are'} worth a look." if doubtful else ""
    return f"This graph looks clean: none of its {facts:,} facts is likely to be wrong.{look}"
