"""Relations as Neo4j relationship types, and names as Cypher text."""

from urllib.parse import quote, unquote

from kgstore.cypher import statement

CANDIDATE = "KG_CANDIDATE"
_ESCAPED = "KG_ESCAPED_"


def type_of(relation: str) -> str:
    """The relation itself, unless Neo4j cannot hold it or it could be taken for kgstore's own."""
    if not relation or relation.startswith("KG_") or "\0" in relation:
        return _ESCAPED + quote(relation, safe="")
    return relation


def relation_of(type_: str) -> str:
    """The inverse of `type_of`."""
    return unquote(type_.removeprefix(_ESCAPED)) if type_.startswith(_ESCAPED) else type_


def quoted(name: str) -> str:
    """A label or type as Cypher text. Cypher decodes `\\u0060` even between backticks."""
    return "`" + name.replace("`", "``").replace("\\", "\\u005C") + "`"


def named_statement(name: str, label_or_type: str) -> str:
    """A statement with its `:<name>` filled in. A name in the text can use an index."""
    return statement(name).replace(":<name>", f":{quoted(label_or_type)}")
