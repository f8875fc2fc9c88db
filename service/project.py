"""The Python API: the commands as methods, with pandas frames in and out."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from kgstore.facts import COLUMNS, Facts
from kgstore.files import facts_from_frame, read_facts
from kgstore.models.predictor.audit import MIN_CONFIDENCE
from kgstore.models.predictor.fitting import FUSED, Training
from kgstore.records import Candidate, Rule
from kgstore.service import completion, composition, evaluation, graph, prediction, review, training
from kgstore.service.training import Triples
from kgstore.service.workspace import Workspace
from kgstore.store import Selection
from kgstore.store.review import Decision

Source = pd.DataFrame | str | PathLike[str] | Sequence[str | PathLike[str]]


class Project:
    """A workspace and its database, found as the command line finds them.

    Keywords are the options of the command of the same name. A mistake raises `KgstoreError`.
    Used in a `with` block, it stops the local Neo4j afterwards unless that was already running.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        *,
        env_file: str | Path | None = None,
        keys: Iterable[str] = (),
        labels: Iterable[str] = (),
        types: Iterable[str] = (),
    ) -> None:
        selection = Selection(*map(_several, (keys, labels, types)))
        self.workspace = Workspace(home, env_file=env_file, selection=selection)

    def __enter__(self) -> Self:
        self._stop = not self.workspace.remote and not self.workspace.server.status().running
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.close()
        if self._stop and self.workspace.server.status().running:
            with self.workspace.lock():
                self.workspace.server.stop()

    def ingest(self, facts: Source, *, write: bool = False, **reading: Any) -> graph.Ingested:
        return graph.ingest_facts(self.workspace, _read(facts, **reading), write=write)

    def complete(
        self,
        facts: Source | None = None,
        *,
        columns: str | Sequence[str] | None = None,
        top: int = completion.Listing.top,
        min_confidence: float = MIN_CONFIDENCE,
        relations: Iterable[str] = (),
        **options: Any,
    ) -> pd.DataFrame:
        """The main job. The frame's `attrs` hold the run, its audit and each relation's yield."""
        read = None if facts is None else _read(facts, columns=columns)
        listing = completion.Listing(top, min_confidence, _several(relations))
        done = completion.complete(self.workspace, read, _training(options), listing, **options)
        return _frame(done.edges, Candidate, done, "edges")

    def train(self, **options: Any) -> training.Trained:
        return training.train(self.workspace, _training(options), **options)

    def evaluate(self, test: Triples, **options: Any) -> dict[str, Any]:
        return evaluation.evaluate(self.workspace, test, **options)

    def predict(
        self,
        head: str | None = None,
        relation: str | Iterable[str] = (),
        tail: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        relations = _several(relation)
        edges = prediction.predict(
            self.workspace, head=head, relations=relations, tail=tail, **options
        )
        return _frame(edges, Candidate if options.get("queries") is None else prediction.Answer)

    def explain(
        self, head: str, relation: str, tail: str, **options: Any
    ) -> prediction.Explanation:
        return prediction.open_oracle(self.workspace, **options).explain(head, relation, tail)

    def compose(self, *steps: str, name: str, **options: Any) -> pd.DataFrame:
        """The best pairs. The frame's `attrs` hold the nearest relations and the path's size."""
        made = composition.compose(self.workspace, steps, name, **options)
        return _frame(made.pairs, composition.Pair, made, "pairs")

    def rules(self, **options: Any) -> pd.DataFrame:
        return _frame(graph.rules(self.workspace, **options), Rule)

    def facts(self) -> pd.DataFrame:
        stored = self.workspace.store.read_graph()
        return pd.DataFrame(stored.decode(stored.triples), columns=COLUMNS)

    def candidates(self) -> pd.DataFrame:
        """Every stored candidate, the most confident first."""
        return _frame(self.workspace.store.candidates(), Candidate)

    def query(self, cypher: str) -> pd.DataFrame:
        return pd.DataFrame(self.workspace.store.query(cypher))

    def accept(self, edges: pd.DataFrame, **options: Any) -> review.Outcome:
        """Turn the candidates in a frame's rows into facts."""
        return self._decide("accept", edges, options)

    def reject(self, edges: pd.DataFrame, **options: Any) -> review.Outcome:
        return self._decide("reject", edges, options)

    def clear(self, **options: Any) -> review.Cleared:
        return review.clear(self.workspace, **options)

    def _decide(
        self, decision: Decision, edges: pd.DataFrame, options: dict[str, Any]
    ) -> review.Outcome:
        rows = training.triples_of(edges[COLUMNS]) if len(edges) else []
        return review.decide(self.workspace, decision, review.Choice(rows=rows), **options)


def _read(source: Source, **reading: Any) -> Facts:
    if isinstance(source, pd.DataFrame):
        return facts_from_frame(source, **reading)
    return read_facts(source, **reading)


def _training(options: dict[str, Any]) -> Training:
    """Remove the options that make up a `Training`, and give it."""
    changes = dict(options.pop("settings", {}))
    changes |= {name: options.pop(name) for name in ("dimension", "epochs") if name in options}
    given = {
        name: options.pop(name) for name in ("seed", "device", "time_limit") if name in options
    }
    partners = _several(options.pop("partners", ()))
    return Training(options.pop("model", FUSED), changes=changes, partners=partners, **given)


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _frame(rows: Sequence[Any], kind: type, summary: Any = None, listed: str = "") -> pd.DataFrame:
    """A row for each record. `summary`, less its field `listed`, becomes the frame's `attrs`."""
    frame = pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(kind)])
    if summary:
        figures = asdict(replace(summary, **{listed: []}))
        frame.attrs = {name: value for name, value in figures.items() if name != listed}
    return frame
