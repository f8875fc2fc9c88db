"""What a row opens to: its two entities, its reasons, and its paths."""

from collections import Counter
from collections.abc import Sequence

from kgstore.properties import Properties, as_text
from kgstore.records import Candidate, Evidence, NamedEdge, Suspect, Triple
from kgstore.sensitive import MIN_SHARING, look_secret
from kgstore.service.page.board import Board, Document
from kgstore.service.page.patterns import pattern

SHOWN_PROPERTIES, SHOWN_CHARACTERS = 12, 200
_CAPTIONS = {
    "path": "A path between the two",
    "network": "The path that counts most",
    "constant": "A fact that suggests it",
    "partial": "Part of the path",
    "nearby": "A place nearby has it",
}


def shown_values(properties: Properties, *, shared_only: bool) -> dict[str, dict[str, str]]:
    """By entity. A file may be sent to anyone, so it has only values that many share."""
    texts = {e: {name: as_text(v) for name, v in own.items()} for e, own in properties.items()}
    counts = Counter(pair for own in texts.values() for pair in own.items()) if shared_only else {}
    return {
        entity: {
            name: text
            for name, text in own.items()
            if counts.get((name, text), MIN_SHARING) >= MIN_SHARING
        }
        for entity, own in texts.items()
    }


def describe_entity(board: Board, entity: str, values: dict[str, str]) -> Document:
    shown = [(name, text) for name, text in values.items() if not look_secret([text])]
    cut = [(name, t[:SHOWN_CHARACTERS] + "…" * (len(t) > SHOWN_CHARACTERS)) for name, t in shown]
    return {"kind": board.names.labels.get(entity), "properties": cut[:SHOWN_PROPERTIES]}


def describe_edge(board: Board, edge: Candidate | Suspect) -> Document:
    about: Candidate | NamedEdge = getattr(edge, "instead", None) or edge
    triple = about.head, about.relation, about.tail
    gaps = dict.fromkeys(walk.missing for walk in edge.evidence if walk.missing)
    return {
        "why": edge.why,
        "instead": None
        if about is edge
        else _link(board, triple, triple, "Suggested in its place"),
        "walks": [
            *(_walk(board, walk, triple) for walk in edge.evidence if walk.steps),
            *(_link(board, gap, triple, "The missing link") for gap in gaps),
        ],
    }


def _walk(board: Board, walk: Evidence, edge: Triple) -> Document:
    caption = _CAPTIONS.get(walk.kind, "A similar one has it")
    return {
        "caption": f"{caption}. {own.text}" if (own := pattern(board, walk, edge)) else caption,
        "nodes": _nodes(board, walk.entities, edge),
        "steps": [(board.relation_name(step.relation), step.inverse) for step in walk.steps],
    }


def _link(board: Board, link: Triple, edge: Triple, caption: str) -> Document:
    """An edge that is not in the graph."""
    steps = [(board.relation_name(link[1]), False)]
    return {
        "caption": caption,
        "nodes": _nodes(board, link[::2], edge),
        "steps": steps,
        "absent": True,
    }


def _nodes(board: Board, entities: Sequence[str], edge: Triple) -> list[tuple[str, bool]]:
    return [(board.entity_name(entity), entity in edge[::2]) for entity in entities]
