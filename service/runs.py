"""Writing candidates to the database as one run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

from kgstore import __version__
from kgstore.records import Candidate, Run
from kgstore.service.library import Model
from kgstore.service.workspace import Workspace


def write_candidates(
    workspace: Workspace,
    model: Model,
    candidates: Sequence[Candidate],
    *,
    source: str,
    relations: Sequence[str] | None,
    settings: Mapping[str, Any],
    audited: bool = False,
) -> tuple[Run, list[Candidate]]:
    """Replace this source's candidates of these relations. Give the run and what it wrote.

    `audited` says that this is the kind of list that the model's audit measured.
    """
    now = datetime.now(UTC)
    if relations is None and workspace.selection.types:  # other types' candidates must stay
        relations = workspace.selection.types
    run = Run(
        id=f"{now:%Y%m%d-%H%M%S}-{token_hex(2)}",
        source=source,
        relations=None if relations is None else tuple(relations),
        created=now.isoformat(timespec="seconds"),
        fingerprint=model.graph.fingerprint,
        version=__version__,
        seed=model.training.seed,
        settings={"name": model.name, **model.training.to_json(), **settings},
        metrics=asdict(model.predictor.audit) if audited else {},
    )
    with workspace.lock():
        return run, workspace.store.write_run(run, candidates)
