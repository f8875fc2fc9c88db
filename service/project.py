"""The Python API: the commands' workflows as methods, with pandas frames in and out."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

import pandas as pd

from kgstore.facts import COLUMNS
from kgstore.files.options import Reading
from kgstore.properties import escaped
from kgstore.records import Candidate, Rule, Suspect
from kgstore.service import (
    checking,
    completion,
    composition,
    evaluation,
    export,
    graph,
    ingestion,
    prediction,
    review,
    scoring,
    training,
)
from kgstore.service.arguments import Edge, File, Names, Table, checked
from kgstore.service.review import Choice, Outcome
from kgstore.service.session import Session
from kgstore.store import Selection
from kgstore.store.batches import Batch

Options = ParamSpec("Options")
Result = TypeVar("Result")


def _method(
    workflow: Callable[Concatenate[Session, Options], Result],
) -> Callable[Concatenate["Project", Options], Result]:
    """A workflow on the project's session. The keywords, and their types, are the workflow's."""
    run = checked(workflow, f"Project.{workflow.__name__}")

    @functools.wraps(run)
    def method(self: "Project", /, *given: Options.args, **keywords: Options.kwargs) -> Result:
        return run(self.session, *given, **keywords)

    return method


def _framed(
    workflow: Callable[Options, Any], kind: type, listed: str = ""
) -> Callable[Options, pd.DataFrame]:
    """Give a row for each record. If those are the result's field `listed`, the rest is `attrs`."""

    @functools.wraps(workflow)
    def framed(*given: Options.args, **keywords: Options.kwargs) -> pd.DataFrame:
        result = workflow(*given, **keywords)
        frame = _frame(getattr(result, listed) if listed else list(result), kind)
        if listed:
            summary = asdict(replace(result, **{listed: []}))
            frame.attrs = {name: value for name, value in summary.items() if name != listed}
        return frame

    return framed


class Project:
    """A workspace and its database, found as the command line finds them.

    Keywords are the options of the command of the same name. A mistake raises `KgstoreError`.
    Used in a `with` block, it stops the local Neo4j afterwards unless that was already running.
    """

    @checked
    def __init__(
        self,
        home: File | None = None,
        *,
        env_file: File | None = None,
        keys: Names = (),
        labels: Names = (),
        types: Names = (),
        name_properties: Names = (),
        ignore: Names = (),
    ) -> None:
        selection = Selection(*map(tuple, (keys, labels, types, name_properties, ignore)))
        self.session = Session(home, env_file=env_file, selection=selection)

    def __enter__(self) -> Self:
        self._stop = not self.session.remote and not self.session.server.status().running
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()
        if self._stop and self.session.server.status().running:
            with self.session.lock():
                self.session.server.stop()

    ingest = _method(ingestion.ingest)
    complete = _method(_framed(completion.complete, Candidate, "edges"))
    train = _method(training.train)
    evaluate = _method(evaluation.evaluate)
    predict = _method(_framed(prediction.predict, Candidate))
    explain = _method(prediction.explain)
    score = _method(scoring.score)
    check = _method(_framed(checking.check, Suspect, "suspects"))
    suspects = _method(_framed(export.suspects, Suspect))
    compose = _method(_framed(composition.compose, composition.ComposedPair, "pairs"))
    rules = _method(_framed(graph.rules, Rule))
    candidates = _method(_framed(export.candidates, Candidate))
    undo = _method(review.undo)
    clear = _method(review.clear)

    @checked
    def facts(self) -> pd.DataFrame:
        stored = self.session.graph()
        return pd.DataFrame(stored.decode(stored.triples), columns=COLUMNS)

    @checked
    def nodes(self) -> pd.DataFrame:
        """Each entity's id, name, kind and properties."""
        stored, values = self.session.graph(), self.session.store.read_properties(whole=True)
        return pd.DataFrame(
            {"id": id_, "name": stored.names.get(id_, id_), "kind": stored.labels.get(id_)}
            | {escaped(name): value for name, value in values.get(id_, {}).items()}
            for id_ in stored.entities
        )

    @checked
    def batches(self) -> pd.DataFrame:
        """The batches that can be undone, newest first."""
        return _frame(self.session.store.batches(), Batch)

    @checked
    def query(self, cypher: str) -> pd.DataFrame:
        """The rows of a read-only query."""
        return pd.DataFrame(self.session.store.query(cypher))

    @checked
    def accept(
        self,
        edges: Edge | Table,
        *,
        undo: bool = False,
        write: bool = False,
        **reading: Unpack[Reading],
    ) -> Outcome:
        """Turn candidates into facts: every row, or those marked accept if any has a decision."""
        return review.decide(
            self.session, "accept", _choice(edges), undo=undo, write=write, **reading
        )

    @checked
    def reject(
        self,
        edges: Edge | Table,
        *,
        undo: bool = False,
        write: bool = False,
        **reading: Unpack[Reading],
    ) -> Outcome:
        """Remove candidates, and never propose them again. Rows are chosen as by `accept`."""
        return review.decide(
            self.session, "reject", _choice(edges), undo=undo, write=write, **reading
        )

    @checked
    def remove(
        self, facts: Edge | Table, *, write: bool = False, **reading: Unpack[Reading]
    ) -> Outcome:
        """Delete facts, as a batch that `undo` restores."""
        chosen = _choice(facts)
        return review.judge(
            self.session, "remove", chosen.edge, chosen.file, write=write, **reading
        )

    @checked
    def keep(
        self, facts: Edge | Table, *, write: bool = False, **reading: Unpack[Reading]
    ) -> Outcome:
        """Vouch for facts, so that `check` never lists them again."""
        chosen = _choice(facts)
        return review.judge(self.session, "keep", chosen.edge, chosen.file, write=write, **reading)

    @checked
    def replace(
        self,
        facts: Edge | Table,
        *,
        instead: Edge | None = None,
        write: bool = False,
        **reading: Unpack[Reading],
    ) -> Outcome:
        """Delete facts, and add what `check` suggested for each, or the edge given `instead`."""
        edge, file = (chosen := _choice(facts)).edge, chosen.file
        return review.judge(
            self.session, "replace", edge, file, instead=instead, write=write, **reading
        )

    review = _method(review.review)  # last, as it hides the module from the lines below it


def _choice(edges: Edge | Table) -> Choice:
    return Choice(edge=edges) if isinstance(edges, tuple) else Choice(file=edges)


def _frame(rows: Sequence[Any], kind: type) -> pd.DataFrame:
    columns = [field.name for field in fields(rows[0] if rows else kind)]
    return pd.DataFrame(map(vars, rows), columns=columns)
