"""What a user has said about their nodes' properties, which the workspace remembers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from neo4j import Transaction

from kgstore.cypher import statement
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.folders import make_private_folder, write_private_file
from kgstore.sensitive import is_secret_name
from kgstore.store.naming import named_statement
from kgstore.store.selection import Selection

ByLabel = dict[str, list[str]]

RECORD_LABELS = {
    *("KgStore", "KgRelation", "KgRule", "KgRun", "KgRejection", "KgReview"),
    *("KgBatch", "KgRemoval", "KgRemovedEntity"),
}
_OPTIONS = {"keys": "--key", "names": "--name-property", "ignored": "--ignore"}


@dataclass(frozen=True)
class Choices:
    """Properties by label. In an ingested graph a label is a kind, or `Entity` for all."""

    keys: ByLabel = field(default_factory=dict)
    names: ByLabel = field(default_factory=dict)
    ignored: ByLabel = field(default_factory=dict)


def read_labels(transaction: Transaction) -> list[str]:
    return sorted(set(transaction.run(statement("graph/labels")).value()) - RECORD_LABELS)


def parse_choices(transaction: Transaction, selection: Selection, *, owned: bool) -> Choices:
    if owned and selection.keys:
        raise KgstoreError(
            "--key is for a graph of your own, and this database is empty or was ingested. "
            "Leave it out, or check NEO4J_URI."
        )
    given = {name: getattr(selection, name) for name in _OPTIONS}
    return Choices(**{own: _parse(transaction, own, texts, owned) for own, texts in given.items()})


def remember(home: Path, database_id: str, given: Choices) -> Choices:
    """The `given` choices, after those that earlier commands were given for this database."""
    found = {}
    for name, option in _OPTIONS.items():
        file = home / ("keys.json" if name == "keys" else f"kgstore-{name}.json")
        try:
            saved: dict[str, ByLabel] = json.loads(file.read_bytes()) if file.exists() else {}
        except ValueError:
            raise KgstoreError(f"{file} is damaged. Delete it, and give {option} again.") from None
        earlier, found[name] = (
            saved.get(database_id, {}),
            saved.get(database_id, {}) | getattr(given, name),
        )
        if name == "ignored":
            found[name] = {
                key: sorted({*own, *earlier.get(key, ())}) for key, own in found[name].items()
            }
        if found[name] != earlier:
            make_private_folder(home)
            write_private_file(file, json.dumps(saved | {database_id: found[name]}))
    return Choices(**found)


def _parse(transaction: Transaction, choice: str, texts: Sequence[str], owned: bool) -> ByLabel:
    """Labels and properties may both hold dots, so the database decides where one ends."""
    option, found = _OPTIONS[choice], ByLabel()
    labels = read_labels(transaction) if texts and not owned else []
    for text in texts:
        if "." not in text:
            raise KgstoreError(f"{option} {text!r} names no property. Write it as Label.property.")
        # An ingested graph's kinds and properties may be about to be loaded.
        matches = [own for own in labels if text.startswith(f"{own}.")] or [
            text.partition(".")[0]
        ] * owned
        if not matches:
            raise UnknownNameError("label", text.partition(".")[0], labels)
        label = max(matches, key=len)
        name = text.removeprefix(f"{label}.")
        if choice != "ignored" and is_secret_name(name):
            raise KgstoreError(
                f"The name {name!r} marks a secret, which kgstore never reads, and {choice} are "
                f"printed. Choose another property with {option} {label}.PROPERTY."
            )
        if not owned:
            known = transaction.run(named_statement("graph/label_properties", label)).value()
            has = named_statement("graph/has_property", label)
            if name not in known and not transaction.run(has, name=name).value()[0]:
                others = (f"{label}.{own}" for own in known if not is_secret_name(own))
                raise UnknownNameError("property", text, others)
        found[label] = [*found.get(label, ()), name] if choice == "ignored" else [name]
    return found
