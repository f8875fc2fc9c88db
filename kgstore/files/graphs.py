"""GraphML, JSON Lines and NetworkX graphs, as a table of edges and one of nodes."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import Network
from kgstore.files.frames import FrameTable
from kgstore.files.streams import open_bytes
from kgstore.files.table import Table
from kgstore.files.vocabulary import Header
from kgstore.files.xml import parse_xml

Attributes = dict[str, Any]

UNNAMED_RELATION = "connected_to"
_COPIES_IN_MEMORY = 10
_MAX_LINE = 16_000_000
_MAX_LIST = 256_000_000  # bytes of a file that is one list, and so is read whole
_TINKERPOP = {"labelV": "~label", "labelE": "~label"}


def network_tables(network: Network) -> list[Table]:
    def id_(node: object) -> object:
        return str(node) if isinstance(node, tuple | frozenset) else node

    keys = {"keys": True} if network.is_multigraph() else {}
    edges = []
    for head, tail, *key, attributes in network.edges(data=True, **keys):
        edge = _edge(id_(head), id_(tail), network.is_directed(), attributes)
        if key and isinstance(key[0], str) and not Header([*map(str, attributes)]).relations():
            edge["relation"] = key[0]
        edges.append(edge)
    nodes = [{"~id": id_(node), **attributes} for node, attributes in network.nodes(data=True)]
    return _tables("The graph", "NetworkX", nodes, edges)


def graphml_tables(path: Path) -> list[Table]:
    reader = _GraphML(path)
    parse_xml(path, reader.start, reader.end, reader.text, copies=_COPIES_IN_MEMORY)
    return _tables(str(path), "GraphML", reader.found["node"], reader.found["edge"])


def json_lines_tables(path: Path) -> list[Table]:
    """APOC's nodes and relationships, or else a row in each line."""
    nodes: dict[str, Attributes] = {}
    edges, rows = list[Attributes](), list[Attributes]()
    for number, row in _json_lines(path):
        try:
            if row.get("type") == "relationship" and isinstance(row.get("start"), dict):
                ends = row["start"], row["end"]
                edges.append({"~from": ends[0]["id"], "~to": ends[1]["id"], "~label": row["label"]})
                nodes |= {str(e["id"]): _apoc_node(e) for e in ends if str(e["id"]) not in nodes}
            elif row.get("type") == "node" and "id" in row:
                nodes[str(row["id"])] = _apoc_node(row)
            else:
                rows.append(row)
        except (KeyError, TypeError):
            fault = "this is not a node or a relationship as APOC writes them. Mend or remove it."
            raise KgstoreError(f"{path}, line {number}: {fault}") from None
    plain = [FrameTable(_frame(rows), str(path), "JSON Lines")] if rows else []
    return [*plain, *_tables(str(path), "APOC JSON", nodes.values(), edges)]


class _GraphML:
    """Keeps each node's and edge's data, by the names that the file's keys give."""

    def __init__(self, path: Path) -> None:
        self.found: dict[str, list[Attributes]] = {"node": [], "edge": []}
        self._path, self._names = path, dict[str, str]()
        self._defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
        self._open: list[tuple[str, Attributes]] = [("", {})]  # the elements around this point
        self._texts: list[str] | None = None  # inside <data> or <default>

    def start(self, name: str, given: dict[str, str]) -> None:
        tag, own = name.rpartition(":")[2], dict[str, Any](given)
        if self._texts is not None:
            tag = ""
        elif tag in ("data", "default"):
            self._texts = []
        elif tag == "key":
            drawn = "label" if given.get("yfiles.type", "").endswith("graphics") else None
            title = given.get("attr.name", drawn) or given.get("id", "")
            typed = given.get("for") == "node" and "attr.type" in given and title not in _TINKERPOP
            self._names[given.get("id", "")] = title + f":{given.get('attr.type')}" * typed
        elif tag == "hyperedge":
            raise KgstoreError(f"{self._path} has hyperedges. Give each edge two ends.")
        elif tag == "node":
            own = {"~id": own.pop("id", None), **self._defaults[tag], **own}
        elif tag == "edge":
            default = next((a.get("edgedefault") for t, a in self._open[::-1] if t == "graph"), "")
            directed = own.pop("directed", str(default != "undirected")).lower() in ("true", "1")
            ends = own.pop("source", None), own.pop("target", None)
            # APOC puts the type beside the ends, and NetworkX puts an edge's key in its id.
            named = {"~label": own["label"]} if "label" in own else {}
            named |= {} if re.search(r"\d|^$", own.get("id", "")) else {"key": own["id"]}
            own = _edge(*ends, directed, self._defaults[tag] | named)
        self.found.get(tag, []).append(own)
        self._open.append((tag, own))

    def text(self, data: str) -> None:
        if self._texts is not None:
            self._texts.append(data)

    def end(self, _: str) -> None:
        (tag, own), parent = self._open.pop(), self._open[-1][1]
        if tag not in ("data", "default"):
            return
        value, self._texts = "".join(self._texts or ()).strip(), None
        key = str(own.get("key") if tag == "data" else parent.get("id"))
        name = self._names.get(key, key)
        defaults = [
            d for kind, d in self._defaults.items() if parent.get("for", "all") in (kind, "all")
        ]
        for attributes in ([parent] if tag == "data" else defaults) if value else ():
            attributes[_TINKERPOP.get(name, name)] = value


def _edge(head: object, tail: object, directed: bool, attributes: Mapping[str, Any]) -> Attributes:
    direction = "directed" if directed else "undirected"
    return {"~from": head, "~to": tail, "~direction": direction, **attributes}


def _apoc_node(node: Attributes) -> Attributes:
    return {"~id": node["id"], "~label": node.get("labels"), **(node.get("properties") or {})}


def _json_lines(path: Path) -> Iterator[tuple[int, Attributes]]:
    with open_bytes(path, copies=_COPIES_IN_MEMORY) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE), b""), 1):
            if number == 1 and line.removeprefix(BOM_UTF8).lstrip().startswith(b"["):
                line += stream.read(_MAX_LIST)
            try:
                row = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError):
                row = None
            if isinstance(row, list) and all(isinstance(own, dict) for own in row):
                yield from ((number, own) for own in row)
                continue
            if not isinstance(row, dict):
                raise KgstoreError(
                    f"{path}, line {number}: this is not a whole JSON object of up to 16 MB. "
                    "Give one in each line, as APOC does, or a list of them of up to "
                    "256 MB, or JSON-LD."
                )
            listed: list[Any] = [
                row.get("nodes"),
                row.get("rels"),
            ]  # APOC can write all in one object
            rows = (
                [*listed[0], *listed[1]] if all(isinstance(own, list) for own in listed) else [row]
            )
            yield from ((number, own) for own in rows if own and isinstance(own, dict))


def _frame(rows: Iterable[Attributes]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), dtype=object)  # or a gap would round a long number


def _tables(
    name: str, format: str, nodes: Iterable[Attributes], edges: Iterable[Attributes]
) -> list[Table]:
    links, points = _frame(edges), _frame(nodes)
    if len(links) and not Header([*map(str, links)]).relations():
        # With no text on any edge, nothing could be a relation, so there is only one.
        texts = (links[own].dropna() for own in links.columns[3:] if str(own).lower() != "id")
        if all(pd.to_numeric(own.astype(str), errors="coerce").notna().all() for own in texts):
            links["relation"] = UNNAMED_RELATION
    return [FrameTable(frame, name, format) for frame in (links, points) if len(frame)]
