"""The fitted signals together: they propose answers, and their columns join into one table."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Floats, Ints
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.devices import choose_device
from kgstore.models.embeddings.scoring import thread_chunks
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.signals import SIGNALS
from kgstore.models.signals.base import PRIOR, Budget, Context, FeatureTable, Finding, Signal
from kgstore.models.signals.schema import Schema
from kgstore.threads import map_chunks

AnySignal = Signal[Any]


class Signals:
    """One graph, and what each signal has learned from it."""

    def __init__(
        self, schema: Schema, config: PipelineConfig, members: Sequence[AnySignal]
    ) -> None:
        self.schema, self.graph, self.config = schema, schema.graph, config
        self.members = {signal.name: signal for signal in members}
        self.columns = (PRIOR, *(column for signal in members for column in signal.columns))
        # It orders the answers that are on no shortlist.
        self.scorer, self.history = next((s.scorer, s.history) for s in members if s.scorer)

    @classmethod
    def fit(
        cls, graph: Graph, config: PipelineConfig, budget: Budget, earlier: "Signals | None" = None
    ) -> "Signals":
        """Fit every registered signal, or else those of an `earlier` fit in the same job."""
        device = choose_device(budget.job.training.device)
        if earlier is None:
            suited = [kind for kind in SIGNALS if kind.suits(budget.job.training)]
            return cls.build(graph, config, device, suited, lambda k, c: k.fit(c, budget))
        kinds, own = map(type, earlier.members.values()), earlier.members
        return cls.build(graph, config, device, kinds, lambda k, c: own[k.name].refit(c, budget))

    def save(self) -> Archive:
        parts = {name: signal.save() for name, signal in self.members.items()}
        return Archive.of_parts(parts, columns=self._versions())

    @classmethod
    def load(
        cls, saved: Archive, graph: Graph, config: PipelineConfig, device: torch.device
    ) -> "Signals":
        """Only the signals that were saved, whichever have been registered since."""
        parts, known = saved.parts(), {kind.name: kind for kind in SIGNALS}
        if unknown := sorted(parts.keys() - known.keys()):
            raise KgstoreError(f"The model uses the signal {unknown[0]!r}. Upgrade kgstore.")
        kinds = (known[name] for name in parts)
        signals = cls.build(graph, config, device, kinds, lambda k, c: k.load(c, parts[k.name]))
        if changed := sorted(saved.document["columns"].items() - signals._versions().items()):
            raise KgstoreError(
                f"The model reads {changed[0][0]!r}, which means something else in this version of "
                "kgstore. Run `kgstore train` again."
            )
        return signals

    def over(self, graph: Graph) -> "Signals":
        """What they learned, on other facts."""
        return self.load(self.save(), graph, self.config, self.scorer.device)

    def without(self, names: Collection[str]) -> "Signals":
        kept = [signal for name, signal in self.members.items() if name not in names]
        return Signals(self.schema, self.config, kept)

    def settings(self) -> dict[str, dict[str, Any]]:
        return {name: asdict(signal.config) for name, signal in self.members.items()}

    @property
    def properties(self) -> list[str]:
        """Those of the nodes' properties that help to find held-out facts."""
        return [*dict.fromkeys(name for own in self.members.values() for name in own.properties)]

    def width(self, *, exact: bool) -> int:
        return max(signal.width(exact=exact) for signal in self.members.values())

    def chunks(self, queries: Ints, *, exact: bool = True) -> list[Ints]:
        """Positions of the queries, by step, for one thread each."""
        return thread_chunks(queries, self.width(exact=exact), self.scorer.device)

    def describe(
        self, edges: Ints, names: Sequence[str], summarise: Callable[[FeatureTable], np.ndarray]
    ) -> Floats:
        """For each given edge, the row that `summarise` makes of its columns of these names."""
        keys = (edges[:, 1] * self.graph.entity_count + edges[:, 0]) * self.graph.entity_count
        _, first, back = np.unique(keys + edges[:, 2], return_index=True, return_inverse=True)
        edges = edges[first]  # sorted by step and then by head, so that a chunk is a range
        _, starts, rows = np.unique(keys[first], return_index=True, return_inverse=True)
        queries, starts = edges[starts, :2], np.append(starts, len(edges))

        def summary(chunk: Ints) -> Floats:
            own = slice(starts[chunk[0]], starts[chunk[-1] + 1])
            batch = QueryBatch(self, queries[chunk], exact=False)
            table = batch.join(batch.table(rows[own] - chunk[0], edges[own, 2]), names)
            return summarise(table).astype(np.float32)

        if not len(edges):
            nothing = dict.fromkeys(names, np.empty(0, np.float32))
            return summarise(FeatureTable(rows, edges, nothing)).astype(np.float32)
        return np.concatenate(map_chunks(summary, self.chunks(queries, exact=False)))[back]

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        """Each edge's reasons, the strongest first, with no rule twice."""
        found: list[list[Finding]] = [[] for _ in edges]
        strongest = np.zeros(len(edges))
        for signal in sorted(self.members.values(), key=lambda signal: signal.fallback):
            rows = np.flatnonzero(
                strongest < (self.config.convincing if signal.fallback else np.inf)
            )
            for row, more in zip(rows.tolist(), signal.evidence(edges[rows]), strict=True):
                cited = [finding.body for finding in found[row] if finding.body] if more else ()
                for finding in more:
                    if finding.body not in cited:
                        found[row].append(finding)
                        strongest[row] = max(strongest[row], finding.strength)
        return [sorted(own, key=lambda finding: -finding.strength) for own in found]

    def objections(self, edges: Ints) -> list[list[Finding]]:
        found = zip(*(signal.objections(edges) for signal in self.members.values()), strict=True)
        return [[finding for own in by_signal for finding in own] for by_signal in found]

    def _versions(self) -> dict[str, int]:
        return {column.name: column.version for column in self.columns}

    @classmethod
    def build(
        cls,
        graph: Graph,
        config: PipelineConfig,
        device: torch.device,
        kinds: Iterable[type[AnySignal]],
        make: Callable[[type[AnySignal], Context[Any]], AnySignal],
    ) -> "Signals":
        schema, members = Schema(graph, config.schema), list[AnySignal]()
        for kind in kinds:
            own = replace(kind.defaults, **config.signals.get(kind.name, {}))
            needed = [signal for signal in members if type(signal) in kind.needs]
            members.append(make(kind, Context(schema, own, device, needed)))
        return cls(schema, config, members)


