"""The Python API: the commands as methods, with pandas frames in and out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any, Literal, Self

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS, Facts
from kgstore.files import facts_from_frame, read_facts
from kgstore.models.composers.methods import FIT
from kgstore.models.predictor.audit import MIN_CONFIDENCE
from kgstore.models.predictor.fitting import FUSED, Training
from kgstore.records import Candidate, Rule, Triple
from kgstore.service import completion, composition, evaluation, graph, prediction, review, training
from kgstore.service.arguments import Count, File, Names, Positive, Seed, Share, Table, checked
from kgstore.service.graph import Engine, Ingested
from kgstore.service.review import Choice, Cleared, Outcome, Reviewed
from kgstore.service.workspace import Workspace
from kgstore.store import Selection
from kgstore.store.batches import Batch
from kgstore.store.undo import Undone

Source = Table | Sequence[File]
Columns = str | Sequence[str | int]
Device = Literal["auto", "cpu", "cuda"]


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
    ) -> None:
        selection = Selection(tuple(keys), tuple(labels), tuple(types))
        self.workspace = Workspace(home, env_file=env_file, selection=selection)

    def __enter__(self) -> Self:
        self._stop = not self.workspace.remote and not self.workspace.server.status().running
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.close()
        if self._stop and self.workspace.server.status().running:
            with self.workspace.lock():
                self.workspace.server.stop()

    @checked
    def ingest(
        self,
        facts: Source,
        *,
        columns: Columns | None = None,
        names: File | None = None,
        relation_names: File | None = None,
        replace: bool = False,
        write: bool = False,
    ) -> Ingested:
        """Load a frame, a file or several. `replace` also removes ingested facts that they lack."""
        read = _read(facts, columns, names, relation_names)
        return graph.ingest_facts(self.workspace, read, replace=replace, write=write)

    @checked
    def complete(
        self,
        facts: Source | None = None,
        *,
        columns: Columns | None = None,
        names: File | None = None,
        relation_names: File | None = None,
        replace: bool = False,
        top: Count = completion.Listing.top,
        min_confidence: Share = MIN_CONFIDENCE,
        relations: Names = (),
        engine: Engine = "memory",
        write: bool = False,
        dry_run: bool = False,
        model: str = FUSED,
        name: str | None = None,
        valid: Table | None = None,
        seed: Seed = 0,
        device: Device = "auto",
        time_limit: Positive | None = None,
        resume: bool = False,
        dimension: Count | None = None,
        epochs: Positive | None = None,
        settings: Mapping[str, Any] | None = None,
        partners: Names = (),
    ) -> pd.DataFrame:
        """The main job. The frame's `attrs` hold the run, its audit and each relation's yield."""
        done = completion.complete(
            self.workspace,
            None if facts is None else _read(facts, columns, names, relation_names),
            Training.of(model, seed, device, time_limit, dimension, epochs, settings, partners),
            completion.Listing(top, min_confidence, tuple(relations)),
            name=name,
            valid=valid,
            resume=resume,
            engine=engine,
            replace=replace,
            write=write,
            dry_run=dry_run,
        )
        return _frame(done.edges, Candidate, done, "edges")

    @checked
    def train(
        self,
        *,
        model: str = FUSED,
        name: str | None = None,
        valid: Table | None = None,
        seed: Seed = 0,
        device: Device = "auto",
        time_limit: Positive | None = None,
        resume: bool = False,
        dimension: Count | None = None,
        epochs: Positive | None = None,
        settings: Mapping[str, Any] | None = None,
        partners: Names = (),
    ) -> training.Trained:
        """Train a model on the stored graph, and save it."""
        chosen = Training.of(model, seed, device, time_limit, dimension, epochs, settings, partners)
        return training.train(self.workspace, chosen, name=name, valid=valid, resume=resume)

    @checked
    def evaluate(
        self,
        test: Table,
        *,
        valid: Table | None = None,
        negatives: Table | None = None,
        valid_negatives: Table | None = None,
        classification: bool = False,
        seed: Seed = 0,
        use: str | None = None,
        device: Device = "auto",
    ) -> dict[str, Any]:
        """Rank both ends of each test triple, or classify the triples."""
        return evaluation.evaluate(
            self.workspace,
            test,
            valid=valid,
            negatives=negatives,
            valid_negatives=valid_negatives,
            classification=classification,
            seed=seed,
            use=use,
            device=device,
        )

    @checked
    def predict(
        self,
        head: str | None = None,
        relation: Names | None = (),
        tail: str | None = None,
        *,
        queries: Table | None = None,
        top: Count | None = None,
        min_confidence: Share | None = None,
        write: bool = False,
        use: str | None = None,
        device: Device = "auto",
    ) -> pd.DataFrame:
        """New edges, best first: for a query, for many, or for the whole graph."""
        edges = prediction.predict(
            self.workspace,
            head=head,
            relations=tuple(relation or ()),
            tail=tail,
            queries=queries,
            top=top,
            min_confidence=min_confidence,
            write=write,
            use=use,
            device=device,
        )
        return _frame(edges, Candidate if queries is None else prediction.Answer)

    @checked
    def explain(
        self,
        head: str,
        relation: str,
        tail: str,
        *,
        use: str | None = None,
        device: Device = "auto",
    ) -> prediction.Explanation:
        """One edge's confidence, and the rules and paths behind it."""
        return prediction.open_oracle(self.workspace, use, device).explain(head, relation, tail)

    @checked
    def compose(
        self,
        *steps: str,
        name: str,
        method: str = FIT,
        top: Count = 100,
        min_confidence: Share = MIN_CONFIDENCE,
        replace: bool = False,
        write: bool = False,
        use: str | None = None,
        device: Device = "auto",
    ) -> pd.DataFrame:
        """The best pairs. The frame's `attrs` hold the nearest relations and the path's size."""
        made = composition.compose(
            self.workspace,
            steps,
            name,
            method=method,
            top=top,
            min_confidence=min_confidence,
            replace=replace,
            write=write,
            use=use,
            device=device,
        )
        return _frame(made.pairs, composition.Pair, made, "pairs")

    @checked
    def rules(
        self,
        *,
        min_support: Count = 50,
        min_jaccard: Share = 0.4,
        engine: Engine = "memory",
        write: bool = False,
    ) -> pd.DataFrame:
        """Mine and store the rules A ∧ B ⇒ C."""
        found = graph.rules(
            self.workspace,
            min_support=min_support,
            min_jaccard=min_jaccard,
            engine=engine,
            write=write,
        )
        return _frame(found, Rule)

    @checked
    def facts(self) -> pd.DataFrame:
        stored = self.workspace.store.read_graph()
        return pd.DataFrame(stored.decode(stored.triples), columns=COLUMNS)

    @checked
    def candidates(self) -> pd.DataFrame:
        """Every stored candidate, the most confident first."""
        return _frame(self.workspace.store.candidates(), Candidate)

    @checked
    def query(self, cypher: str) -> pd.DataFrame:
        """The rows of a read-only query."""
        return pd.DataFrame(self.workspace.store.query(cypher))

    @checked
    def review(self, edges: Table, *, write: bool = False) -> Reviewed:
        """Make the accepts and rejects in a `decision` column, as one batch."""
        return review.apply_review(self.workspace, edges, write=write)

    @checked
    def accept(self, edges: Table | Triple, *, undo: bool = False, write: bool = False) -> Outcome:
        """Turn candidates into facts: every row, or those marked accept if any has a decision."""
        return review.decide(self.workspace, "accept", _choice(edges), undo=undo, write=write)

    @checked
    def reject(self, edges: Table | Triple, *, undo: bool = False, write: bool = False) -> Outcome:
        """Remove candidates, and never propose them again. Rows are chosen as by `accept`."""
        return review.decide(self.workspace, "reject", _choice(edges), undo=undo, write=write)

    @checked
    def remove(self, facts: Table | Triple, *, write: bool = False) -> Outcome:
        """Delete facts, as a batch that `undo` restores."""
        chosen = _choice(facts)
        return review.remove(self.workspace, chosen.edge, chosen.file, write=write)

    @checked
    def undo(self, batch: str | None = None, *, write: bool = False) -> Undone:
        """Take back the batch with this id, or else the latest."""
        return review.undo(self.workspace, batch, write=write)

    @checked
    def batches(self) -> pd.DataFrame:
        """The batches that can be undone, newest first."""
        return _frame(self.workspace.store.batches(), Batch)

    @checked
    def clear(
        self, *, run: str | None = None, rejections: bool = False, history: bool = False
    ) -> Cleared:
        """Remove candidates, runs and rules. Facts stay."""
        return review.clear(self.workspace, run=run, rejections=rejections, history=history)


def _read(
    source: Source, columns: Columns | None, names: File | None, relation_names: File | None
) -> Facts:
    if not isinstance(source, pd.DataFrame):
        return read_facts(source, columns=columns, names=names, relation_names=relation_names)
    if names is not None or relation_names is not None:
        raise KgstoreError("Give a frame its names in columns such as head_name, not in a file.")
    return facts_from_frame(source, columns=columns)


def _choice(edges: Table | Triple) -> Choice:
    return Choice(edge=edges) if isinstance(edges, tuple) else Choice(file=edges)


def _frame(rows: Sequence[Any], kind: type, summary: Any = None, listed: str = "") -> pd.DataFrame:
    """A row for each record. `summary`, less its field `listed`, becomes the frame's `attrs`."""
    frame = pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(kind)])
    if summary:
        figures = asdict(replace(summary, **{listed: []}))
        frame.attrs = {name: value for name, value in figures.items() if name != listed}
    return frame
