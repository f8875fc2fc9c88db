"""Kinds of node that are numbered apart, so that user 1 and film 1 must not become one entity."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.files.collection import Collection
from kgstore.files.layout import Edges, Layout
from kgstore.files.options import SAME, ReadOptions
from kgstore.files.table import TEXT, Body, Table, option, question, quoted
from kgstore.files.vocabulary import word

_ONE_KIND = {option("kinds", SAME): "if equal ids are one entity"}
_KEY_WORDS = {"id", "key", "no", "num", "number", "code", "index", "token"}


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
    named = [[k for k in dict.fromkeys(kinds) if word(k) in word(_title(own))] for own in lists]
    if len(set(kinds)) == 1 or (len(lists) == 2 and not any(named)):
        named = [[kinds[at % 2]] for at in range(len(lists))]
    for own, found in zip(lists, named, strict=True):
        if len(found) != 1:
            raise own.complain(
                f"nothing says whether these nodes are of the kind {kinds[0]!r} or {kinds[1]!r}. "
                "Put that in the file's name, or in a column named kind.",
                None,
            )
        ids = pd.Series(list(own.nodes), dtype=TEXT)
        own.rename(dict(zip(ids, prefixed(ids, pd.Series(found[0], ids.index, TEXT)), strict=True)))
        own.labels = dict.fromkeys(own.nodes, found[0])
        own.notes.append(f"its nodes are of the kind {found[0]!r}")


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
                raise KgstoreError(question(doubt, (), _answers(kinds)))


def check_numbered_ends(table: Table, layout: Layout, found: Collection) -> None:
    """Both ends are numbers, and some are equal. Ask if their columns name different things."""
    facts, body = found.facts(), layout.body
    if not layout.edges or facts.empty or not facts.iloc[0, ::2].str.isdecimal().all():
        return
    heads, tails = (set(facts[end].unique().tolist()) for end in ("head", "tail"))
    if heads.isdisjoint(tails) or not all(map(str.isdecimal, heads | tails)):
        return
    ends = layout.edges.head.id, layout.edges.tail.id
    head, tail = (_nouns(body.title(at)) for at in ends)
    if body.header.ends() or body.header.is_numbered() or not body.header or {*head} & {*tail}:
        if isinstance(layout.edges.relation, str) and not body.header:
            found.notes.append("equal numbers at the two ends are one entity. If not, use --kinds")
        return
    names = quoted([body.title(at) for at in ends])
    doubt = f"the columns {names} share numbers, such as {min(heads & tails)}, so may be two kinds"
    kinds = ["".join(map(str.title, own)) or end for own, end in ((head, "Head"), (tail, "Tail"))]
    raise table.ask(doubt, facts.itertuples(index=False), _answers(kinds))


def _answers(kinds: Sequence[str]) -> dict[str, str]:
    return {
        option("kinds", ",".join(kinds)): "to keep them apart, the heads' kind first"
    } | _ONE_KIND


def _nouns(title: str) -> list[str]:
    words = re.findall(
        r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])", re.sub(r"(?<=[a-z]{3})id$", "", title)
    )
    return [own.lower() for own in words if own.lower() not in _KEY_WORDS]


def _stem(file: Collection) -> str:
    return (
        PurePath(file.path).name.replace(",", "").partition(".")[0]
        if "[" not in file.path
        else file.path.rpartition("[")[2][:-1]
    )


def _title(file: Collection) -> str:
    return f"{_stem(file)} {file.columns[0]}"
