"""Random graphs in every format and dialect, and damaged files."""

import csv
import gzip
import io
import json
import random
from contextlib import suppress
from urllib.parse import quote

import networkx as nx
import openpyxl
import pandas as pd
import pytest
import rdflib
from file_helpers import rows

from kgstore.errors import KgstoreError
from kgstore.files import read_facts, read_review

SPELLINGS = [
    "e{}",
    "{}",
    "00{}",
    "Ann {} Lee",
    "a,{}",
    "x;{}|y",
    'say "{}"',
    "東{}",
    "Gene::{}",
    "#{}",
]
SPELLINGS += ["<{}&>", "{}e5", "it's {}", "1/{}/2020", "-{}"]
HEADERS = [("head", "relation", "tail"), ("Source", "Type", "Target"), ("s", "p", "o"), None, None]


def graph(dice):
    """Heads and tails may or may not be of one kind, and each kind has its way of spelling ids."""
    size = dice.choice([4, 12, 60])
    heads = [dice.choice(SPELLINGS).format(i) for i in range(size)]
    tails = dice.choice([heads, heads, [f"t{i}" for i in range(size)]])
    relations = [f"r_{letter}" for letter in "abc"[: dice.randint(1, 3)]]
    return list(
        dict.fromkeys((*map(dice.choice, (heads, relations, tails)),) for _ in range(3 * size))
    )


def as_table(facts, dice):
    header = dice.choice(HEADERS)
    order = dice.sample(range(3), 3) if header else dice.choice([(0, 1, 2), (0, 1, 2), (0, 2, 1)])
    lines = [[line[at] for at in order] for line in [header] * bool(header) + facts]
    if dice.random() < 0.3:
        weights = ["weight"] * bool(header) + [f"0.{dice.randint(1, 9)}" for _ in facts]
        lines = [[*line, weight] for line, weight in zip(lines, weights, strict=True)]
    return [["My graph"], []] * (bool(header) and dice.random() < 0.3) + lines


def write_text(facts, dice):
    mark, ending = dice.choice(["\t", ",", ";", "|", "::", " "]), dice.choice(["\n", "\r\n", "\r"])
    lines, text = as_table(facts, dice), io.StringIO()
    if mark in ",;|":
        quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=mark, lineterminator=ending, quoting=quoting).writerows(lines)
    else:
        mark = "\t" if any(mark in id_ or '"' in id_ for fact in facts for id_ in fact) else mark
        text.write("".join(mark.join(line) + ending for line in lines))
    start = dice.choice(["", "\ufeff", f"# made on May 3, 2024; by a script{ending}"])
    return dice.choice([".csv", ".tsv", ".txt"]), (start + text.getvalue()).encode(), facts


def write_workbook(facts, dice):
    book = openpyxl.Workbook()
    for line in as_table(facts, dice):
        book.active.append(line)
    book.save(content := io.BytesIO())
    return ".xlsx", content.getvalue(), facts


def write_parquet(facts, dice):
    frame = pd.DataFrame(facts, columns=dice.choice(HEADERS[:3])).astype(
        dice.choice([str, "category"])
    )
    return ".parquet", frame.sample(frac=1, axis=1, random_state=0).to_parquet(), facts


def write_graphml(facts, dice):
    name = dice.choice(["label", "type", "relation"])
    network = nx.MultiDiGraph((h, t, {name: r, "weight": 2}) for h, r, t in facts)
    return (
        dice.choice([".graphml", ".xml"]),
        "\n".join(nx.generate_graphml(network)).encode(),
        facts,
    )


def write_apoc(facts, dice):
    lines = [
        {"type": "relationship", "label": r, "start": {"id": h}, "end": {"id": t}}
        for h, r, t in facts
    ]
    return dice.choice([".json", ".jsonl"]), "\n".join(map(json.dumps, lines)).encode(), facts


def write_rdf(facts, dice):
    formats = {"nt": ".nt", "turtle": ".ttl", "n3": ".n3", "xml": ".owl", "json-ld": ".json"}
    facts = [tuple(f"http://example.org/{quote(id_)}" for id_ in fact) for fact in facts]
    store, format = rdflib.Graph(), dice.choice(list(formats))
    for fact in facts:
        store.add(tuple(map(rdflib.URIRef, fact)))
    return formats[format], store.serialize(format=format, encoding="utf-8"), facts


WRITERS = {write_text: 400, write_workbook: 15} | dict.fromkeys(
    (write_parquet, write_graphml, write_apoc, write_rdf), 30
)


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITERS)
def test_a_random_graph_reads_back_or_is_refused(save, write):
    read = 0
    for seed in range(WRITERS[write]):
        dice = random.Random(seed)
        suffix, content, facts = write(graph(dice), dice)
        if dice.random() < 0.2:
            suffix, content = suffix + ".gz", gzip.compress(content)
        with suppress(KgstoreError):
            assert set(rows(read_facts(save(content, "a" + suffix)))) == set(facts), seed
            read += 1
    # Some tables have no header and their relation last, and those must be refused.
    assert read >= WRITERS[write] * (0.7 if write in (write_text, write_workbook) else 1)


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITERS)
def test_a_damaged_file_is_read_or_refused_in_one_line(save, write):
    debris = [
        b'"',
        b"\t",
        b",",
        b"\n",
        b"\r",
        b"#",
        b"# ",
        b"\0",
        b"\xff",
        b"<",
        b"{",
        b"null",
        b"1",
        b" ",
    ]
    debris += [b"head", b"type", b"id", b"<data/>", b"<node>", b"[]", b"::", b"--"]
    for seed in range(WRITERS[write]):
        dice = random.Random(seed)
        suffix, content, _ = write(graph(dice)[: dice.choice([1, 2, 8])], dice)
        for _ in range(dice.randint(1, 4)):
            at = dice.randrange(len(content) + 1)
            content = (
                content[:at] + dice.choice(debris) + content[at + dice.choice([0, 1, 5, 30]) :]
            )
        options = dice.choice([{}, {}, {"columns": "1,3,2"}, {"header": True}, {"kinds": "A,B"}])
        options |= dice.choice([{}, {}, {"columns": "1,=r,2"}, {"where": "4>0"}, {"header": False}])
        for read in (read_facts, read_review):
            try:
                read(save(content, "a" + suffix), **options)
            except KgstoreError as error:
                assert "\n" not in str(error), seed
