"""What the pipeline asks of each kind of evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from kgstore.adjacency import Bools, Floats, Ints, as_triples
from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.embeddings.base import Scorer
from kgstore.models.signals.schema import Schema
from kgstore.models.training.checkpoints import History
from kgstore.models.training.options import Training, TrainingJob
from kgstore.records import Rule
from kgstore.threads import map_chunks

# What a column means, where a head must know: the precision of an edge's best rule, the support
# of all its rules, how many answers its query lacks, how many facts already join its ends, and 1 if
# it is out of place.
Role = Literal["precision", "support", "missing", "links", "against"]


@dataclass(frozen=True)
class Column:
    name: str  # among all signals' columns
    increasing: bool = False  # more of it may never lower a confidence
    ranker_only: bool = False  # it means nothing outside one query, or repeats the other end's
    start: bool = False  # it is a log chance. The ranker starts from the mean of these
    rank: bool = False  # it counts the query's better answers
    role: Role | None = None
    # How it measures contradiction, from 0 to 1: by how far it is behind that of another answer to
    # the query, which is then its negative, or by how far it is against the pair itself.
    contradiction: Literal["behind", "against"] | None = None
    version: int = 1  # raised when its meaning changes, which retires the models that read it


PRIOR = Column("prior", increasing=True, start=True)  # the log of the signals' summed `chances`


@dataclass(frozen=True)
class FeatureTable:
    """Answers to a chunk of queries, grouped by query, and the columns that are known so far."""

    rows: Ints  # (N,) the query's position
    edges: Ints  # (N, 3) head, step, tail
    columns: Mapping[str, Floats]

    def where(self, chosen: Bools | Ints) -> "FeatureTable":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return FeatureTable(self.rows[chosen], self.edges[chosen], columns)

    def matrix(self, names: Sequence[str]) -> Floats:
        return np.column_stack([self.columns[name] for name in names])


class Walk(NamedTuple):
    steps: tuple[int, ...]
    entities: tuple[int, ...]  # one more than the steps


class Finding(NamedTuple):
    """One reason for an edge, in numbers. `service/reasons.py` words it by its kind."""

    kind: str
    walks: tuple[Walk, ...] = ()  # each is in the graph
    claim: Walk | None = None  # one that is not, if the words need it
    body: tuple[int, ...] = ()  # of the rule, if it is a path
    support: int | None = None  # of the rule: the pairs for which it holds...
    pairs: int | None = None  # ...among those to which it applies
    exact: bool = True
    strength: float = 0.0  # from 0 to 1; the strongest is shown first
    properties: tuple[str, ...] = ()  # that were compared
    value: str = ""  # a word that the reason needs. Never one that few entities have
    figure: float = 0.0


@dataclass(frozen=True)
class Budget:
    """What a signal may spend on one fit, and what is known before it starts."""

    job: TrainingJob
    effort: float  # the share of each signal's usual work that there is time for
    seconds: float | None  # for training one embedding
    tuning: bool = False  # whether there is time to try other settings
    ranking: bool = False  # whether a ranker will read the columns
    name: str = "all"  # of this fit, among the job's
    valid: Ints | None = None  # hidden facts that may say when to stop, if any are hidden
    later: Ints | None = None  # facts that later fits will hide
    last: bool = True  # no other fit follows
    further: float = 1.0  # with none hidden, the share of the earlier fit's epochs to add
    rules: Sequence[Rule] | None = None  # the graph's A ∧ B ⇒ C, if they are already mined


@dataclass(frozen=True)
class Search:
    """A request for the whole graph's likeliest missing edges."""

    relations: Bools  # those that are wanted
    queries: Ints  # (entity, step) rows that are worth asking, the most promising first
    missing: Floats  # how many answers each of those is thought to lack
    query_budget: int
    edge_budget: int


@dataclass(frozen=True)
class SignalConfig:
    shortlist: int = 0  # answers that it proposes for each query
    share: float = 0.0  # its weight in choosing the edges that are scored for the whole graph


Config = TypeVar("Config", bound=SignalConfig)
Needed = TypeVar("Needed", bound="Signal[Any]")


@dataclass(frozen=True)
class Context(Generic[Config]):
    """The facts that a signal may read, its settings, and the signals that it needs."""

    schema: Schema
    config: Config
    device: torch.device
    needed: Sequence["Signal[Any]"]

    def has(self, kind: type["Signal[Any]"]) -> bool:
        return any(type(signal) is kind for signal in self.needed)

    def need(self, kind: type[Needed]) -> Needed:
        return next(signal for signal in self.needed if type(signal) is kind)


