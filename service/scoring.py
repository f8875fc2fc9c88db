"""A confidence and reasons for each edge of someone else's list.

The confidences depend on how good the whole list is. So it is read and described once, into a
temporary file, and read back from there once that is known.
"""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgstore.adjacency import Bools, Doubles, Ints, as_edges
from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files import writing
from kgstore.files.listed import read_listed
from kgstore.files.options import Reading, ReadOptions
from kgstore.files.streams import extension
from kgstore.files.table import TEXT
from kgstore.files.triples import respelled
from kgstore.models.pipeline.label_shift import shifted
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.signals.base import Finding
from kgstore.progress import log
from kgstore.records import Triple
from kgstore.service.arguments import Device, File, Table
from kgstore.service.inference import Inference
from kgstore.service.outputs import Output
from kgstore.service.reasons import Caveat, caveats, explained, sentences_with_faults
from kgstore.service.session import Session

Status = Literal["new", "fact", "rejected", "unknown"]
ADDED = ("confidence", "status", "why")
ROWS_AT_ONCE = 50_000
_SETTLED = {
    "rejected": (0.0, "This edge was rejected."),
    "fact": (1.0, "This is already a fact in the graph."),
}


@dataclass
class ScoreSummary:
    rows: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    expected_right: float = 0.0  # among the new edges: the sum of their confidences
    path: str | None = None  # that the rows were written to


class _Batch(NamedTuple):
    frame: pd.DataFrame  # with the graph's own confidences
    why: list[list[str]]
    caveats: dict[int, Caveat]  # by row
    places: Ints  # of the rows whose confidence depends on the list
    relations: Ints
    likelihoods: Doubles
    hardness: Doubles


class ScoredList:
    """Its batches can be read once, after which the `summary` is whole."""

    def __init__(self, inference: Inference, spool: IO[bytes], format: str = "") -> None:
        if (origins := inference.model.predictor.origins) is None:
            raise KgstoreError(
                f"The model {inference.model.name!r} is from before kgstore could score a list. "
                "Run `kgstore train` again."
            )
        self.summary, self.guarded, self.columns = ScoreSummary(), False, dict[str, None]()
        self._inference, self._origins, self._spool, self._format = (
            inference,
            origins,
            spool,
            format,
        )
        self._count, self._random = 0, np.random.default_rng(0)
        self._sample: list[np.ndarray] = [
            np.empty(0),
            np.empty(0, int),
            origins.log_totals[:0],
            origins.cuts[:0],
        ]

    def add(self, frames: Iterable[pd.DataFrame], spellings: str | None = None) -> None:
        for whole in frames:
            self.columns |= dict.fromkeys(whole.columns)
            for start in range(0, len(whole), ROWS_AT_ONCE):
                batch = self._describe(whole.iloc[start : start + ROWS_AT_ONCE], spellings)
                if self._format in writing.TEXT_FORMATS and not self.guarded:
                    self.guarded = writing.needs_guard(
                        self._worded(batch.frame, batch.why), self._format
                    )
                self.summary.rows += len(batch.frame)
                self.summary.statuses.update(batch.frame["status"].tolist())
                pickle.dump(batch, self._spool)
                self._count += 1
                self._keep_sample(batch)
                if len(batch.frame) == ROWS_AT_ONCE:
                    log.info("Scored %s rows...", f"{self.summary.rows:,}")

    def __iter__(self) -> Iterator[pd.DataFrame]:
        shares = self._origins.shares(*self._sample[1:])
        ceiling = self._inference.model.predictor.signals.config.confidence.ceiling
        self._spool.seek(0)
        for _ in range(self._count):
            frame, why, later, places, relations, likelihoods, _ = pickle.load(self._spool)
            own = frame["confidence"].to_numpy(copy=True)
            raised = np.minimum(shifted(likelihoods, shares[relations], own[places]), ceiling)
            own[places] = np.maximum(raised, own[places])
            self.summary.expected_right += float(own[(frame["status"] == "new").to_numpy()].sum())
            for row, caveat in later.items():
                why[row] = caveat.added(why[row], own[row])
            yield self._worded(frame.assign(confidence=own), why).reindex(
                columns=[*self.columns, *ADDED]
            )

    def _keep_sample(self, batch: _Batch) -> None:
        """An even sample of all the rows so far: those that drew the smallest numbers."""
        new = (
            self._random.random(len(batch.places)),
            batch.relations,
            batch.likelihoods,
            batch.hardness,
        )
        joined = [*map(np.concatenate, zip(self._sample, new, strict=True))]
        kept = np.argsort(joined[0])[: self._origins.config.sampled_rows]
        self._sample = [own[kept] for own in joined]

    def _describe(self, frame: pd.DataFrame, spellings: str | None) -> _Batch:
        inference, predictor = self._inference, self._inference.model.predictor
        given = [*zip(*(frame[name].tolist() for name in COLUMNS), strict=True)]
        triples, why = self._numbered(edges := respelled(inference.model.graph, given, spellings))
        status = np.where([*map(bool, why)], "unknown", "new").astype(object)
        confidences = np.full(len(frame), np.nan)

        def settle(rows: Ints, settled: Status) -> None:
            for row in rows.tolist():
                status[row], (confidences[row], reason) = settled, _SETTLED[settled]
                why[row] = [reason]

        for name in filter(inference.definitions.__contains__, {edge[1] for edge in edges}):
            rows = np.flatnonzero((status == "new") & [edge[1] == name for edge in edges])
            composed, pairs = inference.definitions.open(name), triples[rows, ::2]
            for row, edge in zip(rows, explained(composed, composed.score(pairs)), strict=True):
                confidences[row], why[row] = edge.confidence, list(edge.why)
            facts, rejected = inference.decided_pairs(name)
            settle(rows[_among(pairs, rejected)], "rejected")
            settle(rows[_among(pairs, facts)], "fact")
            triples[rows, 1] = -1
        plain = np.flatnonzero((triples >= 0).all(1))
        settle(plain[inference.rejected.contains(triples[plain])], "rejected")
        settle(plain[predictor.graph.contains(triples[plain])], "fact")
        places = plain[status[plain] == "new"]
        with ThreadPoolExecutor(1) as pool:  # the one is mostly Python, and the other kernels
            wording = pool.submit(_reasons, predictor, triples[places])
            scored, likelihoods, hardness = predictor.score_listed(triples[places])
        findings, reasons = wording.result()
        for row, own in zip(places.tolist(), reasons, strict=True):
            why[row] = own
        later = {
            int(places[at]): own
            for at, own in caveats(predictor, scored, findings, reasons).items()
        }
        confidences[places], possible = (
            scored.confidences,
            ~predictor.signals.schema.loops(scored.triples),
        )
        frame = frame.assign(confidence=confidences, status=pd.Series(status, frame.index, TEXT))
        shifting = places[possible], scored.triples[possible, 1], likelihoods[possible]
        return _Batch(frame, why, later, *shifting, hardness[possible])

    def _worded(self, frame: pd.DataFrame, why: list[list[str]]) -> pd.DataFrame:
        texts = pa.array(why, pa.list_(pa.string()))
        texts = pc.binary_join(texts, " | ") if self._format in writing.TEXT_FORMATS else texts
        return frame.assign(why=pd.arrays.ArrowExtensionArray(texts))

    def _numbered(self, edges: list[Triple]) -> tuple[Ints, list[list[str]]]:
        """With -1 for what the model lacks, and why, unless that is a composed relation."""
        model = self._inference.model
        graph, triples = model.graph, model.graph.encode(edges)
        triples[:, ::2] = np.where(model.present[triples[:, ::2]], triples[:, ::2], -1)
        triples[triples[:, 1] >= model.scorer.relation_count, 1] = -1
        why = [list[str]() for _ in edges]
        for row, part in zip(*np.nonzero(triples < 0), strict=True):
            text, kind = edges[row][part], "relation" if part == 1 else "entity"
            found = graph.relations_called(text) if part == 1 else graph.entities_called(text)
            found = found if part == 1 else [own for own in found if model.present[own]]
            if part == 1 and text in self._inference.definitions:
                continue
            if len(found) != 1:
                fault = "more than one" if found else "no"
                why[row].append(f"The graph has {fault} {kind} called {text[:200]!r}.")
            elif part == 1 and found[0] >= model.scorer.relation_count:
                why[row].append(f"The relation {text!r} is newer than the model.")
            else:
                triples[row, part] = found[0]
        return triples, why


