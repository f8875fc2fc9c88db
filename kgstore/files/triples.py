"""Files of triples about a graph that is already known: tests, queries and decisions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
from scipy import sparse

from kgstore.errors import KgstoreError
from kgstore.files.formats import Source, open_tables, rdf_format
from kgstore.files.layout import find_layout
from kgstore.files.options import Reading, ReadOptions
from kgstore.files.rdf import collect_rdf
from kgstore.files.spellings import known_spellings
from kgstore.files.table import option, question, quoted
from kgstore.files.tabular import collect_table
from kgstore.graph import Graph
from kgstore.progress import log
from kgstore.records import Triple

_ROWS_COMPARED = 2000
_CLEARLY_BETTER = 0.1  # in `fit`, which runs from 0 to 1
_GAP = "?"


def read_triples(source: Source, **reading: Unpack[Reading]) -> list[Triple]:
    """Every row in order, duplicates included."""
    return _read(source, ReadOptions.of(**reading))[0]


class TripleFile:
    """Read at once, so that a broken file is found early, and fitted to the graph later."""

    def __init__(self, source: Source, *, false: bool = False, **reading: Unpack[Reading]) -> None:
        options = replace(ReadOptions.of(**reading), false_rows=false)
        self.name = str(source) if isinstance(source, str | Path) else "The frame"
        self._options, self._readings = options, list[tuple[list[Triple], bool]]()
        # The columns may have been meant for another of the command's files. A pipe reads once.
        given = replace(options, header=options.header and None)
        again = given.columns and (not isinstance(source, str | Path) or not Path(source).is_fifo())
        faults = []
        for own in [given, replace(given, columns=())] if again else [given]:
            try:
                self._readings.append(_read(source, own))
            except KgstoreError as error:
                faults.append(error)
        if not self._readings:
            raise faults[0]

    @property
    def relations(self) -> set[str]:
        return {row[1] for rows, _ in self._readings for row in rows}

    def fitted(self, graph: Graph) -> list[Triple]:
        """The triples as asked for, unless another reading fits the graph clearly better."""
        first, *others = self._choices()
        best = max(others, key=lambda rows: fit(graph, rows), default=first)
        if fit(graph, best) > fit(graph, first) + _CLEARLY_BETTER:
            log.info("Read %s as it fits the graph, starting with %s.", self.name, quoted(best[0]))
            first = best
        rows = respelled(graph, first, self._options.spellings)
        return self._without_header(graph, rows)

    def matched(self, graph: Graph) -> list[Triple]:
        """The same, refused if most name something that the graph lacks."""
        rows = self.fitted(graph)
        unknown = (graph.encode(rows) < 0).any(1)
        if 2 * unknown.sum() <= len(rows):
            return rows
        strange = [rows[at] for at in np.flatnonzero(unknown)[:3]]
        doubt = f"{self.name}: {unknown.sum():,} of its {len(rows):,} triples name an entity or "
        doubt += "relation that the graph lacks"
        answer = {"--columns HEAD,RELATION,TAIL": "if they are in another order"}
        if not self._options.kinds and (kinds := _missing_kinds(graph, strange[0])):
            answer = {option("kinds", ",".join(kinds)): "as when the graph was loaded"}
        raise KgstoreError(question(doubt, strange, answer))

    def _choices(self) -> Iterator[list[Triple]]:
        for rows, headless in self._readings:
            yield rows
            yield from other_orders(rows).values() if headless else ()

    def _without_header(self, graph: Graph, rows: list[Triple]) -> list[Triple]:
        """A first row of words, neither of whose ends is in the graph, names the columns."""
        head, _, tail = rows[0]
        if self._readings[0][1] and self._options.header is not False and len(rows) > 1:
            words = _GAP not in (head, tail) and not (head.isdecimal() or tail.isdecimal())
            known = graph.encode(rows[:1])[0] >= 0
            chosen = self._options.columns[1:2] == (f"={rows[0][1]}",)
            if words and not known[::2].any() and (chosen or not known[1]):
                log.info("Took %s for the header of %s.", quoted(rows[0]), self.name)
                return rows[1:]
        return rows


def other_orders(rows: Sequence[Triple]) -> dict[tuple[int, ...], list[Triple]]:
    """With the relation last or first. The head always comes before the tail."""
    orders = (0, 2, 1), (1, 0, 2)
    return {(h, r, t): [(row[h], row[r], row[t]) for row in rows] for h, r, t in orders}


def better_order(graph: Graph, rows: Sequence[Triple]) -> tuple[int, ...] | None:
    fits = {order: fit(graph, own) for order, own in other_orders(rows[:_ROWS_COMPARED]).items()}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] > fit(graph, rows) + _CLEARLY_BETTER else None


def fit(graph: Graph, rows: Sequence[Triple]) -> float:
    """Half for naming only what the graph has, and half for ends of the right kind."""
    rows = rows[:_ROWS_COMPARED]
    triples, gaps = graph.encode(rows), np.array([[own == _GAP for own in row] for row in rows])
    known = ((triples >= 0) | (gaps & [True, False, True])).all(1)
    heads, relations, tails = triples[known].T
    ends, steps = np.append(heads, tails), np.append(2 * relations, 2 * relations + 1)
    ends, steps, slots = ends[ends >= 0], steps[ends >= 0], graph.adjacency
    shape = graph.entity_count, graph.step_count
    has = sparse.csr_array(
        (np.ones(len(slots.slot_step)), slots.slot_step, slots.entity_slots), shape
    )
    # An end may well lack just this fact, so it fits if others with one of its steps have this one.
    fitting = has[ends].multiply((has.T @ has).tocsr()[steps]).sum(1) > 0
    return float(known.mean() * (1 + (fitting.mean() if len(fitting) else 0)) / 2)


def _missing_kinds(graph: Graph, row: Triple) -> tuple[str, ...]:
    """The kinds of head and tail that would make this row fit best, if any would."""
    kinds = sorted(set(graph.labels.values()))
    heads, tails = ([k for k in kinds if f"{k}:{end}" in graph.labels] for end in row[::2])
    rows = {(h, t): [(f"{h}:{row[0]}", row[1], f"{t}:{row[2]}")] for h in heads for t in tails}
    return max(rows, key=lambda pair: fit(graph, rows[pair]), default=())


def respelled(graph: Graph, rows: list[Triple], choice: str | None) -> list[Triple]:
    """With each id that the graph spells in another way as the graph spells it."""
    ends, middles = {end for row in rows for end in row[::2]}, {row[1] for row in rows}
    entities = known_spellings(ends, graph.entities, choice)
    relations = known_spellings(middles, graph.relations, choice)
    return [(entities.get(h, h), relations.get(r, r), entities.get(t, t)) for h, r, t in rows]


def _read(source: Source, options: ReadOptions) -> tuple[list[Triple], bool]:
    """The rows, and whether no header says which column is which."""
    found, headless = [], False
    if format := rdf_format(source):
        found.append(collect_rdf(Path(str(source)), format))
    for table in () if format else open_tables(source, options):
        layout = find_layout(table, options)
        headless |= not layout.body.header or layout.body.header.is_numbered()
        found.append(collect_table(table, layout, options))
    columns = [[own.facts()[name].tolist() for name in own.facts()] for own in found]
    if not (rows := [row for own in columns for row in zip(*own, strict=True)]):
        name = found[0].path if found else source
        raise KgstoreError(f"{name} holds no triples. Give a head, relation and tail in each row.")
    return rows, headless
