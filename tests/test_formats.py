"""Workbooks, graph formats, RDF and Parquet folders, and the limits on what they expand to."""

import gzip
import json
import socket
import uuid
import zipfile

import networkx as nx
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rdflib
from file_helpers import advice, rows

from kgstore.errors import KgstoreError
from kgstore.files import read_facts

RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="a:">{}</rdf:RDF>'
GRAPHML = '<graphml><key id="k" attr.name="type"/><graph edgedefault="{}">{}</graph></graphml>'


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "format"), [("pizza.owl", "xml"), ("schemaorg.jsonld.gz", "json-ld")]
)
def test_real_rdf_gives_what_rdflib_finds(data, name, format):
    path = data / "wild" / "formats" / name
    content = gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes()
    theirs = [
        tuple("_:" if isinstance(term, rdflib.BNode) else str(term) for term in triple)
        for triple in rdflib.Graph().parse(data=content, format=format)
        if not isinstance(triple[2], rdflib.Literal)
    ]
    ours = [
        tuple("_:" if id_[:2] == "_:" else id_ for id_ in row) for row in rows(read_facts(path))
    ]
    assert sorted(ours) == sorted(theirs)


def test_real_graphml_excel_and_apoc_give_what_other_parsers_find(data):
    folder = data / "wild" / "formats"
    league = nx.read_graphml(folder / "epl-2013-2014.graphml")
    facts = read_facts(folder / "epl-2013-2014.graphml")
    assert set(rows(facts)) == {(h, r, t) for h, t, r in league.edges(data="labelE")}
    assert (facts.names["2"], facts.labels["2"]) == ("Arsenal", "Team")
    _, *synapses = openpyxl.load_workbook(folder / "witvliet_2020_8.xlsx").active.values
    assert set(rows(read_facts(folder / "witvliet_2020_8.xlsx"))) == {
        (h, r, t) for h, t, r, _ in synapses
    }
    facts = read_facts(folder / "apoc-all.jsonl")
    assert (rows(facts), facts.names) == ([("0", "KNOWS", "1")], {"0": "Adam", "1": "Jim"})


def test_a_sheet_with_a_title_a_margin_and_numbers(tmp_path):
    lines = [
        ["My graph"],
        [],
        [None, "From", "Type", "To"],
        [None, 7, "r", "007"],
        [None, "a,\n", "r", 2.5],
    ]
    assert rows(read_facts(workbook(tmp_path / "a.xlsx", one=lines))) == [
        ("7", "r", "007"),
        ("a,", "r", "2.5"),
    ]


def test_several_sheets_are_chosen_among(bare_cli, tmp_path):
    sheets = {"the edges": [["s", "p", "o"], [1, "r", 2]], "nodes": [["id", "name"], [1, "Ann"]]}
    command = ["ingest", "--dry-run", workbook(tmp_path / "a.xlsx", **sheets)]
    one, both = (bare_cli.json(*command, *offer) for offer in advice(bare_cli(*command)))
    assert (one["facts"], one["names"], both["names"]) == (1, {}, {"1": "Ann"})
    assert "Did you mean 'nodes'" in bare_cli(*command, "--sheet", "node").stderr


def test_graphml_says_which_relations_are_undirected(save):
    edge = '<edge source="{}" target="{}" {}><data key="k">{}</data></edge>'
    edges = [("a", "b", "", "near"), ("a", "c", 'directed="true"', "owns"), ("c", "d", "", "owns")]
    facts = read_facts(
        save(GRAPHML.format("undirected", "".join(edge.format(*e) for e in edges)), "a.xml")
    )
    assert facts.undirected == {"near"}
    assert {pair for pair in rows(facts) if "d" in pair} == {("c", "owns", "d"), ("d", "owns", "c")}


def test_gephi_and_owl_say_so_too(save):
    assert read_facts(save("Source,Target,Type,Label\na,b,Undirected,r\n")).undirected == {"r"}
    owl = "<a:r> a <http://www.w3.org/2002/07/owl#SymmetricProperty> . <a:a> <a:r> <a:b> ."
    assert read_facts(save(owl, "a.ttl")).undirected == {"a:r"}


def test_edges_with_no_text_have_one_relation_and_others_are_asked_about(tmp_path):
    nx.write_graphml(nx.karate_club_graph(), tmp_path / "a.graphml")
    facts = read_facts(tmp_path / "a.graphml")
    assert (len(facts.frame), facts.undirected) == (78, {"connected_to"})
    nx.write_graphml(nx.DiGraph([(1, 2, {"how": "likes"})]), tmp_path / "b.graphml")
    with pytest.raises(KgstoreError, match=r"'how'.*--columns"):
        read_facts(tmp_path / "b.graphml")
    assert rows(read_facts(tmp_path / "b.graphml", columns="1,how,2")) == [("1", "likes", "2")]


