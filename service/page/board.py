"""The stored candidates and suspects, held as the page lists them."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from secrets import token_hex
from typing import Any

import numpy as np
import pandas as pd

from kgstore.errors import UnknownNameError
from kgstore.recalibration import Correction
from kgstore.records import Run, Triple
from kgstore.sampling import SAMPLE
from kgstore.service.phrases import predicate
from kgstore.service.session import Session
from kgstore.service.trust import BANDS, basis
from kgstore.store.listing import place_in_sample

Document = dict[str, Any]
SHOWN_BATCHES = 200
_STORED = ["relation", "confidence", "model_confidence", "assumed_missing", "run"]


class Board:
    """One reading of the database. A row keeps its place when it is decided, and is then closed.

    The candidates come first, the most confident first, and then the suspects.
    """

    def __init__(self, session: Session, run: str | None = None) -> None:
        self.session, self.run, self.id = session, run, token_hex(4)
        store = session.store
        self.runs = store.runs()
        if run is not None and run not in (ids := [own.id for own in self.runs]):
            raise UnknownNameError("run", run, ids)
        listed, self.suspects = store.brief_candidates(run), [] if run else store.suspects()
        self.candidates, stored = len(listed), [own for _, _, own in listed]
        self.triples = [(head, own["relation"], tail) for head, tail, own in listed]
        self.triples += [suspect.triple for suspect in self.suspects]
        self.rows = {triple: row for row, triple in enumerate(self.triples)}
        self.open = np.ones(len(self.triples), np.bool_)
        named = {own["relation"]: own["relation_name"] for own in stored}
        graph = store.read_vocabulary()
        self.names = replace(graph, relation_names=named | dict(graph.relation_names))
        self._stored = pd.DataFrame(stored, columns=_STORED)
        self._sample = np.argsort([*map(place_in_sample, stored)], kind="stable")
        self._standing = {run} if run else set(self._stored["run"].unique())
        self.decided = Counter[str](
            decision
            for decision in ("accept", "reject")
            for edge in store.decided(decision)
            if edge.run in self._standing | {own.id for own in self.shown_runs[:1]}
        )

    @property
    def shown_runs(self) -> list[Run]:
        return [own for own in self.runs if self.run in (None, own.id)]

    @property
    def audited(self) -> Run | None:
        """The newest run that tested itself."""
        return next((own for own in self.shown_runs if own.metrics), None)

    def mark(self, triples: Iterable[Triple], *, is_open: bool) -> None:
        self.open[[self.rows[triple] for triple in triples if triple in self.rows]] = is_open

    def entity_name(self, entity: str) -> str:
        return self.names.names.get(entity, entity)

    def relation_name(self, relation: str) -> str:
        return self.names.relation_names.get(relation, relation)

    @cached_property
    def listing(self) -> Document:
        """All that does not change. Each row's ends and relation are places in two short tables."""
        ends, entities = pd.factorize(
            np.array([e for own in self.triples for e in own[::2]], object)
        )
        middles, relations = pd.factorize(np.array([own[1] for own in self.triples], object))
        relation_names, audited = [*map(self.relation_name, relations)], self.audited
        return {
            "id": self.id,
            "entities": {"ids": entities.tolist(), "names": [*map(self.entity_name, entities)]},
            "relations": {
                "ids": relations.tolist(),
                "names": relation_names,
                "phrases": [*map(predicate, relation_names)],
            },
            "ends": ends.tolist(),
            "middles": middles.tolist(),
            "candidates": self.candidates,
            "bands": [*map(vars, BANDS)],
            "summary": audited.metrics.get("summary", "") if audited else "",
            "whyEmpty": self._why_empty(),
        }

    def state(self) -> Document:
        """All that a decision changes. Long arrays are bytes, in base 64."""
        store = self.session.store
        reviews = store.reviews()
        confidences = self._stored["confidence"].to_numpy(float, copy=True)
        for missing, own in self._correctable.groupby("assumed_missing", dropna=False):
            correction = Correction.fit(reviews, None if pd.isna(missing) else float(str(missing)))
            places, names = pd.factorize(own["relation"])
            before = own["model_confidence"].to_numpy(float)
            confidences[own.index] = correction.apply(before, correction.shifts([*names])[places])
        chances = np.append(confidences, [suspect.doubt for suspect in self.suspects])
        measured = store.measure(reviews, self._standing, only=self.run is not None)
        return {
            "id": self.id,
            "chances": _encoded(chances.astype("<f8")),
            "open": _encoded(self.open),
            "sample": self._sample[self.open[self._sample]][:SAMPLE].tolist(),
            "basis": basis(len(reviews), measured),
            "measured": measured is not None,
            "accepted": self.decided["accept"],
            "rejected": self.decided["reject"],
            "batches": [*map(vars, store.batches()[:SHOWN_BATCHES])],
        }

    @cached_property
    def _correctable(self) -> pd.DataFrame:
        return self._stored[self._stored["model_confidence"].fillna(0) > 0]

    def _why_empty(self) -> str:
        if not (runs := self.shown_runs):
            return "Nothing is stored yet. Run kgstore complete, with --write on your own graph."
        if self.decided.total() or self.candidates:
            return "Every candidate has been decided."
        metrics = runs[0].metrics
        causes = [metrics.get("summary"), None if metrics.get("listed", 1) else metrics["verdict"]]
        said = (
            "The last run found no edge that reaches its minimum confidence and is not yet a fact."
        )
        return " ".join([said, *filter(None, causes)])


def _encoded(values: np.ndarray) -> str:
    return b64encode(values.tobytes()).decode()
