"""Reading facts from files, frames and graphs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import Facts, FileReport
from kgstore.files import doubts, kinds
from kgstore.files.collection import Collection
from kgstore.files.formats import File, Source, open_tables, rdf_format
from kgstore.files.layout import find_layout, find_names_layout, find_nodes_layout
from kgstore.files.nodes import guess_names
from kgstore.files.options import Reading, ReadOptions
from kgstore.files.rdf import collect_rdf
from kgstore.files.spellings import known_spellings, respellings
from kgstore.files.table import Table
from kgstore.files.tabular import collect_table
from kgstore.graph import Graph
from kgstore.limits import MAX_RELATIONS
from kgstore.progress import log
from kgstore.properties import Value

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt):?", re.IGNORECASE)


def read_facts(
    sources: Source | Sequence[File],
    *,
    nodes: Sequence[Source] = (),
    names: File | None = None,
    relation_names: File | None = None,
    stored: Callable[[], Graph] = lambda: Graph.from_facts([]),
    others_follow: bool = False,
    **reading: Unpack[Reading],
) -> Facts:
    """The distinct facts in these files, among which may be lists of nodes, in any order.

    `stored` gives the ids that they will join. With `others_follow`, the same options are for
    further files, so these need not have the column that `where` tests.
    """
    options = ReadOptions.of(**reading)
    given = [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else sources
    files = [own for source in given for own in _collect(source, options)]
    if len(given) or not nodes:
        _require_facts(files)
    files += [*_collect_nodes(nodes, files, stored, options)]
    if options.where and not others_follow and not any(file.filtered for file in files):
        raise KgstoreError(f"No file has the column {options.where.column!r}. Check --where.")
    lists = [file for file in files if file.nodes and not file.is_rdf]
    if options.kinds:
        kinds.assign_kinds([own for own in lists if not own.relations], options.kinds)
    elif not options.same_kind:
        kinds.refuse_two_names(lists)
    entities = _one_spelling(files, stored, options)
    facts = _merge(files)
    if names is not None:
        facts.names.update(_read_names(Path(names), entities, options))
    if relation_names is not None:
        relations = {relation for file in files for relation in file.relations}
        plain = replace(options, kinds=())
        facts.relation_names.update(_read_names(Path(relation_names), relations, plain))
    return facts


def _collect(source: Source, options: ReadOptions) -> list[Collection]:
    if format := rdf_format(source):
        return [collect_rdf(Path(str(source)), format)]
    return [_collect_checked(table, options) for table in open_tables(source, options)]


def _collect_nodes(
    sources: Sequence[Source],
    others: Sequence[Collection],
    stored: Callable[[], Graph],
    options: ReadOptions,
) -> Iterator[Collection]:
    options = replace(options, long_rows=True, header=True)
    entities = set[str]().union(*(file.entities() for file in others if sources))
    entities.update(stored().entities if sources else ())
    keys = entities | {id_.partition(":")[2] for id_ in entities if ":" in id_}
    for table in (own for source in sources for own in open_tables(source, options)):
        found = collect_table(table, find_nodes_layout(table, keys.__contains__), options)
        if found.columns[0] in entities and found.columns[0] not in found.nodes:
            raise table.error(
                f"the first row starts with the entity {found.columns[0]!r}. Put a header above "
                "it that names the id and each property."
            )
        last = next(reversed(found.nodes), "")
        if _TOTAL.fullmatch(last) and last not in entities:
            found.drop_node(last, "total row")
        yield found


def _collect_checked(table: Table, options: ReadOptions) -> Collection:
    layout = find_layout(table, options)
    found = collect_table(table, layout, options)
    if not found.relations:
        return found
    if not table.has_header:
        doubts.check_later_headers(table, found.facts(), found.relations)
    if layout.by_position:
        doubts.check_order(table, layout, found.facts())
    if not layout.body.header and options.header is None:
        doubts.check_first_row(table, layout, found.facts())
    if not (options.kinds or options.same_kind):
        kinds.check_numbered_ends(table, layout, found)
    if table.says(r"sym\b|Undirected graph"):  # as KONECT and SNAP do
        found.undirected |= found.relations
    found.settle_directions()
    return found


def _require_facts(files: Sequence[Collection]) -> None:
    for file in files:
        if not (file.relations or file.nodes or file.names or file.filtered):
            raise file.complain(
                "there are no facts in it. Leave it out, or if it is another file's header, "
                "join the two.",
                None,
            )
    if not (relations := {relation for file in files for relation in file.relations}):
        paths = ", ".join(dict.fromkeys(file.path for file in files)) or "what was given"
        cause = "only nodes or names. Give the file of edges too, or if these are edges, name "
        cause += "their columns with --columns"
        cause = "as no row meets --where" if any(file.filtered for file in files) else cause
        raise KgstoreError(
            f"There are no facts in {paths}, {cause if files else 'which is empty'}."
        )
    if len(relations) > MAX_RELATIONS:
        raise KgstoreError(
            f"These files have {len(relations):,} relations and the limit is {MAX_RELATIONS:,}. "
            "Keep fewer."
        )


def _one_spelling(
    files: Sequence[Collection], stored: Callable[[], Graph], options: ReadOptions
) -> set[str]:
    """Spell each id in one way, and give the entities."""
    listed = set[str]().union(*(file.entities() | file.nodes.keys() for file in files))
    entities = respellings(listed, lambda: stored().entities, options.spellings)
    every = set[str]().union(*(file.relations for file in files))
    relations = respellings(every, lambda: stored().relations, options.spellings)
    for file in files:
        file.rename(entities, relations)
    if changed := len(entities) + len(relations):
        log.info("Read %d ids as other spellings of ids that are already there.", changed)
    return {entities.get(id_, id_) for id_ in listed} if entities else listed


def _merge(files: Sequence[Collection]) -> Facts:
    frames = [file.facts() for file in files]
    frame = pd.concat(frames, ignore_index=True)
    repeated = frame.duplicated().to_numpy()
    by_file = np.split(repeated, np.cumsum([len(part) for part in frames])[:-1])
    properties: dict[str, dict[str, Value]] = {}
    facts = Facts(
        frame[~repeated].reset_index(drop=True),
        reports=tuple(map(_report, files, by_file)),
        undirected=frozenset().union(*(file.undirected for file in files)),
        nodes=[*dict.fromkeys(id_ for file in files for id_ in file.nodes)],
        properties=properties,
    )
    # What a list of nodes says outranks what an edge says in passing, and earlier outranks later.
    for file in sorted(files, key=lambda file: not file.nodes)[::-1]:
        facts.names.update(file.names)
        facts.relation_names.update(file.relation_names)
        facts.labels.update(file.labels)
        for id_, own in file.properties.items():
            properties.setdefault(id_, {}).update(own)
        facts.guessed_names.update(guess_names(file.properties, file.labels))
    return facts


def _report(file: Collection, repeated: np.ndarray) -> FileReport:
    file.skipped["repeated node"] = file.nodes.total() - len(file.nodes)
    counts = len(repeated), int(repeated.sum()), dict(+file.skipped)
    return FileReport(
        file.path, file.format, file.columns, *counts, tuple(file.notes), len(file.nodes)
    )


def _read_names(path: Path, ids: set[str], options: ReadOptions) -> dict[str, str]:
    options = replace(options, names_only=True)
    if format := rdf_format(path):
        found = [collect_rdf(path, format)]
    else:
        bare = ids | {id_.partition(":")[2] for id_ in ids} if options.kinds else ids
        tables = open_tables(path, options)
        found = [collect_table(own, find_names_layout(own, bare), options) for own in tables]
    if options.kinds and all(ids.isdisjoint(own.names) for own in found):
        kinds.assign_kinds(found, options.kinds)
    names = {id_: name for own in found[::-1] for id_, name in own.names.items()}
    spelled = known_spellings(names.keys(), ids, options.spellings)
    names = {spelled.get(id_, id_): name for id_, name in names.items()}
    if ids.isdisjoint(names):
        log.warning("%s names nothing in these facts. Is its first column the id?", path)
    if repeats := sum(own.nodes.total() - len(own.nodes) for own in found):
        log.warning("%s repeats an id in %d rows. The first name stands.", path, repeats)
    return names
