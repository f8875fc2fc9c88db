"""What the tools that export graphs call their columns."""

import re
from collections.abc import Sequence

EndColumns = tuple[int, int]

# (head, tail) words. A loose pair counts only beside a relation and for want of a usual one,
# since `start` and `end` are as often dates, and `x` and `y` a place on the screen.
_USUAL_ENDS = (
    *(("head", "tail"), ("subject", "object"), ("subj", "obj"), ("sub", "obj"), ("pre", "post")),
    *(("source", "target"), ("source", "destination"), ("source", "dest"), ("from", "to")),
    *(("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "trg")),
    *(("node1", "node2"), ("entity1", "entity2"), ("nodea", "nodeb"), ("entitya", "entityb")),
    *(("outv", "inv"), ("vertex1", "vertex2"), ("nodeidstart", "nodeidend")),
)
_LOOSE_ENDS = (("start", "end"), ("s", "o"), ("h", "t"), ("e1", "e2"), ("item", "value"))
# PrimeKG's `x_index` is unique where its `x_id` is not, and an id is where a name is not.
_KEY_SUFFIXES = ("index", "id", "nodeid", "entityid", "uri", "key", "", "node", "entity")
NAME_SUFFIXES = ("name", "label")
KIND_SUFFIXES = ("type", "category", "kind")

_PLAIN_RELATION = r"(relation|relationship|predicate)(type|id|uri)?|(rel|edge|link)type|metaedge"
_RELATION_TIERS = (
    _PLAIN_RELATION,
    r"(relation|relationship|predicate|rel|edge)(name|label)|rel|pred|prop|property|interaction",
    r"type|typeid|label|kind|edge|link|verb|r|p",
)
_END_WORDS = "|".join(own for pair in (*_USUAL_ENDS, *_LOOSE_ENDS) for own in pair)
_SUFFIXES = "|".join((*_KEY_SUFFIXES, *NAME_SUFFIXES))
COLUMN_WORD = re.compile("|".join([*_RELATION_TIERS, f"({_END_WORDS})({_SUFFIXES})"]))
_NODE_NAMES = ("name", "displayname", "fullname", "title", "label", "desc", "code")
_NODE_KINDS = ("category", "kind", "labels", "type", "nodetype", "label")

# neo4j-admin, Gremlin and APOC mark their structural columns, so a property cannot pass for one.
_MARKS = {
    "head": r".*:START_ID\b.*|~from|_start",
    "tail": r".*:END_ID\b.*|~to|_end",
    "relation": r".*:TYPE|~label|_type|type\(\w+\)",
    "id": r".*:ID\b.*|~id|_id",
    "node": r".*:ID\b.*|~id|_labels",
    "kind": r".*:LABEL|~label|_labels",
}
_PROPERTY_TYPE = re.compile(r":(string|token|int|long|float|double)\b.*", re.IGNORECASE)


def word(cell: str) -> str:
    """A column's name without case, punctuation or declared type."""
    return re.sub(r"[\W_]", "", _PROPERTY_TYPE.sub("", cell[:200])).casefold()


def id_space(cell: str) -> str:
    """`Person` for neo4j-admin's `:ID(Person)`, whose ids are unique only among people."""
    found = re.search(r":(?:START_|END_)?ID\((.+?)\)", cell[:200], re.IGNORECASE)
    return found[1] if found else ""


class Header:
    """A row of cells, read as the names of columns. Methods give positions, from 0."""

    def __init__(self, cells: Sequence[str] = ()) -> None:
        self.cells = tuple(cell.strip() for cell in cells)
        self.words = [word(cell) for cell in self.cells]

    def __bool__(self) -> bool:
        return bool(self.cells)

    def is_known(self) -> bool:
        return bool(self.ends() or self.names_relation() or self.node_ids() or self.is_numbered())

    def named(self, *words: str) -> list[int]:
        """The columns with these names, in the order of the names."""
        return [at for wanted in words for at, own in enumerate(self.words) if own == wanted]

    def marked(self, role: str) -> list[int]:
        mark = re.compile(_MARKS[role], re.IGNORECASE)
        return [at for at, cell in enumerate(self.cells) if mark.fullmatch(cell[:200])]

    def ends(self) -> list[EndColumns]:
        """Every equally good choice of head and tail columns."""
        if (marked := _pairs(self.marked("head"), self.marked("tail"))) or self.marked("node"):
            return marked
        if not any(map(COLUMN_WORD.fullmatch, self.words)):
            return []
        found = [pair for words in _USUAL_ENDS for pair in self._best_pairs(*words)]
        if not found and self.relations() and (not self.node_ids() or self.names_relation()):
            found = [pair for words in _LOOSE_ENDS for pair in self._best_pairs(*words)]
            found = found or self._best_pairs("x", "y", bare=False)
        heads, tails = ({*side} for side in zip(*_USUAL_ENDS, strict=True))
        return found or _pairs(self.named(*sorted(heads)), self.named(*sorted(tails)))

    def relations(self, *, without: Sequence[int] = ()) -> list[int]:
        """Every equally good choice of relation column."""
        if marked := self.marked("relation"):
            return marked
        if self.named("subject") and (predicate := self.named("predicate")):
            return predicate  # KGX also has a `relation`, which is the source's own term
        for tier in _RELATION_TIERS:
            matches = (at for at, own in enumerate(self.words) if re.fullmatch(tier, own))
            if found := [at for at in matches if at not in without]:
                return found
        return []

    def names_relation(self) -> bool:
        """Whether a cell is a word for "relation" that no real relation is likely to be called."""
        plain = any(re.fullmatch(_PLAIN_RELATION, own) for own in self.words)
        return plain or bool(self.marked("relation"))

    def companion(self, column: int, suffixes: Sequence[str]) -> int | None:
        """The column that describes another, as `x_name` does `x_index`."""
        own = self.words[column]
        stems = [own.removesuffix(key) for key in _KEY_SUFFIXES if own.endswith(key)]
        found = self.named(*(stem + suffix for stem in stems if stem for suffix in suffixes))
        return next((at for at in found if at != column), None)

    def node_ids(self) -> list[int]:
        """The id column, if these are the columns of a list of nodes."""
        if marked := self.marked("id"):
            return marked
        described = self.named(*_NODE_NAMES, "category", "nodename")
        return (self.named("nodeindex") or self.named("id", "nodeid")) if described else []

    def node_names(self) -> list[int]:
        """The columns that may hold a node's name, best first."""
        kinds = self.marked("kind")
        return [at for at in self.named("nodename", *_NODE_NAMES) if at not in kinds]

    def node_kind(self) -> int | None:
        names = self.node_names()[:1]  # Gephi's `Label` is a name, unless there is a `name` too
        found = self.marked("kind") or [at for at in self.named(*_NODE_KINDS) if at not in names]
        return found[0] if found else None

    def is_numbered(self) -> bool:
        """Whether a tool made the names up, as R's `V1` and Spark's `_c0` are."""
        stems = [re.fullmatch(r"(v|x|c|col|column|field)?(\d)", own) for own in self.words if own]
        found = [(stem[1], int(stem[2])) for stem in stems if stem]
        if len(found) < 3 or len(found) < len(stems) or found[0][1] > 1:
            return False
        return found == [(found[0][0], found[0][1] + step) for step in range(len(found))]

    def _best_pairs(self, head: str, tail: str, *, bare: bool = True) -> list[EndColumns]:
        for suffix in (*_KEY_SUFFIXES, *NAME_SUFFIXES):
            pairs = _pairs(self.named(head + suffix), self.named(tail + suffix))
            if pairs and (bare or suffix):
                return pairs
        return []


def _pairs(heads: Sequence[int], tails: Sequence[int]) -> list[EndColumns]:
    return [(head, tail) for head in heads[:2] for tail in tails[:2]]  # two show the ambiguity
