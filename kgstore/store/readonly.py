"""A user's own Cypher, held to reading the graph.

Neo4j refuses writes in a read transaction, but lets it reach files and URLs through LOAD CSV and
plug-ins. A user's server may allow those, so they are refused here, before anything is sent.
"""

import math
import re
from typing import Any

from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point

from kgstore.errors import KgstoreError

_UNICODE_ESCAPE = re.compile(r"\\u+([0-9a-fA-F]{4})")
_TOKEN = re.compile(
    r"""(?P<comment> //[^\r\n]* | /\*.*?\*/ )
      | (?P<string> '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" )
      | `(?P<name> (?:[^`]|``)* )`
      | [^\W\d]\w* | [!-~]""",
    re.VERBOSE | re.DOTALL,
)
_DOTTED = r"\w+(?: \. \w+)+"
_CALL = re.compile(rf"\bcall ({_DOTTED})|(?<!\w)({_DOTTED}) \(")
_HARMLESS = re.compile(
    r"(date|datetime|duration|localdatetime|localtime|time|point|vector\.similarity)\.\w+"
    r"|db\.(labels|relationshiptypes|propertykeys|info|ping|schema\.\w+)|dbms\.components"
    r"|db\.index\.(fulltext|vector)\.query(nodes|relationships)"
)
_BUILT_IN_FUNCTION = re.compile(r"(coll|string)\.\w+")  # from Cypher 25
_REFUSED = re.compile(r"load csv|terminate transactions?|alter current user")


def require_harmless(query: str) -> None:
    """Refuse what could reach past the graph."""
    words = _words(query)
    if not words:
        raise KgstoreError("The query is empty. Try: MATCH (n) RETURN n LIMIT 5")
    if clause := _REFUSED.search(words):
        raise KgstoreError(f"`query` only reads the graph, so it refuses {clause[0].upper()}.")
    for call in _CALL.finditer(words):
        name = (call[1] or call[2]).replace(" ", "")
        if not (_HARMLESS.fullmatch(name) or (call[2] and _BUILT_IN_FUNCTION.fullmatch(name))):
            raise KgstoreError(
                f"`query` only reads the graph, and cannot tell what {name} would do. "
                "Run it in Neo4j Browser."
            )


def plain(value: Any) -> Any:
    """A value from the driver as something that JSON can hold."""
    match value:
        case Node():
            return {"labels": sorted(value.labels), "properties": plain(dict(value))}
        case Relationship():
            return {"type": value.type, "properties": plain(dict(value))}
        case Path():
            return {"nodes": plain(list(value.nodes)), "relationships": plain(list(value))}
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | Point():
            return [plain(item) for item in value]
        case bytes():
            return value.hex()
        case float() if not math.isfinite(value):
            return str(value)
        case None | int() | float():
            return value
    return str(value)


def _words(query: str) -> str:
    """The query's tokens in lower case, between single spaces, with no strings or comments."""
    tokens = []
    for token in _TOKEN.finditer(_UNICODE_ESCAPE.sub(_decode, query)):
        if token["name"] is not None:
            tokens.append(" . ".join(re.sub(r"\W|^$", "_", p) for p in token["name"].split(".")))
        elif not token["comment"]:
            tokens.append("'" if token["string"] else token[0])
    return " ".join(tokens).lower()


def _decode(escape: re.Match[str]) -> str:
    """Cypher decodes escapes before it parses, so one could hide a quote or a keyword."""
    if (character := chr(int(escape[1], 16))).isascii():
        raise KgstoreError(f"`query` does not take the escape {escape[0]}. Write {character!r}.")
    return character
