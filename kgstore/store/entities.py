"""Which nodes are entities, and what each is called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from neo4j import Transaction

from kgstore.cypher import statement
from kgstore.errors import UnknownNameError
from kgstore.properties import choose_name, could_name
from kgstore.store.choices import Choices, read_labels
from kgstore.store.keys import Keys
from kgstore.store.naming import named_statement

_NAMES = ["name", "Name", "NAME", "displayName", "display_name", "fullName", "full_name"]
_TITLES = ["title", "Title", "label", "prefLabel", "rdfs__label", "caption"]


@dataclass(frozen=True)
class Entities:
    """By entity id. Node numbers are good only within the transaction that read them."""

    numbers: dict[str, int] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    unchosen: dict[str, int] = field(default_factory=dict)  # outside the chosen labels
    keyless: set[int] = field(default_factory=set)  # of a keyed label, with no key or a shared one


def read_ingested(transaction: Transaction, chosen: Sequence[str], choices: Choices) -> Entities:
    """The :Entity nodes, of the `chosen` kinds if there are any."""
    numbers, ids, names, kinds = transaction.run(
        statement("graph/entities"), names=choices.names, ignored=choices.ignored
    ).single(strict=True)
    entities = Entities(
        numbers=dict(zip(ids, numbers, strict=True)),
        names={id_: name for id_, name in zip(ids, names, strict=True) if name and name != id_},
        labels={id_: kind for id_, kind in zip(ids, kinds, strict=True) if kind},
    )
    entities.numbers.pop("", None)  # nodes that someone added by hand with no id
    if chosen:
        _require_labels(chosen, {"Entity", *entities.labels.values()})
        for id_ in list(entities.numbers):
            if "Entity" not in chosen and entities.labels.get(id_) not in chosen:
                entities.unchosen[id_] = entities.numbers.pop(id_)
    return entities


def read_keyed(
    transaction: Transaction, keys: Keys, chosen: Sequence[str], choices: Choices
) -> Entities:
    """A user's own nodes, as `Label:key`, that carry a `chosen` label if there are any."""
    if chosen:
        _require_labels(chosen, set(read_labels(transaction)))
    entities, identified = Entities(), set[int]()
    for label, key in keys.items():
        query = named_statement("graph/keyed_nodes", label)
        rows = transaction.run(
            query, key=key, names=_name_properties(transaction, label, choices), labels=list(chosen)
        ).value()
        nodes = [row for row in rows[0] if row[0] not in identified]
        ids = [None if None in parts else f"{label}:{'/'.join(parts)}" for _, parts, _, _ in nodes]
        uses = Counter(ids)
        for id_, (number, _, name, is_chosen) in zip(ids, nodes, strict=True):
            if id_ is None or uses[id_] > 1 or id_ in entities.labels:
                entities.keyless.add(number)
                continue
            identified.add(number)
            (entities.numbers if is_chosen else entities.unchosen)[id_] = number
            entities.labels[id_] = label
            if name:
                entities.names[id_] = name
    entities.keyless.difference_update(identified)
    return entities


def _name_properties(transaction: Transaction, label: str, choices: Choices) -> list[str]:
    """Best first. A `title` may be a job's, so the data decides whether another comes before it."""
    if label in choices.names:
        return choices.names[label]
    every = transaction.run(statement("graph/property_keys")).value()
    read = [own for own in every if could_name(own) and own not in choices.ignored.get(label, ())]
    names, titles = ([own for own in usual if own in read] for usual in (_NAMES, _TITLES))
    if len(read) == len(names + titles):
        return names + titles
    rows = list(transaction.run(named_statement("graph/name_samples", label), properties=read))
    columns, count = {row["property"]: row["values"] for row in rows}, rows[0]["nodes"]
    best = choose_name(label, {own: columns[own] for own in titles}, count)
    best = best or choose_name(label, columns, count)
    return [*names, *([best] if best else []), *titles]


def _require_labels(chosen: Sequence[str], known: set[str]) -> None:
    for label in chosen:
        if label not in known:
            raise UnknownNameError("label", label, known)
