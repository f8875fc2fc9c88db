"""Writing candidates to the database as one run."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import compress
from secrets import token_hex
from typing import Any

import numpy as np

from kgstore import __version__
from kgstore.records import Candidate, Run
from kgstore.service.completeness import estimate
from kgstore.service.registry import Model
from kgstore.service.workspace import Workspace
from kgstore.store.selection import Query


def write_candidates(
    workspace: Workspace,
    model: Model,
    candidates: Sequence[Candidate],
    *,
    source: str,
    relations: Sequence[str] | None,
    settings: Mapping[str, Any],
    queries: Set[Query] | None = None,
    audited: bool = False,
) -> tuple[Run, list[Candidate]]:
    """Replace what this source had for the same part of the graph. Give the run and what it wrote.

    That part is the chosen labels and types, these relations, and the answers to these queries.
    `audited` says that this is the kind of list that the model's audit measured.
    """
    now, graph = datetime.now(UTC), model.graph
    with_facts = (graph.relations[r] for r in np.unique(graph.triples[:, 1]))
    scope = workspace.selection.scope(
        compress(graph.entities, model.present), with_facts, relations
    )
    run = Run(
        id=f"{now:%Y%m%d-%H%M%S}-{token_hex(2)}",
        source=source,
        relations=None if scope.relations is None else tuple(sorted(scope.relations)),
        created=now.isoformat(timespec="seconds"),
        fingerprint=model.graph.fingerprint,
        version=__version__,
        seed=model.training.seed,
        settings={"name": model.name, **asdict(model.training), **settings},
        metrics=asdict(model.predictor.audit) | asdict(estimate(model)) if audited else {},
    )
    with workspace.lock():
        return run, workspace.store.write_run(run, candidates, replace(scope, queries=queries))
