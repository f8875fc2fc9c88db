"""Files that could mean two things: kgstore asks, and each option that it offers works."""

import json

import pytest
from file_helpers import advice, lines_of, rows
from store_helpers import fails

from kgstore.errors import KgstoreError
from kgstore.files import read_facts

WEB = [(f"p{i}", ("knows", "likes", "helps")[i % 3], f"p{(7 * i + 3) % 12}") for i in range(12)]
JOBS = [(f"a{i}", ("works_at", "left")[i % 2], f"b{i % 7}") for i in range(60)]
NUMBERED = [(str(i), str(i % 2), str((5 * i + 1) % 12)) for i in range(12)]
FALSE = [("p0", "knows", "p1"), ("p1", "likes", "p2")]
WORDS = [(h, "r", t) for h in ("ann", "bob", "cy") for t in ("tea", "jam")]


def paired(facts, head="", tail=""):
    return [(head + h, "RELATION", tail + t) for h, _, t in facts]


def marked(header, row, true, false):
    return lines_of(header, row + true, WEB * 50) + lines_of("", row + false, FALSE)


# The files, what they mean, and which of each refusal's options says so.
CASES = {
    "1 and -1": (marked("head,relation,tail,label", "{h},{r},{t},", "1", "-1"), WEB, [0]),
    "1 and 0, no header": (marked("", "{h}\t{r}\t{t}\t", "1", "0"), WEB, [0]),
    "True and False": (marked("s,p,o,holds", "{h},{r},{t},", "True", "False"), WEB, [0]),
    "deleted": (marked("s,p,o,gone", "{h},{r},{t},", "no", "yes"), WEB, [1]),
    "every row after all": (marked("", "{h},{r},{t},", "1", "0"), WEB + FALSE, [-1]),
    "a weight of 0": (marked("", "{h}\t{r}\t{t}\t", "0.{n}", "0.0"), WEB, [0]),
    "a confidence of 0": (marked("s,p,o,confidence", "{h},{r},{t},", "0.7", "0"), WEB, [0]),
    "marks, relation last": (marked("", "{h} {t} {r} ", "1", "-1"), WEB, [0, 0]),
    "marked pairs": (marked("source,target,label", "{h},{t},", "1", "0"), paired(WEB), [0, 0]),
    "provenance": (lines_of("drug,relation,target,source", "{h},{r},{t},db", JOBS), JOBS, [0]),
    "provenance first": (lines_of("source,who,type,target", "db,{h},{r},{t}", JOBS), JOBS, [0]),
    "dates": (lines_of("who,relation,firm,start,end", "{h},{r},{t},1999-01-01,", JOBS), JOBS, [0]),
    "years": (lines_of("from,to,who,type,firm", "2001,2001,{h},{r},{t}", JOBS), JOBS, [0]),
    "two relations": (lines_of("from,to,type,label", "{h},{t},x,{r}", WEB), WEB, [1]),
    "tail first": (lines_of("object,relation,who", "{t},{r},{h}", WEB), WEB, [0]),
    "relation last": (lines_of("", "{h}\t{t}\t{r}", WEB), WEB, [0]),
    "relation last, few tails": (lines_of("", "{h}\t{t}\t{r}", JOBS), JOBS, [0]),
    "relation first": (lines_of("", "{r}\t{h}\t{t}", WEB), WEB, [0]),
    "OpenKE": (lines_of("12", "{h} {t} {r}", NUMBERED), NUMBERED, [0]),
    "SNAP": (lines_of("# Nodes: 12\n# From\tTo", "{h}\t{t}", NUMBERED), paired(NUMBERED), [0]),
    "pairs with spaces": (lines_of("", "{h} {t}", NUMBERED), paired(NUMBERED), [0]),
    "ratings": (
        lines_of("", "{h}::1{t}::{r}::90000000{i}", NUMBERED),
        paired(NUMBERED, "", "1"),
        [1, -1],
    ),
    "plays": (lines_of("fan\tband\tplays", "{h}\t{t}\t1{i}", JOBS), paired(JOBS), [0, 1]),
    "many films": (
        lines_of("", "{r}::{i}::4::90000000{i}", NUMBERED * 2),
        [(str(i % 2), "RELATION", str(i)) for i in range(24)],
        [1],
    ),
    "marks and gaps": (marked("s,p,o,label", "{h},{r},{t},", "1", "0") + "a,r,b,NA\n", WEB, [0]),
    "a decimal comma": (marked("s;p;o;score", "{h};{r};{t};", "0,5", "0,0"), WEB, [0]),
    "a label first": (lines_of("", "x{i},{h},{r},{t}", WEB), WEB, [-1]),
    "two kinds, by KONECT": (
        lines_of("% bip unweighted", "{h} {t}", NUMBERED),
        paired(NUMBERED, "Head:", "Tail:"),
        [0, 0],
    ),
    "a short file's header": ("who_id,does,what\na,r,b\n", [("a", "r", "b")], [0]),
    "wide": (lines_of("geneA geneB near total", "{h} {t} 0 2{i}", WEB), paired(WEB), [1, 0]),
    "an unknown header": (lines_of("Kopf,Beziehung,Ziel", "{h},{r},{t}", WEB), WEB, [0]),
    "a header over pairs": (lines_of("who,what", "{h},{t}", WORDS), paired(WORDS), [0, 0]),
    "a rare first fact": (lines_of("x,y,z", "{h},{r},{t}", WEB), [("x", "y", "z"), *WEB], [1]),
    "qualifiers": (
        lines_of("", "{h},{r},{t}", WEB) + "p0,r,p1,in,y\n",
        [*WEB, ("p0", "r", "p1")],
        [0],
    ),
    "two separators": ("a,b;r;c,d\ne,f;r;g,h\n", [("a,b", "r", "c,d"), ("e,f", "r", "g,h")], [1]),
    "colons or spaces": ("g::1 r g::2\n", [("g::1", "r", "g::2")], [1]),
    "a second header": (
        lines_of("source,target,type,n", "{h},{t},{r},x", WEB[:6])
        + lines_of("n,source,type,target", "x,{h},{r},{t}", WEB[6:]),
        WEB,
        [0],
    ),
    "cp1252": ("Köln,in,DE\r\n".encode("cp1252"), [("Köln", "in", "DE")], [0]),
    "UTF-16": ("Köln\tin\tDE\r\n".encode("utf-16"), [("Köln", "in", "DE")], [0]),
    "UTF-16, unmarked": ("a\tin\tDE\r\n".encode("utf-16-le"), [("a", "in", "DE")], [0]),
    "floats": (lines_of("s,p,o", "{h},{r},{t}.0", NUMBERED), NUMBERED, [0]),
    "versions": ("s,p,o\n1,r,1.0\n2,r,2.0\n", [("1", "r", "1.0"), ("2", "r", "2.0")], [1]),
    "two kinds": (
        lines_of("userId,film_id", "{h},{t}", NUMBERED),
        paired(NUMBERED, "User:", "Film:"),
        [0, 0],
    ),
    "one kind": (lines_of("citing,cited", "{h},{t}", NUMBERED), paired(NUMBERED), [0, 1]),
    "columns of kinds": (
        "head,head_type,relation,tail,tail_type\n7,drug,r,7,gene\n7,gene,r,8,gene\n",
        [("drug:7", "r", "gene:7"), ("gene:7", "r", "gene:8")],
        [0],
    ),
    "two lists of nodes": (
        {"p.csv": "id,name\n1,Ann\n", "c.csv": "id,name\n1,Acme\n", "e.csv": "s,p,o\n1,at,1\n"},
        [("p:1", "at", "c:1")],
        [0],
    ),
    "one list of two kinds": (
        {"n.csv": "id,name,type\n1,Ann,man\n1,Acme,firm\n", "e.csv": "s,p,o\n1,at,1\n"},
        [("man:1", "at", "firm:1")],
        [0],
    ),
}


