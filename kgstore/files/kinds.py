"""Kinds of node that are numbered apart, so that user 1 and film 1 must not become one entity."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.files.collection import Collection
from kgstore.files.layout import Edges, Layout
from kgstore.files.options import SAME, ReadOptions
from kgstore.files.table import NUMBER, TEXT, Body, Table, option, question, quoted
from kgstore.files.vocabulary import word

_ONE_KIND = {option("kinds", SAME): "if equal ids are one entity"}
_KEY_WORDS = {"id", "key", "no", "num", "number", "code", "index", "token", "node", "entity"}


def prefixed(ids: "pd.Series[str]", kinds: "pd.Series[str]") -> "pd.Series[str]":
    """`User:5`. An id that already says its kind, as in an export, stays as it is."""
    done = ids.str.replace(r"(?s):.*", ":", regex=True) == kinds + ":"
    return ids.where(done | ids.isin(["", "?"]) | (kinds == ""), kinds + ":" + ids)


def kinds_of_ends(
    body: Body, edges: Edges, batch: pd.DataFrame, options: ReadOptions
) -> "list[pd.Series[str] | None]":
    """Each of --kinds is a kind, or the name of that end's column of kinds."""
    return [
        batch[end.kind]
        if end.kind is not None and body.title(end.kind) == kind
        else pd.Series(kind, batch.index, TEXT)
        for kind, end in zip(options.kinds, (edges.head, edges.tail), strict=False)
    ] or [None, None]


def kinds_of_nodes(
    stated: "pd.Series[str] | None", options: ReadOptions
) -> "pd.Series[str] | None":
    if stated is None or not options.kinds:
        return None
    given = {kind.lower(): kind for kind in options.kinds}
    return stated.str.lower().map(given).astype(TEXT).fillna(stated)


def assign_kinds(lists: Sequence[Collection], kinds: Sequence[str]) -> None:
    """A list of nodes that states no kinds has the one that its file or id column is named after.

    Two lists that are named after neither are the heads and then the tails.
    """
    lists = [own for own in lists if not own.labels]
    named = [_kinds_named(own, kinds) for own in lists]
    if len(set(kinds)) == 1 or (len(lists) == 2 and not any(named)):
        named = [{kinds[at % 2]} for at in range(len(lists))]
    elif len(lists) == 2:
        named = [own or set(kinds).difference(*named) for own in named]
    for own, found in zip(lists, named, strict=True):
        if len(found) != 1:
            raise own.complain(
                f"nothing says whether these nodes are of the kind {kinds[0]!r} or {kinds[1]!r}. "
                "Put that in the file's name, or in a column named kind.",
                None,
            )
        ids, (kind,) = pd.Series(list(own.nodes), dtype=TEXT), found
        own.rename(dict(zip(ids, prefixed(ids, pd.Series(kind, ids.index, TEXT)), strict=True)))
        own.labels = dict.fromkeys(own.nodes, kind)
        own.notes.append(f"its nodes are of the kind {kind!r}")


def refuse_two_kinds(
    found: Collection,
    ids: "pd.Series[str]",
    kinds: "pd.Series[str]",
    advice: Sequence[str] = (),
) -> None:
    pairs = pd.DataFrame({"id": ids, "kind": kinds[ids.index]})
    for number, id_, kind in pairs[pairs["kind"] != ""].drop_duplicates().itertuples():
        if kind != (first := found.labels[id_]):
            doubt = f"the id {quoted([id_])} is used for two kinds, {quoted([first, kind])}"
            raise found.complain(question(doubt, (), _answers(advice or [first, kind])), number)


def refuse_two_names(lists: Sequence[Collection]) -> None:
    earlier: dict[str, Collection] = {}
    for own in lists:
        for id_, name in own.names.items():
            if (first := earlier.setdefault(id_, own)).names[id_].casefold() != name.casefold():
                doubt = (
                    f"The id {quoted([id_])} has two names: {quoted([first.names[id_]])} in "
                    f"{first.path} and {quoted([name])} in {own.path}"
                )
                kinds = [file.labels.get(id_) or _stem(file) for file in (first, own)]
                if kinds[0] == kinds[1] or own.format.startswith(("GraphML", "APOC")):
                    doubt += ". If they are two nodes, give them ids of their own"
                    raise KgstoreError(question(doubt, (), _ONE_KIND))
                raise KgstoreError(question(doubt, (), _answers(kinds, kinds[::-1])))


def check_numbered_ends(table: Table, layout: Layout, found: Collection) -> None:
    """Both ends are numbers, and some are equal. Ask if the file calls them different things."""
    facts, body = found.facts(), layout.body
    if not layout.edges or not all(map(NUMBER.fullmatch, facts.iloc[0, ::2])):
        return
    heads, tails = (set(facts[end].unique().tolist()) for end in ("head", "tail"))
    if heads.isdisjoint(tails) or not all(map(NUMBER.fullmatch, heads | tails)):
        return
    named = body.header and not (body.header.ends() or body.header.is_numbered())
    head, tail = (
        _nouns(body.title(end.id)) * bool(named) for end in (layout.edges.head, layout.edges.tail)
    )
    if (head and tail and {*head}.isdisjoint(tail)) or table.says(r"bip\b"):  # as KONECT does
        doubt = f"heads and tails share numbers, such as {min(heads & tails)}, but may be two kinds"
        kinds = ["".join(map(str.title, own)) for own in (head or ["head"], tail or ["tail"])]
        raise table.ask(doubt, facts.itertuples(index=False), _answers(kinds))
    if isinstance(layout.edges.relation, str) and not body.header:
        found.notes.append("equal numbers at the two ends are one entity. If not, use --kinds")


def _answers(*orders: Sequence[str]) -> dict[str, str]:
    return {
        option("kinds", ",".join(own)): f"if each head is of the kind {quoted(own[:1])}"
        for own in orders
    } | _ONE_KIND


def _nouns(title: str) -> list[str]:
    title = re.sub(r"(?<=[a-z]{3})id$", "", title)
    words = map(str.lower, re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])", title))
    return [own for own in words if own not in _KEY_WORDS]


def _kinds_named(file: Collection, kinds: Sequence[str]) -> set[str]:
    """The start of a word finds its plural too, as in `companies.csv`."""
    stem = word(_stem(file))
    starts = {kind: word(kind)[: max(len(kind) - 1, 4)] for kind in kinds}
    exact = {kind for kind in kinds if word(kind) == stem}
    return exact or {kind for kind in kinds if starts[kind] in stem + word(file.columns[0])}


def _stem(file: Collection) -> str:
    """The name of the file, or of the sheet in `book.xlsx[sheet]`."""
    name = PurePath(file.path).name.replace(",", "")
    return name.rpartition("[")[2][:-1] if name.endswith("]") else name.partition(".")[0]
