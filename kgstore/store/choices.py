"""What a user has said about their nodes' properties, which the workspace remembers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from neo4j import Transaction

from kgstore.cypher import statement
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.folders import make_private_folder, write_private_file
from kgstore.progress import log
from kgstore.sensitive import is_secret_name
from kgstore.store.naming import named_statement
from kgstore.store.selection import Selection

ByLabel = dict[str, list[str]]

RECORD_LABELS = {
    *("KgStore", "KgRelation", "KgRule", "KgRun", "KgRejection", "KgReview"),
    *("KgBatch", "KgRemoval", "KgRemovedEntity", "KgSuspect", "KgConfirmation"),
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
        earlier, added = saved.get(database_id, {}), getattr(given, name)
        if name == "ignored":  # a label has one key and one name, but may have many of these
            added = {label: sorted({*own, *earlier.get(label, ())}) for label, own in added.items()}
        found[name] = earlier | added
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
        matches = [own for own in labels if text.startswith(f"{own}.")]
        if not matches and not owned:
            raise UnknownNameError("label", text.partition(".")[0], labels)
        label = max(matches, key=len, default=text.partition(".")[0])
        name = text.removeprefix(f"{label}.")
        if choice != "ignored" and is_secret_name(name):
            raise KgstoreError(
                f"The name {name!r} marks a secret, which kgstore never reads, and {choice} are "
                f"printed. Choose another property with {option} {label}.PROPERTY."
            )
        (_warn_if_absent if owned else _require_property)(transaction, label, name)
        found[label] = [*found.get(label, ()), name] if choice == "ignored" else [name]
    return found


def _require_property(transaction: Transaction, label: str, name: str) -> None:
    if not transaction.run(named_statement("graph/has_property", label), name=name).value()[0]:
        known = transaction.run(named_statement("graph/label_properties", label)).value()
        others = (f"{label}.{own}" for own in known if not is_secret_name(own))
        raise UnknownNameError("property", f"{label}.{name}", others)


def _warn_if_absent(transaction: Transaction, kind: str, name: str) -> None:
    """It is no error, since this same command may be about to load it."""
    if not transaction.run(statement("graph/kind_has_property"), kind=kind, name=name).value()[0]:
        log.warning("No stored entity of the kind %r has the property %r yet.", kind, name)