@pytest.fixture
def preview(bare_cli, monkeypatch):
    monkeypatch.setattr("kgstore.service.ingestion.SHOWN_FACTS", 1000)
    return lambda *arguments: bare_cli("--json", "ingest", "--dry-run", *arguments)


@pytest.mark.parametrize("case", CASES)
def test_following_the_advice_gives_the_facts(preview, save, case):
    files, meant, choices = CASES[case]
    named = files.items() if isinstance(files, dict) else [("facts.txt", files)]
    command = [save(content, name) for name, content in named]
    for choice in choices:
        offers = advice(refusal := preview(*command))
        for offer in offers:  # each settles this doubt, though it may raise the next
            assert preview(*command, *offer).stderr != refusal.stderr
        command += offers[choice]
    assert [*map(tuple, json.loads(preview(*command).stdout)["first_facts"])] == meant


def test_a_refusal_shows_the_first_rows(preview, save):
    fails(preview(save(CASES["relation last"][0])), "('p0', 'p3', 'knows'), ('p1', 'p10', 'likes')")


def test_a_dry_run_describes_the_files_and_needs_no_workspace(bare_cli, save, tmp_path):
    nodes = save("id,name,type\np0,[b]Ann,person\np3,Bob,person\nzed,Zed,robot\n", "nodes.csv")
    edges = save(lines_of("from,type,to\n\n# a note", "{h},{r},{t}", WEB + WEB[:1]))
    found = bare_cli.json("ingest", "--dry-run", nodes, edges, "--undirected", "knows")
    assert (found["facts"], found["entities"], found["duplicates"]) == (12, 13, 1)
    assert found["relations"] == {"knows": 4, "likes": 4, "helps": 4}
    assert (found["kinds"], found["undirected"]) == ({"person": 2, "robot": 1}, ["knows"])
    text = bare_cli("ingest", "--dry-run", nodes, edges).stdout
    for words in (
        "columns from, type, to",
        "skipped 1: comment",
        "3 nodes",
        "p0 ([b]Ann)",
    ):
        assert words in text
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "base64"}, "is no encoding"),
        ({"where": "label"}, "takes a condition"),
        ({"where": "n>many"}, "takes a condition"),
        ({"where": "lable=1"}, "No file has the column 'lable'"),
        ({"where": "label=7"}, "no row meets"),
        ({"kinds": "User"}, "takes 2 values"),
        ({"separator": '"'}, "cannot be a --separator"),
    ],
)
def test_a_wrong_option_is_named(save, options, message):
    with pytest.raises(KgstoreError, match=message):
        read_facts(save("s,p,o,label\na,r,b,1\n"), **options)


