"""RDF files as facts and names, and back."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from io import BufferedIOBase, BytesIO, TextIOWrapper
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd
from pyoxigraph import (
    BlankNode,
    DefaultGraph,
    Literal,
    NamedNode,
    Quad,
    RdfFormat,
    Triple,
    parse,
    serialize,
)

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files.collection import Collection
from kgstore.files.streams import open_bytes
from kgstore.files.table import TEXT, quoted
from kgstore.files.values import typed
from kgstore.files.xml import MAX_DEPTH, parse_xml
from kgstore.graph import Graph
from kgstore.limits import MAX_IDENTIFIER_BYTES
from kgstore.properties import MAX_NAME, Value, value_of
from kgstore.sensitive import is_secret_name

_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_SYMMETRIC = "http://www.w3.org/2002/07/owl#SymmetricProperty"
_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
_NAMING = ("prefLabel", "label", "name", "title")  # best first, in any vocabulary
_BATCH_ROWS = 20_000
_JSON_COPIES = 20


def collect_rdf(path: Path, format: RdfFormat) -> Collection:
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
    found = Collection(str(path), format.name, columns, complain, is_rdf=True)
    labels: dict[str, tuple[tuple[bool, int], str]] = {}
    literals = defaultdict[str, dict[str, dict[str, Value | None]]](dict)  # and then by text
    rows: dict[int, tuple[str, str, str]] = {}
    for number, quad in enumerate(_statements(path, format), 1):
        subject, predicate, value = quad.subject, quad.predicate.value, quad.object
        # In N3, what stands between braces is only mentioned, as in a rule.
        mentioned = format == RdfFormat.N3 and not isinstance(quad.graph_name, DefaultGraph)
        if mentioned or not isinstance(subject, NamedNode | BlankNode):
            found.skipped["statement about a statement"] += 1
        elif isinstance(value, NamedNode | BlankNode):
            row = rows[number] = (identify(subject), predicate, identify(value))
            if predicate == _TYPE and isinstance(value, NamedNode):
                found.labels.setdefault(row[0], _local_name(value.value))
                found.undirected.update(row[:1] if value.value == _SYMMETRIC else ())
            if len(rows) == _BATCH_ROWS or max(map(len, row)) > MAX_IDENTIFIER_BYTES:
                _flush(found, rows)
        elif not isinstance(value, Literal):
            found.skipped["statement about a statement"] += 1
        elif is_secret_name(naming := _local_name(predicate)[:MAX_NAME]):
            found.skipped["named as a secret"] += 1
        else:
            entity, foreign = identify(subject), (value.language or "en").partition("-")[0] != "en"
            if naming in _NAMING and value.value.strip():
                label = ((foreign, _NAMING.index(naming)), value.value)
                labels[entity] = min(labels.get(entity, label), label)
            own = typed(value.value, _local_name(value.datatype.value))
            literals[entity].setdefault(naming, {})[value.value] = own
    _flush(found, rows)
    for entity, values in literals.items():
        name = labels[entity][1] if entity in labels else None
        for key, by_text in values.items():
            given = [own for text, own in by_text.items() if key not in _NAMING or text != name]
            if (merged := value_of(given[0] if len(given) == 1 else given)) is not None:
                found.properties.setdefault(entity, {})[key] = merged
    described = [id_ for id_ in literals if id_ not in found.relations]
    found.check_identifiers(pd.DataFrame({"id": pd.Series(described, dtype=TEXT)}))
    found.nodes.update(described)
    found.properties = {id_: own for id_, own in found.properties.items() if id_ in found.nodes}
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


def _statements(path: Path, format: RdfFormat) -> Iterator[Quad]:
    base = f"file:///{quote(path.name.removesuffix('.gz'), errors='replace')}"
    opening = {RdfFormat.RDF_XML: _plain_xml, RdfFormat.JSON_LD: _plain_json}
    with opening.get(format, _plain_text)(path) as stream:
        try:
            # Lenient, because public dumps hold IRIs with characters that should have been escaped.
            yield from parse(stream, format, base_iri=base, lenient=True)
        except (SyntaxError, ValueError) as error:
            cause = re.sub(r"^Parser error [^:]*: ", "", str(error.args[0]))[:200]
            if "LoadDocumentCallback" in cause:
                raise KgstoreError(
                    f"{path}: its @context is at an address, and kgstore fetches nothing. "
                    "Put the context itself in the file."
                ) from None
            line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
            raise KgstoreError(f"{path}{line}: {cause!r}. Mend the {format.name}.") from None
        except MemoryError:
            raise KgstoreError(f"{path}: a term is longer than 16 MB. Shorten it.") from None


@contextmanager
def _plain_text(path: Path) -> Iterator[IO[bytes]]:
    with open_bytes(path) as stream:
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        yield stream


@contextmanager
def _plain_json(path: Path) -> Iterator[IO[bytes]]:
    """The parser holds a whole document, and its memory grows with the square of the depth."""
    with open_bytes(path, copies=_JSON_COPIES) as stream:
        text = stream.read().removeprefix(codecs.BOM_UTF8)
    marks = np.frombuffer(re.sub(rb'"(?:[^"\\]++|\\.)*+"?|[^"{}[\]]++', b"", text), np.uint8)
    if np.where(np.isin(marks, list(b"{[")), 1, -1).cumsum().max(initial=0) > MAX_DEPTH:
        raise KgstoreError(f"{path} is nested past the limit of {MAX_DEPTH} levels. Flatten it.")
    yield BytesIO(text)


@contextmanager
def _plain_xml(path: Path) -> Iterator[IO[bytes]]:
    """A copy in UTF-8 with no entities, which the RDF parser would expand without limit."""
    with TemporaryFile() as copy:
        out, roots = TextIOWrapper(copy, "utf-8"), list[str]()

        def start(name: str, attributes: dict[str, str]) -> None:
            if not roots and name.rpartition(":")[2] != "RDF":
                raise KgstoreError(
                    f"{path} is XML that starts with {quoted([name])}, so neither RDF/XML nor "
                    "GraphML. Save it as one of those, or as Turtle."
                )
            roots[:] = [name]
            out.write(f"<{name}{''.join(f' {k}={quoteattr(v)}' for k, v in attributes.items())}>")

        parse_xml(path, start, lambda name: out.write(f"</{name}>"), lambda t: out.write(escape(t)))
        out.seek(0)
        yield copy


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