class Signal(Generic[Config]):
    """A kind of evidence. The least that one has is a `name`, `columns` and `features`."""

    name: ClassVar[str]
    defaults: ClassVar[SignalConfig] = SignalConfig()
    needs: ClassVar[tuple[type["Signal[Any]"], ...]] = ()
    optional: ClassVar[bool] = False  # it is kept only if the ranker does better with it
    fallback: ClassVar[bool] = False  # its evidence is shown only where no other convinces
    baseline: ClassVar[str | None] = None  # the audit's name for its conclusions on their own
    columns: tuple[Column, ...]
    properties: tuple[str, ...] = ()  # of the nodes, that matter to it
    scorer: Scorer[Any] | None = None  # if it can score every answer to a query
    history: History  # of that scorer's training

    def __init__(self, context: Context[Config]) -> None:
        self.context, self.config, self.graph = context, context.config, context.schema.graph

    @classmethod
    def suits(cls, training: Training) -> bool:
        """Whether this kind of model has it."""
        return True

    @classmethod
    def fit(cls, context: Context[Config], budget: Budget) -> Self:
        return cls(context)

    def refit(self, context: Context[Config], budget: Budget) -> Self:
        """Fit on other facts, later in the same job."""
        return self.fit(context, budget)

    def save(self) -> Archive:
        """What it learned, as opposed to what it reads from the graph."""
        return Archive({}, {})

    @classmethod
    def load(cls, context: Context[Config], saved: Archive) -> Self:
        """What `save` gave, over other facts. Any new entities come after the others."""
        return cls(context)

    def prepare(self, queries: Ints, *, exact: bool) -> "Prepared":
        """The costly pass over a chunk. Unless `exact`, nothing is proposed, and it may sample."""
        return Prepared(self)

    def warm(self) -> None:
        """Do now what it would otherwise do as queries first need it."""

    def width(self, *, exact: bool) -> int:
        """How many numbers `prepare` holds for each query."""
        return 0

    def features(self, table: FeatureTable) -> np.ndarray:
        """(N, len(columns)), for a signal that prepares nothing."""
        raise NotImplementedError

    def conclusions(self, search: Search) -> Ints:
        """Triples that are not facts, best first."""
        return np.empty((0, 3), np.int64)

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        return [[] for _ in edges]

    def objections(self, edges: Ints) -> list[list[Finding]]:
        """What speaks against each edge, as opposed to what fails to speak for it."""
        return [[] for _ in edges]


class Prepared:
    """A signal at work on one chunk of queries, in one thread."""

    proposes_last = False  # it can describe, in the same pass, the answers that are already listed

    def __init__(self, signal: Signal[Any]) -> None:
        self._signal = signal

    def top_k(self, k: int, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        """Up to k new answers for each query, as its position and the tail."""
        return listed[0][:0], listed[1][:0]

    def chances(self, table: FeatureTable) -> Floats | float:
        """If the query lacks an answer, a first guess at the chance that it is this one."""
        return 0.0

    def features(self, table: FeatureTable) -> np.ndarray:
        return self._signal.features(table)

    def all_scores(self) -> Tensor | None:
        """Its scorer's (queries, entities), if it has them already."""
        return None


class Proposing(Prepared):
    """For a signal that prepares nothing. `propose` gives up to so many answers to each query."""

    def __init__(self, signal: Signal[Any], propose: Callable[[int], tuple[Ints, Ints]]) -> None:
        super().__init__(signal)
        self._propose = propose

    def top_k(self, k: int, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        return self._propose(k)


def new_answers(graph: Graph, rows: Ints, edges: Ints, scores: Floats) -> Ints:
    """The positions of the edges that are not facts, by row and then the best first."""
    order = np.lexsort((-scores, rows))
    return order[~graph.contains(as_triples(edges))[order]]


def best_conclusions(
    graph: Graph,
    search: Search,
    chunks: Sequence[Ints],
    answer: Callable[[Ints], tuple[Ints, Ints, Floats]],
) -> Ints:
    """Triples by the chance that they are among what their two queries lack.

    For some queries, `answer` gives its best answers as positions, tails and chances.
    """

    def conclude(chunk: Ints) -> tuple[Ints, Floats]:
        rows, tails, chances = answer(search.queries[chunk])
        edges = np.column_stack([search.queries[chunk[rows]], tails])
        return edges, chances * search.missing[chunk[rows]]

    if not len(search.queries):
        return np.empty((0, 3), np.int64)
    edges, chances = map(np.concatenate, zip(*map_chunks(conclude, chunks), strict=True))
    keys, back = np.unique(graph.keys(as_triples(edges[chances > 0])), return_inverse=True)
    return graph.unkeyed(keys[np.argsort(-np.bincount(back, chances[chances > 0]), kind="stable")])