def _reasons(predictor: Predictor, triples: Ints) -> tuple[list[list[Finding]], list[list[str]]]:
    findings = predictor.signals.evidence(as_edges(triples))
    return findings, sentences_with_faults(predictor, triples, findings)


def _among(pairs: Ints, others: Ints) -> Bools:
    known = set(map(tuple, others.tolist()))
    return np.array([tuple(pair) in known for pair in pairs.tolist()], np.bool_)


@contextmanager
def scoring(
    inference: Inference, triples: Table, format: str = "", **reading: Unpack[Reading]
) -> Iterator[ScoredList]:
    """`format` is that of the file that the rows will be written to, if any."""
    options = ReadOptions.of(**reading)
    with TemporaryFile() as spool:
        scored = ScoredList(inference, spool, format)
        scored.add(read_listed(triples, options, inference.model.graph, ADDED), options.spellings)
        if not scored.summary.rows:
            name = "The frame" if isinstance(triples, pd.DataFrame) else triples
            raise KgstoreError(
                f"{name} holds no triples. Give a head, relation and tail in each row."
            )
        yield scored


def score_to_file(
    session: Session,
    triples: Table,
    output: File,
    *,
    force: bool = False,
    use: str | None = None,
    device: Device = "auto",
    **reading: Unpack[Reading],
) -> ScoreSummary:
    """Write the scored rows to a file, in memory that does not grow with their number."""
    target = Output(session, output, "scores", writing.ROW_FORMATS, force=force)
    format, inference = extension(Path(output)), session.inference(use, device)
    with scoring(inference, triples, format, **reading) as scored, target.writing() as path:
        writing.write_rows(path, scored, guarded=scored.guarded)
    scored.summary.path = str(output)
    return scored.summary


def score(
    session: Session,
    triples: Table,
    *,
    output: File | None = None,
    force: bool = False,
    use: str | None = None,
    device: Device = "auto",
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """The rows with a `confidence`, `status` and `why`. With `output` they go there instead."""
    if output is not None:
        summary = score_to_file(
            session, triples, output, force=force, use=use, device=device, **reading
        )
        frame = pd.DataFrame(columns=[*COLUMNS, *ADDED])
    else:
        with scoring(session.inference(use, device), triples, **reading) as scored:
            frame, summary = pd.concat(scored, ignore_index=True), scored.summary
        frame["why"] = [*map(tuple, frame["why"].tolist())]
        if isinstance(triples, pd.DataFrame) and len(triples) == len(frame):
            frame.index = triples.index
    frame.attrs.update(vars(summary).items())
    return frame