def test_rows_that_are_left_out_are_counted(save):
    (report,) = read_facts(save(CASES["a weight of 0"][0]), where="4>=0.1").reports
    assert report.skipped == {"left out by --where": 2}


def test_the_first_three_columns_take_every_row_and_say_so(save):
    facts = read_facts(save(CASES["1 and 0, no header"][0]), columns="1,2,3")
    assert rows(facts) == WEB + FALSE and "takes every row" in facts.reports[0].notes[0]


def test_a_comma_in_a_name_is_no_qualifier(save):
    with pytest.raises(KgstoreError, match=r"line 2: .*Put quotes"):
        read_facts(save("a,r,b\nWashington, DC,r,b\nd,r,e\n"), columns="1,2,3")


@pytest.mark.parametrize("order", [1, -1])
def test_lists_of_nodes_and_names_find_their_kind_by_name(save, order):
    lists = [save("id,name\n1,Ann\n", "people.csv"), save("id,title\n1,Up\n", "films.csv")]
    edges = save("s,p,o\n1,saw,1\n", "edges.csv")
    facts = read_facts([*lists[::order], edges], kinds="User,Film")
    assert facts.names == {"User:1": "Ann", "Film:1": "Up"}
    assert facts.labels == {"User:1": "User", "Film:1": "Film"}
    assert read_facts(edges, kinds="User,Film", names=lists[1]).names == {"Film:1": "Up"}


def test_a_file_of_names_may_put_the_name_first(save):
    names = save("12\n" + "".join(f"town {i}\t{i}\n" for i in range(12)), "entity2id.txt")
    facts = read_facts(save(CASES["OpenKE"][0]), columns="1,3,2", names=names)
    assert facts.names == {str(i): f"town {i}" for i in range(12)}


def test_an_accent_is_the_same_however_it_is_composed(save):
    path = save("Ko\u0308ln\tin\tDE\nK\u00f6ln\ton\tRhine\nMa\u0308rz\tin\tspring\n")
    assert [head for head, _, _ in rows(read_facts(path))] == [
        "K\u00f6ln",
        "K\u00f6ln",
        "Ma\u0308rz",
    ]
    assert read_facts(path, spellings="keep").frame["head"].is_unique


def test_a_node_file_is_no_list_of_edges_whatever_its_properties(save):
    nodes = save("~id,~label,from:String,to:String\nm1,email,ann,bob\nm2,email,bob,ann\n", "n.csv")
    facts = read_facts([nodes, save("~id,~from,~to,~label\ne1,m2,m1,replies\n")])
    assert facts.properties["m1"] == {"from": "ann", "to": "bob"}
    assert (rows(facts), facts.labels) == (
        [("m2", "replies", "m1")],
        {"m1": "email", "m2": "email"},
    )


def test_kgtk_labels_are_names(save):
    facts = read_facts(save("node1\tlabel\tnode2\nf\tlabel\t'L\\'eau'@fr\nf\tgenre\tdrama\n"))
    assert (rows(facts), facts.names) == ([("f", "genre", "drama")], {"f": "L'eau"})


def test_blank_nodes_in_sparql_results_belong_to_their_file(save):
    one, other = (save(f"?s\t?p\t?o\n_:b0\t<r>\t<{end}>\n", f"{end}.tsv") for end in "ab")
    assert read_facts([one, other]).frame["head"].is_unique
    assert len(read_facts([one, one]).frame) == 1


@pytest.mark.parametrize(
    "facts",
    [
        [("a", f"r{i}", "b") for i in range(8)],
        [("a", f"r{i}", f"b{i}") for i in range(20)],
        [(f"p{i}", ("born", "died")[i % 2], f"195{i}") for i in range(6)],
        [(f"10000000{i}", "isa", f"20000000{i % 3}") for i in range(9)],
        [("ann", "knows", "bob"), ("knows", "inverse", "known_by"), ("cy", "likes", "di")],
        [("ann", "lives_in", "Paris"), *((f"p{i}", "born", "1951") for i in range(3))],
    ],
)
def test_an_unusual_graph_in_the_usual_order_raises_no_doubt(save, facts):
    assert rows(read_facts(save(lines_of("", "{h}\t{r}\t{t}", facts)))) == facts


@pytest.mark.parametrize("comment", ["% sym unweighted", "# Undirected graph: roads"])
def test_a_comment_may_say_that_pairs_are_undirected(save, comment):
    assert read_facts(save(f"{comment}\n1\t2\n"), columns="1,=r,2").undirected == {"r"}


def test_two_columns_of_one_name_do_not_name_each_other(save):
    assert read_facts(save("Person.id|Person.id\n1|2\n2|3\n"), columns="1,=knows,2").names == {}
