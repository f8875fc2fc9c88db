"""One transaction's view of the graph, whether kgstore ingested it or it is the user's own."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from neo4j import Record, Transaction

from kgstore.cypher import statement
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.records import Triple
from kgstore.store.choices import Choices
from kgstore.store.entities import Entities, read_ingested, read_keyed
from kgstore.store.keys import ADDED_LABEL, Keys, choose_keys
from kgstore.store.naming import CANDIDATE, quoted, relation_of, type_of
from kgstore.store.selection import Selection

FORMAT = 3
NO_LIMIT = 2**62

Address = str | int  # an ingested entity's id, or else its node's number in this transaction

_PATTERNS = re.compile(
    r"\((?P<found>\w+):Entity \{id: (?P<address>[^}]+)\}\)"
    r"|\((?P<any>\w+):Entity\)"
    r"|\b(?P<end>head|tail)\.id\b"
    r"|(?P<facts>:!KG_CANDIDATE)"
    r"|(?P<name>:<name>)"
)


class View:
    """Statements are written for an ingested graph, and `run` fits them to this one.

    | In the file              | Means                                 |
    | `(n:Entity {id: value})` | the entity whose address is `value`   |
    | `(n:Entity)`             | any entity, of the chosen labels      |
    | `head.id`, `tail.id`     | that entity's address                 |
    | `:!KG_CANDIDATE`         | any fact, of the chosen types         |
    | `$escaped`               | each escaped type, by its relation    |
    | `$undirected`            | the types that have no direction      |
    """

    def __init__(self, transaction: Transaction, selection: Selection, choices: Choices) -> None:
        self.transaction, self.selection, self.choices = transaction, selection, choices
        state = transaction.run(statement("database/describe")).single(strict=True)
        if (state["format"] or FORMAT) > FORMAT:
            raise KgstoreError(
                f"This database is in kgstore's format {state['format']}, and this version reads "
                f"formats up to {FORMAT}. Upgrade kgstore."
            )
        self.format: int | None = state["format"]  # None: kgstore has never written here
        self.node_count: int = state["nodes"]
        self.revision: int = state["revision"]
        self.uncorrected: bool = state["uncorrected"]  # confidences lag behind the reviews
        self.owned: bool = state["nodes"] <= 0 or (state["ingested"] and state["entities"] > 0)
        self.own_label = "Entity" if self.owned else ADDED_LABEL  # of the nodes that kgstore makes
        self._renamings: dict[str, dict[str, str]] = {}

    def afresh(self, selection: Selection | None = None) -> "View":
        """The same transaction, with nothing remembered from before its latest writes."""
        return View(self.transaction, selection or self.selection, self.choices)

    @cached_property
    def keys(self) -> Keys:
        return {} if self.owned else choose_keys(self.transaction, self.choices)

    @cached_property
    def keys_text(self) -> str:
        """What a record that names entities by id keeps, for `renamed`."""
        return json.dumps(self.keys)

    @cached_property
    def entities(self) -> Entities:
        if self.owned:
            return read_ingested(self.transaction, self.selection.labels, self.choices)
        return read_keyed(self.transaction, self.keys, self.selection.labels, self.choices)

    @cached_property
    def types(self) -> dict[str, str]:
        """The relationship type of each relation that has facts."""
        found = self.transaction.run(statement("graph/types")).value()
        return {relation_of(type_): type_ for type_ in found if type_ != CANDIDATE}

    @cached_property
    def undirected(self) -> frozenset[str]:
        return frozenset(self.transaction.run(statement("graph/undirected")).value())

    def type_of(self, relation: str) -> str:
        return self.types.get(relation) or type_of(relation)

    def address(self, entity: str) -> Address:
        return entity if self.owned else self.entities.numbers.get(entity, -1)

    def addresses(self, triples: Iterable[Triple]) -> list[tuple[Address, str, Address]]:
        return [(self.address(h), self.type_of(r), self.address(t)) for h, r, t in triples]

    def entity(self, address: Address | None) -> str:
        """The id of the entity at this address, or "" for a node that is no entity."""
        return address if isinstance(address, str) else self._ids.get(address, "")

    def own_id(self, entity: str) -> str:
        """The `id` property of an entity that kgstore made."""
        return entity if self.owned else entity.removeprefix(f"{ADDED_LABEL}:")

    def renamed(self, entity: str, keys_text: str) -> str:
        """Today's id of the entity that had this id under those keys."""
        if keys_text == self.keys_text:
            return entity
        if keys_text not in self._renamings:
            before = read_keyed(self.transaction, json.loads(keys_text), (), self.choices).numbers
            self._renamings[keys_text] = {id_: self.entity(n) for id_, n in before.items()}
        return self._renamings[keys_text].get(entity) or entity

    def run(
        self, file: str, *, only: Sequence[str] = (), name: str = "", **parameters: Any
    ) -> list[Record]:
        """Run a statement on the facts of `only` these relations, with `name` for its `<name>`."""

        def fitted(match: re.Match[str]) -> str:
            if match["name"]:
                return f":{quoted(name)}"
            if match["facts"]:
                types = [self.type_of(relation) for relation in only or self._chosen_relations]
                return ":" + "|".join(map(quoted, types)) if types else match[0]
            if match["any"] and (self.selection.labels or not self.owned):
                parameters["excluded"] = [*self.entities.keyless, *self.entities.unchosen.values()]
                labels = "Entity" if self.owned else "|".join(map(quoted, self.keys)) or "!%&%"
                return f"({match['any']}:{labels} WHERE NOT id({match['any']}) IN $excluded)"
            if self.owned:
                return match[0]
            if match["end"]:
                return f"id({match['end']})"
            return f"({match['found']} WHERE id({match['found']}) = {match['address']})"

        if "$escaped" in statement(file):
            parameters["escaped"] = {r: type_ for r, type_ in self.types.items() if r != type_}
        if "$undirected" in statement(file):
            parameters["undirected"] = [self.type_of(relation) for relation in self.undirected]
        query = _PATTERNS.sub(fitted, statement(file))
        return list(self.transaction.run(query, parameters))

    def create_facts(self, file: str, **parameters: Any) -> None:
        """Run a statement that gives each fact its type as a value, and check that each got it."""
        if self.run(file, **parameters)[0]["wrong"]:
            raise KgstoreError(
                "This release of Neo4j gave facts the wrong type, so none was kept. Upgrade it."
            )

    @cached_property
    def _chosen_relations(self) -> Sequence[str]:
        for relation in self.selection.types:
            if relation not in self.types:
                raise UnknownNameError("relationship type", relation, self.types)
        return self.selection.types

    @cached_property
    def _ids(self) -> dict[int | None, str]:
        known = self.entities.numbers | self.entities.unchosen
        return {number: entity for entity, number in known.items()}