class QueryBatch:
    """Every signal, prepared for one chunk of queries."""

    def __init__(self, signals: Signals, queries: Ints, *, exact: bool = True) -> None:
        self.signals, self.queries = signals, queries
        self._prepared = [(s, s.prepare(queries, exact=exact)) for s in signals.members.values()]

    def shortlist(self) -> FeatureTable:
        """The unknown answers that the signals propose, with their prior."""
        count, keys = self.signals.graph.entity_count, np.empty(0, np.int64)
        for signal, prepared in sorted(self._prepared, key=lambda pair: pair[1].proposes_last):
            if signal.config.shortlist and signal.columns:
                keys = np.unique(keys)
                rows, tails = prepared.top_k(signal.config.shortlist, np.divmod(keys, count))
                keys = np.append(keys, np.setdiff1d(rows * count + tails, keys, assume_unique=True))
        return self.table(*np.divmod(keys[np.argsort(keys // count, kind="stable")], count))

    def table(self, rows: Ints, tails: Ints) -> FeatureTable:
        """These answers with their prior, which is what the ranker starts from."""
        table = FeatureTable(rows, np.column_stack([self.queries[rows], tails]), {})
        chances = sum(prepared.chances(table) for _, prepared in self._prepared)
        prior = np.log(chances + self.signals.config.prior_floor, dtype=np.float32)
        return replace(table, columns={PRIOR.name: prior})

    def join(self, table: FeatureTable, names: Collection[str]) -> FeatureTable:
        """Add the columns of each signal that has one of these names, and of those it needs."""
        wanted = [s for s, _ in self._prepared if any(c.name in names for c in s.columns)]
        for signal, prepared in self._prepared:
            if signal in wanted or any(type(signal) in other.needs for other in wanted):
                own = [column.name for column in signal.columns]
                values = prepared.features(table).astype(np.float32, copy=False).T
                table = replace(
                    table, columns={**table.columns, **dict(zip(own, values, strict=True))}
                )
        return table

    def all_scores(self) -> Tensor:
        """The scorer's, for every answer, without a second pass."""
        found = (prepared.all_scores() for _, prepared in self._prepared)
        return next(scores for scores in found if scores is not None)
