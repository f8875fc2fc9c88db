"""N-Triples and Turtle files as facts and names, and back."""

import codecs
import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files.collection import Collection
from kgstore.files.streams import extension, open_bytes
from kgstore.files.table import TEXT, quoted
from kgstore.graph import Graph
from kgstore.limits import MAX_IDENTIFIER_BYTES

FORMATS = {
    ".nt": RdfFormat.N_TRIPLES,
    ".ttl": RdfFormat.TURTLE,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
}
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
_NAMING = ("prefLabel", "label", "name", "title")  # best first, in any vocabulary
_BATCH_ROWS = 20_000


def collect_rdf(path: Path) -> Collection:
    def complain(message: str, number: object) -> KgstoreError:
        return KgstoreError(f"{path}{f', statement {number}' if number else ''}: {message}")

    blank_ids: dict[str, str] = {}
    digest = cache(lambda: _digest(path))

    def identify(node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return node.value
        # Numbered as they come, since the parser names Turtle's `[]` at random.
        return blank_ids.setdefault(node.value, f"_:{digest()}-{len(blank_ids) + 1}")

    columns = ("subject", "predicate", "object")
    found = Collection(str(path), FORMATS[extension(path)].name, columns, complain)
    labels: dict[str, tuple[tuple[bool, int], str]] = {}
    rows: dict[int, tuple[str, str, str]] = {}
    for number, quad in enumerate(_statements(path), 1):
        subject, predicate, value = quad.subject, quad.predicate.value, quad.object
        if not isinstance(subject, NamedNode | BlankNode):
            found.skipped["statement about a statement"] += 1
        elif isinstance(value, NamedNode | BlankNode):
            row = rows[number] = (identify(subject), predicate, identify(value))
            if predicate == _TYPE and isinstance(value, NamedNode):
                found.labels.setdefault(row[0], _local_name(value.value))
            if len(rows) == _BATCH_ROWS or max(map(len, row)) > MAX_IDENTIFIER_BYTES:
                _flush(found, rows)
        elif not isinstance(value, Literal):
            found.skipped["statement about a statement"] += 1
        elif (naming := _local_name(predicate)) in _NAMING and value.value.strip():
            foreign = (value.language or "en").partition("-")[0] != "en"
            label = ((foreign, _NAMING.index(naming)), value.value)
            if (entity := identify(subject)) in labels:
                found.skipped["further label"] += 1
            labels[entity] = min(labels.get(entity, label), label)
        else:
            found.skipped["literal"] += 1
    _flush(found, rows)
    found.names = {entity: name for entity, (_, name) in labels.items()}
    found.relation_names = {iri: found.names.get(iri, _local_name(iri)) for iri in found.relations}
    return found


def write_ntriples(stream: BufferedIOBase, graph: Graph) -> None:
    """Write each fact, and each display name as a label."""
    entities = [_term(entity) for entity in graph.entities]
    relations = [_iri(relation) for relation in graph.relations]
    facts = (Triple(entities[h], relations[r], entities[t]) for h, r, t in graph.triples.tolist())
    given = {iri: name for iri, name in graph.relation_names.items() if name != _local_name(iri)}
    names = given | dict(graph.names)
    terms = dict(zip([*graph.entities, *graph.relations], [*entities, *relations], strict=True))
    labels = (
        Triple(term, _LABEL, Literal(names[id_]))
        for id_, term in terms.items()
        if names.get(id_, id_) != id_
    )
    serialize(chain(facts, labels), stream, RdfFormat.N_TRIPLES)  # type: ignore[arg-type]


def _term(identifier: str) -> NamedNode | BlankNode:
    blank = re.fullmatch(r"_:(\w[\w-]*)", identifier, re.ASCII)
    return BlankNode(blank[1]) if blank else _iri(identifier)


def _iri(identifier: str) -> NamedNode:
    try:
        return NamedNode(identifier)
    except ValueError:
        raise KgstoreError(
            f"N-Triples needs every id to be an IRI, and {quoted([identifier])} is not. "
            "Use .tsv, .csv or .parquet."
        ) from None


def _statements(path: Path) -> Iterator[Quad]:
    with open_bytes(path) as stream:
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        base = f"file:///{quote(path.name.removesuffix('.gz'), errors='replace')}"
        format = FORMATS[extension(path)]
        try:
            # Lenient, because public dumps hold IRIs with characters that should have been escaped.
            yield from parse(stream, format, base_iri=base, lenient=True)  # type: ignore[arg-type]
        except SyntaxError as error:
            cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)[:200]
            raise KgstoreError(f"{path}, line {error.lineno}: {cause!r}. Mend the line.") from None
        except MemoryError:
            raise KgstoreError(f"{path}: a term is longer than 16 MB. Shorten it.") from None


def _flush(found: Collection, rows: dict[int, tuple[str, str, str]]) -> None:
    found.add(pd.DataFrame(list(rows.values()), list(rows), COLUMNS, dtype=TEXT))
    rows.clear()


def _digest(path: Path) -> str:
    """Keeps one file's blank nodes apart from another's, and the same each time it is read."""
    digest = sha256()
    with open_bytes(path) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:12]


def _local_name(iri: str) -> str:
    return iri[max(map(iri.rfind, "#/:")) + 1 :] or iri
