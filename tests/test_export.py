"""Exports, and reading them back."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from store_helpers import candidate, fails, run
from store_helpers import facts as as_facts
from test_reading import AWKWARD, rows

from kgstore.errors import KgstoreError
from kgstore.files import read_facts, read_review, read_triples
from kgstore.files.review import review_table
from kgstore.files.writing import write_embeddings, write_facts, write_for_review
from kgstore.graph import Graph
from kgstore.records import Candidate

FORMATS = ["tsv", "csv", "parquet", "tsv.gz", "csv.gz"]
FACTS = sorted((text, text, AWKWARD[at - 1]) for at, text in enumerate(AWKWARD))
CANDIDATES = [
    Candidate(*fact, 2.0, 0.5, ("=one", "two\tparts"), head_name="@name") for fact in FACTS
]


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def resave(path, table, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(table)


@pytest.mark.parametrize("format", FORMATS)
def test_facts_and_names_survive_a_round_trip(tmp_path, format):
    plain = Graph.from_facts(FACTS)
    graph = Graph(plain.entities, plain.relations, plain.triples, {"NA": "=A1"}, {"007": "spy"})
    write_facts(tmp_path / f"out.{format}", graph, with_names=True)
    facts = read_facts([tmp_path / f"out.{format}"])
    assert (rows(facts), facts.names, facts.relation_names) == (FACTS, graph.names, {"007": "spy"})


identifiers = st.text("ab '\",;|\t\r\n=#\ufeff\xa0\x1c\x85é", min_size=1, max_size=5)


@settings(deadline=None, max_examples=60)
@given(st.sets(st.tuples(identifiers, st.sampled_from("r,'"), identifiers), min_size=1, max_size=2))
def test_an_export_reads_back_the_same_or_is_refused(tmp_path_factory, facts):
    folder = tmp_path_factory.mktemp("export")
    for format in FORMATS[:3]:
        try:
            write_facts(folder / f"out.{format}", Graph.from_facts(facts))
        except KgstoreError as error:
            assert format != "parquet" and ".parquet" in str(error)
        else:
            assert read_triples(folder / f"out.{format}") == sorted(facts)


def test_ntriples_round_trip(tmp_path):
    source = '<x:a> <x:r> <x:é> .\n<x:a> <x:r> _:b .\n<x:a> <x:name> "A \\"1\\"\\n" .\n'
    (tmp_path / "in.nt").write_text(source, "utf-8")
    before = read_facts([tmp_path / "in.nt"])
    plain = Graph.from_facts(rows(before))
    graph = Graph(plain.entities, plain.relations, plain.triples, before.names)
    write_facts(tmp_path / "out.nt.gz", graph)
    after = read_facts([tmp_path / "out.nt.gz"])
    assert sorted(tail[:3] if tail[0] == "x" else "_" for *_, tail in rows(after)) == ["_", "x:é"]
    assert after.names == {"x:a": 'A "1"\n'}


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.nt", "to be an IRI"), ("out.tsv", "white space"), ("out.xlsx", "End its name")],
)
def test_a_refused_export_leaves_the_old_file(tmp_path, name, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(KgstoreError, match=message):
        write_facts(tmp_path / name, Graph.from_facts([("a\tb", "r", "c")]))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_no_csv_holds_a_formula(tmp_path):
    write_facts(tmp_path / "facts.csv", Graph.from_facts(FACTS))
    write_for_review(tmp_path / "candidates.csv", review_table(CANDIDATES))
    write_embeddings(tmp_path / "vectors.csv", AWKWARD, np.ones((len(AWKWARD), 2), np.float32))
    for path in tmp_path.iterdir():
        found = {cell for row in cells(path) for cell in row}
        assert "'=1+1" in found
        assert not any(cell.startswith(tuple("=+-@")) for cell in found)


@pytest.mark.parametrize("format", FORMATS)
def test_candidates_read_back_undecided(tmp_path, format):
    write_for_review(tmp_path / f"out.{format}", review_table(CANDIDATES))
    review = read_review(tmp_path / f"out.{format}")
    assert (review.accepted, review.rejected, review.undecided) == ([], [], FACTS)


@pytest.mark.parametrize("separator", ",;\t")
def test_decisions_survive_a_spreadsheet(tmp_path, separator):
    path = tmp_path / "review.csv"
    write_for_review(path, review_table(CANDIDATES))
    header, *table = cells(path)
    rewritten = {"007": "7", "1e5": "1.00E+05", "'=1+1": "=1+1"}
    table = [[rewritten.get(cell, cell) for cell in row] for row in table]
    for row, decision in zip(table, ["Accept", "no", ""] * len(table), strict=False):
        row[header.index("decision")] = decision
    resave(path, [row[::-1] for row in (header, *table)], delimiter=separator)
    review = read_review(path)
    assert [review.accepted, review.rejected, review.undecided] == [FACTS[at::3] for at in range(3)]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("decision", "maybe", "line 3: 'maybe' is no decision"),
        ("decision", "reject", "line 3: .*both accept and reject"),
        ("tail", "13", "line 3: .*exported for '12'"),
    ],
)
def test_a_doubtful_review_is_refused(tmp_path, column, value, message):
    path = tmp_path / "review.csv"
    write_for_review(path, review_table([Candidate("a", "r", "12", 1.0, 0.5)] * 2))
    header, first, second = cells(path)
    first[header.index("decision")], second[header.index(column)] = "accept", value
    resave(path, [header, first, second])
    with pytest.raises(KgstoreError, match=message):
        read_review(path)


def test_plain_triples_are_a_review_with_no_decisions(tmp_path):
    (tmp_path / "edges.tsv").write_text("a\tr\tb\n")
    assert read_review(tmp_path / "edges.tsv").undecided == [("a", "r", "b")]


@pytest.mark.parametrize("format", FORMATS[:3])
def test_embeddings_keep_every_bit(tmp_path, format):
    vectors = np.random.default_rng(0).normal(size=(2, 5)).astype(np.float32)
    path = tmp_path / f"vectors.{format}"
    write_embeddings(path, ["a,b", "c"], vectors)
    separator = "\t" if format == "tsv" else ","
    frame = pd.read_parquet(path) if format == "parquet" else pd.read_csv(path, sep=separator)
    assert frame.pop("entity").tolist() == ["a,b", "c"]
    assert np.array_equal(frame.to_numpy(np.float32), vectors)


def test_export_commands(cli, store, tmp_path):
    for what in ("facts", "candidates"):
        assert f"no {what}" in cli("export", what, tmp_path / "out.csv").stderr
    write_facts(tmp_path / "in.tsv", Graph.from_facts(FACTS))
    store.ingest(read_facts([tmp_path / "in.tsv"]))
    store.write_run(run(), [Candidate("007", "NA", "=1+1", 1.0, 0.5, ("a reason",))])

    assert cli.json("export", "facts", tmp_path / "out.csv")["rows"] == len(FACTS)
    assert sorted(read_triples(tmp_path / "out.csv")) == FACTS
    written = cli("export", "candidates", tmp_path / "review.csv", "--json")
    assert json.loads(written.stdout)["rows"] == 1
    assert read_review(tmp_path / "review.csv").undecided == [("007", "NA", "=1+1")]


@pytest.mark.parametrize(
    ("command", "name"),
    [("export facts", "out.tsv"), ("export candidates", "out.csv"), ("report", "out.html")],
)
def test_only_untouched_output_is_replaced_unless_forced(cli, store, tmp_path, command, name):
    store.ingest(as_facts([("a", "r", "b")]))
    store.write_run(run(), [candidate("b", "r", "a")])
    path, words = tmp_path / name, command.split()
    path.write_text("my only copy")
    fails(cli(*words, path), "already exists", "--force")
    assert path.read_text() == "my only copy"
    path.chmod(0o600)
    cli.json(*words, path, "--force")
    first = path.read_bytes()

    store.ingest(as_facts([("b", "r", "c")]))
    store.write_run(run("two"), [candidate("c", "r", "a")])
    cli.json(*words, path)
    assert path.read_bytes() != first and path.stat().st_mode & 0o777 == 0o600

    (copy := path.with_stem("backup")).write_bytes(path.read_bytes())
    fails(cli(*words, copy), "already exists")
    path.write_bytes(edited := path.read_bytes() + b"a note")
    fails(cli(*words, path), "has been changed")
    assert path.read_bytes() == edited


def test_one_kind_of_export_does_not_replace_another(cli, store, tmp_path):
    store.ingest(as_facts([("a", "r", "b")]))
    cli.json("export", "facts", path := tmp_path / "out.csv")
    for other in ("candidates", "embeddings"):
        fails(cli("export", other, path), "holds kgstore's facts")
    assert read_triples(path) == [("a", "r", "b")]