def test_what_an_n3_rule_mentions_is_no_fact(save):
    text = "@prefix : <a:> . :a :r :b . { :b :r :c } :implies { :c :r :d } ."
    assert [row for row in rows(read_facts(save(text, "a.n3"))) if row[1] == "a:r"] == [
        ("a:a", "a:r", "a:b")
    ]


def test_xml_is_read_in_the_encoding_that_it_declares(save):
    text = '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE r [<!ENTITY e "a:">]>'
    text += RDF.format(
        '<rdf:Description rdf:about="&e;Köln"><in rdf:resource="&e;DE"/></rdf:Description>'
    )
    assert rows(read_facts(save(text.encode("latin-1"), "a.rdf"))) == [("a:Köln", "a:in", "a:DE")]


def test_nothing_is_fetched(save):
    secret = save("secret", "secret.txt")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        files = [save(json.dumps({"@context": address, "@id": "a:a"}), "a.jsonld")]
        for at, target in enumerate((address, secret.as_uri())):
            entity = f'<!DOCTYPE r SYSTEM "{address}" [<!ENTITY e SYSTEM "{target}">]>'
            files.append(save(entity + RDF.format("<T><name>&e;</name></T>"), f"{at}.owl"))
            files.append(save(entity + GRAPHML.format("directed", "&e;"), f"{at}.graphml"))
        for path in files:
            with pytest.raises(KgstoreError, match="fetches no"):
                read_facts(path)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_files_that_expand_past_the_limits(save, tmp_path):
    laughs = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    laughs = f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}]>'
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 20_000_000)
    corners = openpyxl.Workbook()
    corners.active["A1"] = corners.active["XFD1048576"] = "x"
    corners.save(tmp_path / "corners.xlsx")
    for path in [
        save(laughs + RDF.format("<T><name>&e10;</name></T>"), "a.owl"),
        save(laughs + GRAPHML.format("&e10;", ""), "a.graphml"),
        save(gzip.compress(b"alice\tknows\tbob\n" * 1_000_000), "a.tsv.gz"),
        save(gzip.compress(b" " * 20_000_000), "a.ttl.gz"),
        save(gzip.compress(b" " * 20_000_000), "a.parquet.gz"),
        save(RDF.format("<a>" * 5000), "deep.rdf"),
        save('{"@id": "a:a", ' + '"a:r": {' * 30_000 + "}" * 30_001, "deep.jsonld"),
        tmp_path / "packed.xlsx",
        tmp_path / "corners.xlsx",
    ]:
        with pytest.raises(KgstoreError, match="past the limit"):
            read_facts(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.owl", "@prefix : <a:> .", "end its name with .ttl"),
        ("a.owl", '<Ontology xmlns="a:"/>', "neither RDF/XML nor GraphML"),
        ("a.graphml", GRAPHML.format("directed", '<edge source="a"/>'), "tail is empty"),
        ("a.jsonl", '{"type": "relationship", "start": {}}', "line 1: .*as APOC writes"),
        ("a.xlsx", "head,relation,tail", "unreadable workbook"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(save, name, content, message):
    with pytest.raises(KgstoreError, match=message):
        read_facts(save(content, name))


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()])
def test_uuids_in_parquet_become_text(tmp_path, kind):
    ids = [uuid.UUID(int=2**127 + i) for i in range(2)]
    heads, tails = (pa.array([id_.bytes], kind) for id_ in ids)
    pq.write_table(pa.table({"head": heads, "relation": ["r"], "tail": tails}), tmp_path / "a.pq")
    assert rows(read_facts(tmp_path / "a.pq")) == [(str(ids[0]), "r", str(ids[1]))]


def test_a_partitioned_folder_and_its_files_give_the_partition_column(save, tmp_path):
    facts = [("a", "007", "b"), ("b", "is a/part", "c")]
    frame = pd.DataFrame(facts, columns=["source", "relation", "target"]).assign(label="x")
    frame.to_parquet(folder := tmp_path / "edges", partition_cols=["relation"])
    frame[:0].drop(columns="relation").to_parquet(folder / "relation=007" / "0.parquet")
    for name in ("_SUCCESS", ".0.parquet.crc", "relation=007/00.parquet"):
        save("", f"edges/{name}")
    assert rows(read_facts(folder)) == rows(read_facts(sorted(folder.glob("*/*")))) == facts


def test_a_category_that_is_a_list(tmp_path):
    nodes = {"id": ["a"], "name": ["Ann"], "category": [["biolink:NamedThing", "biolink:Gene"]]}
    pd.DataFrame(nodes).to_parquet(tmp_path / "nodes.pq")
    pd.DataFrame([("a", "r", "b")], columns=["s", "p", "o"]).to_parquet(tmp_path / "edges.pq")
    assert read_facts(sorted(tmp_path.iterdir())).labels == {"a": "biolink:Gene"}
