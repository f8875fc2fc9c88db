"""The integer graph that the engine and the models work on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Self

import numpy as np

from kgstore.adjacency import Adjacency, Bools, Floats, Ints, build_adjacency
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.properties import Properties
from kgstore.records import Step, Triple

if TYPE_CHECKING:
    from kgstore.facts import Facts


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct facts as rows of (head, relation, tail) numbers, and what the numbers stand for.

    The rows are sorted on construction, so the order in which facts arrive changes no result.
    """

    entities: Sequence[str]
    relations: Sequence[str]
    triples: Ints  # (F, 3)
    names: Mapping[str, str] = field(default_factory=dict)  # display names, by entity
    relation_names: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)  # each entity's kind, where known
    namespaced: bool = False  # entities are `Label:key`, and a bare key may stand for one
    undirected: frozenset[str] = frozenset()  # relations whose facts stand for their reverses too
    properties: Properties = field(default_factory=dict)  # read only for the work that needs them
    text_vectors: Mapping[str, Floats] = field(default_factory=dict)  # by a sentence encoder

    def __post_init__(self) -> None:
        keys = np.sort(self.keys(self.triples))
        object.__setattr__(self, "triples", self.unkeyed(keys[np.diff(keys, prepend=-1) > 0]))

    @classmethod
    def from_facts(cls, facts: Iterable[Triple]) -> Self:
        """Number entities and relations in sorted order."""
        rows = list(facts)
        entities = sorted({entity for head, _, tail in rows for entity in (head, tail)})
        relations = sorted({relation for _, relation, _ in rows})
        empty = cls(entities, relations, np.empty((0, 3), np.int64))
        return empty.with_triples(empty.encode(rows))

    @property
    def entity_count(self) -> int:
        return len(self.entities)

    @property
    def relation_count(self) -> int:
        return len(self.relations)

    @property
    def step_count(self) -> int:
        return 2 * len(self.relations)

    @cached_property
    def adjacency(self) -> Adjacency:
        return build_adjacency(self.triples, self.entity_count)

    @cached_property
    def edge_slots(self) -> tuple[Ints, Ints]:
        """For each edge of the adjacency, its own slot and the slot of its inverse."""
        graph = self.adjacency
        own = np.repeat(np.arange(len(graph.slot_step)), np.diff(graph.slot_edges))
        # Listed by (target, inverse step), the edges fall into the same slots as their inverses.
        inverses = graph.targets.astype(np.int64) * self.step_count + (graph.slot_step[own] ^ 1)
        back = np.empty_like(own)
        back[np.argsort(inverses)] = own
        return own, back

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.triples[:, ::2].ravel(), minlength=self.entity_count)

    @cached_property
    def pairs(self) -> Ints:
        """For each fact, a number for its two entities, whichever way round."""
        keys = np.sort(self.triples[:, ::2], axis=1) @ [self.entity_count, 1]
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def fingerprint(self) -> str:
        text = repr((list(self.entities), list(self.relations)))
        return sha256(text.encode() + self.triples.tobytes()).hexdigest()[:16]

    @cached_property
    def is_undirected(self) -> Bools:
        """For each relation, and then False for the -1 of one that is unknown."""
        return np.array([*(relation in self.undirected for relation in self.relations), False])

    @cached_property
    def symmetric(self) -> Self:
        """With the reverse of each fact of an undirected relation. Models learn from this."""
        return self.with_triples(self.mirrored(self.triples)) if self.undirected else self

    def mirrored(self, triples: Ints) -> Ints:
        """These triples, and then the reverses of those that are undirected."""
        return np.concatenate([triples, triples[self.is_undirected[triples[:, 1]], ::-1]])

    def once_each(self, triples: Ints) -> Ints:
        """These triples in order, with each undirected pair once, its lower number first."""
        if not self.undirected:
            return triples
        backwards = self.is_undirected[triples[:, 1]] & (triples[:, 0] > triples[:, 2])
        turned = np.where(backwards[:, None], triples[:, ::-1], triples)
        return turned[np.sort(np.unique(self.keys(turned), return_index=True)[1])]

    def same_as(self, other: "Graph") -> bool:
        """Whether the facts, their numbering, and all that describes them are equal."""
        described = ("fingerprint", "names", "relation_names", "labels", "undirected", "properties")
        return all(getattr(self, name) == getattr(other, name) for name in described)

    def keys(self, triples: Ints) -> Ints:
        """One number for each triple, which sorts as the triples do."""
        heads, relations, tails = triples.astype(np.int64, copy=False).reshape(-1, 3).T
        keys: Ints = (heads * self.relation_count + relations) * self.entity_count + tails
        return keys

    def unkeyed(self, keys: Ints) -> Ints:
        """The inverse of `keys`."""
        queries, tails = np.divmod(keys, max(self.entity_count, 1))
        return np.column_stack([*np.divmod(queries, max(self.relation_count, 1)), tails])

    def contains(self, triples: Ints) -> Bools:
        """Which of these triples are facts."""
        wanted = self.keys(triples)
        found: Bools = self._keys[np.searchsorted(self._keys[:-1], wanted)] == wanted
        return found

    def with_triples(self, triples: Ints) -> Self:
        """Other facts over the same entities and relations."""
        return replace(self, triples=triples)

    def with_relations(self, count: int) -> Self:
        """Only the first relations, and their facts."""
        if count == self.relation_count:
            return self
        kept = self.triples[self.triples[:, 1] < count]
        return replace(self, relations=self.relations[:count], triples=kept)

    def without(self, triples: Ints) -> Self:
        return self.with_triples(self.triples[~self.with_triples(triples).contains(self.triples)])

    def renumbered(self, entities: Sequence[str], relations: Sequence[str]) -> Self:
        """The same facts, with these entities and relations first and any others after them."""
        entity_ids = {e: i for i, e in enumerate(dict.fromkeys([*entities, *self.entities]))}
        relation_ids = {r: i for i, r in enumerate(dict.fromkeys([*relations, *self.relations]))}
        to_entity = np.array([entity_ids[e] for e in self.entities], np.int64)
        to_relation = np.array([relation_ids[r] for r in self.relations], np.int64)
        heads, old_relations, tails = self.triples.T
        triples = np.column_stack([to_entity[heads], to_relation[old_relations], to_entity[tails]])
        return replace(
            self, entities=list(entity_ids), relations=list(relation_ids), triples=triples
        )

    def extended(self, facts: "Facts") -> Self:
        """This graph with more facts, whose new entities and relations come last."""
        frame = facts.frame
        ends = dict.fromkeys(
            end for column in ("head", "tail") for end in frame[column].unique().tolist()
        )
        ends |= dict.fromkeys(facts.nodes)
        merged = {e: {**self.properties.get(e, {}), **own} for e, own in facts.properties.items()}
        wider = replace(
            self,
            entities=[*self.entities, *sorted(ends.keys() - self._entity_ids.keys())],
            relations=[*self.relations, *sorted({*frame["relation"].unique()} - {*self.relations})],
            names={**facts.guessed_names, **facts.names, **self.names},
            relation_names={**facts.relation_names, **self.relation_names},
            labels={**facts.labels, **self.labels},
            properties={**self.properties, **merged},
        )
        numbers = (wider._entity_ids, wider._relation_ids, wider._entity_ids)
        added = [frame[name].map(ids) for name, ids in zip(frame, numbers, strict=True)]
        return wider.with_triples(
            np.concatenate([self.triples, np.column_stack(added).astype(np.int64)])
        )

    def encode(self, facts: Iterable[Triple]) -> Ints:
        """Number each triple, with -1 for an entity or relation that the graph lacks."""
        entity, relation = self._entity_ids.get, self._relation_ids.get
        rows = [(entity(h, -1), relation(r, -1), entity(t, -1)) for h, r, t in facts]
        return np.array(rows, np.int64).reshape(-1, 3)

    def encode_known(self, facts: Iterable[Triple]) -> Ints:
        """The same, without those that name anything that the graph lacks."""
        triples = self.encode(facts)
        return triples.compress(triples.min(1) >= 0, 0)

    def decode(self, triples: Ints) -> list[Triple]:
        entities, relations = self.entities, self.relations
        return [(entities[h], relations[r], entities[t]) for h, r, t in triples.tolist()]

    def entity(self, text: str) -> int:
        """The entity that a user means by an id, a unique bare key or a unique display name."""
        return _only("entity", text, self.entities_called(text), self.entities, self.names)

    def entities_called(self, text: str) -> list[int]:
        if text in self._entity_ids:
            return [self._entity_ids[text]]
        return self._bare_keys.get(text) or self._named[0].get(text, [])

    def relation(self, text: str) -> int:
        """The relation that a user means by an id or a unique display name."""
        matches = self.relations_called(text)
        return _only("relation", text, matches, self.relations, self.relation_names)

    def relations_called(self, text: str) -> list[int]:
        if text in self._relation_ids:
            return [self._relation_ids[text]]
        return self._named[1].get(text, [])

    def parse_step(self, text: str) -> int:
        """Read `R` or `^R`. A relation whose own name starts with `^` is taken as it is."""
        inverse = text.startswith("^") and text not in self._relation_ids
        return 2 * self.relation(text[inverse:]) + inverse

    def step_number(self, step: Step) -> int:
        return 2 * self.relation(step.relation) + step.inverse

    def step(self, number: int) -> Step:
        return self._steps[number]

    def name(self, entity: int) -> str:
        return self.names.get(self.entities[entity], self.entities[entity])

    def relation_name(self, relation: int) -> str:
        return self.relation_names.get(self.relations[relation], self.relations[relation])

    def path_name(self, steps: Iterable[int]) -> str:
        return " ∧ ".join("^" * (step % 2) + self.relation_name(step // 2) for step in steps)

    @cached_property
    def _steps(self) -> list[Step]:
        return [Step(own, inverse) for own in self.relations for inverse in (False, True)]

    @cached_property
    def _keys(self) -> Ints:
        return np.append(self.keys(self.triples), -1)  # a search may land one past the end

    @cached_property
    def _bare_keys(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number, entity in enumerate(self.entities if self.namespaced else ()):
            key = entity.removeprefix(f"{self.labels.get(entity, '')}:")
            found.setdefault(key, []).append(number)
        return found

    @cached_property
    def _named(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        return _by_name(self.entities, self.names), _by_name(self.relations, self.relation_names)

    @cached_property
    def _entity_ids(self) -> dict[str, int]:
        unique = {key: found[0] for key, found in self._bare_keys.items() if len(found) == 1}
        return unique | {entity: number for number, entity in enumerate(self.entities)}

    @cached_property
    def _relation_ids(self) -> dict[str, int]:
        return {relation: number for number, relation in enumerate(self.relations)}


def _by_name(ids: Sequence[str], names: Mapping[str, str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, id_ in enumerate(ids):
        if id_ in names:
            found.setdefault(names[id_], []).append(number)
    return found


def _only(
    kind: str, text: str, matches: list[int], ids: Sequence[str], names: Mapping[str, str]
) -> int:
    if not matches:
        raise UnknownNameError(kind, text, {*ids, *names.values()})
    if len(matches) > 1:
        choices = ", ".join(repr(ids[number]) for number in matches[:5])
        raise KgstoreError(f"{text!r} could be more than one {kind}. Use its id: {choices}.")
    return matches[0]
