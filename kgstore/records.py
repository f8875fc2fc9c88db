"""What passes between the models, the store and the user, by name and not by number."""

from dataclasses import dataclass, field
from typing import Any

Triple = tuple[str, str, str]  # head, relation, tail
AGAINST = "Against it:"  # starts a reason that counts against an edge


@dataclass(frozen=True, order=True)
class Step:
    """One step of a relation path."""

    relation: str
    inverse: bool = False

    def __str__(self) -> str:
        return f"^{self.relation}" if self.inverse else self.relation


@dataclass(frozen=True)
class Rule:
    """A ∧ B ⇒ C, where the body is the path A, B and the head is the relation C."""

    body: tuple[Step, ...]
    head: str
    support: int  # |C(body) ∩ C(head)|
    jaccard: float  # support / |C(body) ∪ C(head)|
    confidence: float  # support / |C(body)|


@dataclass(frozen=True)
class Evidence:
    """A walk that exists in the graph: `steps[i]` joins `entities[i]` to `entities[i + 1]`.

    A `path` walk runs from the candidate's head to its tail. A `constant` walk is a fact about one
    end that implies the candidate. A `similar` walk is the same fact, held by a similar entity.
    A `partial` walk is the part of a composed relation's path on one side of a missing fact.
    A rule over properties has no steps, and only the entity that meets its condition: in a `match`
    the head's property equals the tail's, and in a `category` the entity's has the `value`.
    """

    kind: str
    steps: tuple[Step, ...]
    entities: tuple[str, ...]
    support: int | None = None  # of the rule that the walk satisfies
    confidence: float | None = None
    missing: Triple | None = None  # the fact that a `partial` walk lacks
    properties: tuple[str, ...] = ()
    value: str | None = None


@dataclass(frozen=True)
class Candidate:
    """An edge that the graph may be missing."""

    head: str
    relation: str
    tail: str
    score: float
    confidence: float
    why: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    head_name: str = ""
    relation_name: str = ""
    tail_name: str = ""
    model_confidence: float | None = None  # before any review. A composed relation has none


@dataclass(frozen=True)
class NamedEdge:
    head: str
    relation: str
    tail: str
    head_name: str
    relation_name: str
    tail_name: str

    @property
    def triple(self) -> Triple:
        return self.head, self.relation, self.tail


@dataclass(frozen=True)
class Suspect(NamedEdge):
    """A fact that may be wrong."""

    doubt: float  # the chance that it is
    why: tuple[str, ...] = ()
    instead: NamedEdge | None = None  # what it probably should be, if that is not yet a fact
    evidence: tuple[Evidence, ...] = ()  # for that


@dataclass(frozen=True)
class Run:
    """One write of candidates, which replaces earlier ones of the same source and relations."""

    id: str
    source: str  # the command or composed relation
    relations: tuple[str, ...] | None  # None: every relation
    created: str  # ISO 8601, UTC
    fingerprint: str
    version: str
    seed: int
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
