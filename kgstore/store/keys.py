"""Which property identifies the nodes of each label in a user's own graph."""

from neo4j import Record, Transaction

from kgstore.cypher import statement
from kgstore.sensitive import is_secret_name, look_secret
from kgstore.store.choices import Choices, read_labels
from kgstore.store.naming import named_statement

Keys = dict[str, list[str]]  # properties by label; a node takes the first label that identifies it

ADDED_LABEL = "KgEntity"  # of the entities that `ingest --write` adds to a user's own graph
_USUAL_KEYS = ("id", "key", "uuid", "uid", "uri", "iri", "code", "name", "title")
_SAMPLE = 10_000


def choose_keys(transaction: Transaction, given: Choices) -> Keys:
    """The `given` keys, then uniqueness constraints, then the best property of each other label.

    `--label` plays no part, so an entity has the same id whichever labels a command is given.
    """
    labels = read_labels(transaction)
    constraints = transaction.run(statement("graph/constraints")).values()
    constraints.sort(key=lambda c: (len(c[1]), -_usualness(c[1][0]), c))
    keys: Keys = {}
    for label, key in (*given.keys.items(), (ADDED_LABEL, ["id"]), *constraints):
        if label in labels and not any(map(is_secret_name, key)):
            keys.setdefault(label, key)
    guesses = _guesses(transaction, keys, given)
    # The wider label first, so that a :Person:Actor is a Person like any other.
    for label in sorted(guesses, key=lambda label: -guesses[label]["nodes"]):
        if not look_secret(guesses[label]["examples"]):
            keys[label] = [guesses[label]["property"]]
    return keys


def doubtful_keys(transaction: Transaction, keys: Keys, given: Choices) -> dict[str, str]:
    """By label, the property that `choose_keys` passed over because its values look secret."""
    return {label: row["property"] for label, row in _guesses(transaction, keys, given).items()}


def _guesses(transaction: Transaction, keys: Keys, given: Choices) -> dict[str, Record]:
    return {
        label: max(rows, key=_merit)
        for label in read_labels(transaction)
        if label not in keys
        and (rows := [row for row in _properties(transaction, label, given) if row["share"] >= 0.5])
    }


def _properties(transaction: Transaction, label: str, given: Choices) -> list[Record]:
    secret = list(filter(is_secret_name, transaction.run(statement("graph/property_keys")).value()))
    query = named_statement("graph/properties", label)
    return list(
        transaction.run(query, sample=_SAMPLE, secret=secret + given.ignored.get(label, []))
    )


def _usualness(name: str) -> int:
    if name.lower() in _USUAL_KEYS:
        return 1 + len(_USUAL_KEYS) - _USUAL_KEYS.index(name.lower())
    return len(_USUAL_KEYS) if name.endswith(("Id", "ID", "_id")) else 0


def _merit(row: Record) -> tuple[float, int, bool, bool, float, str]:
    """Leave out the fewest nodes, but keep to a usual key that only a few of them lack."""
    usual = _usualness(row["property"])
    share = row["share"] + (0.02 if usual else 0)
    harmless = not look_secret(row["examples"])
    return share, usual, harmless, row["textual"], -row["length"], row["property"]
