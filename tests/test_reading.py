"""Files as people and tools save them."""

import gzip

import pandas as pd
import pytest
from file_helpers import lines_of, rows

from kgstore.errors import KgstoreError
from kgstore.files import read_facts, read_triples

FACTS = [("ann", "knows", "bob"), ("bob", "knows", "cy"), ("cy", "likes", "ann")]
AWKWARD = ["NA", "null", "nan", "007", "1e5", '"Heroes"', '"open', "a`b", "a\\b", "\\u0060", "$x"]
AWKWARD += ["東京", "x_inverse", "KG_CANDIDATE", "#tag", "a,b;c", "=1+1", "'=1+1", "-5", "a\u2028b"]


def table(header, row, facts=FACTS):
    return lines_of(header, row, facts)


SAME_GRAPH = {
    "tabs": table("", "{h}\t{r}\t{t}"),
    "commas": table("", "{h},{r},{t}"),
    "semicolons": table("Head;Relation;Tail", "{h};{r};{t}"),
    "spaces": table("", "{h} {r} {t}"),
    "pipes": table("from|type|to", "{h}|{r}|{t}"),
    "windows": "\ufeff" + table("head,relation,tail", "{h},{r},{t}").replace("\n", "\r\n"),
    "old mac": table("", "{h},{r},{t}").replace("\n", "\r"),
    "blank rows": table("\n,,\nhead,relation,tail", "{h},{r},{t}\n\n,,"),
    "padded": table("head , relation , tail", " {h} ,\t{r} , {t}\xa0"),
    "padded quotes": table("head , relation , tail", ' "{h}" , "{r}" , "{t}" '),
    "title": table("My graph\nSaved by Ann, 3 May, 2024\n\nhead,relation,tail", "{h},{r},{t}"),
    "padded title": table("My graph;;\n;;\nsubject;predicate;object", "{h};{r};{t}"),
    "separator line": table("sep=;\nhead;relation;tail", "{h};{r};{t}"),
    "separator line, no header": table("sep=,", "{h},{r},{t}"),
    "comments": table("# made by a script", "{h}\t{r}\t{t}"),
    "any order": table("OBJECT,Weight,Subject,Predicate", "{t},0.5,{h},{r}"),
    "empty margins": table(",head,relation,tail,,", ",{h},{r},{t},,"),
    "margins, no header": table("", ",{h},{r},{t},,"),
    "trailing separator": table("head,relation,tail", "{h},{r},{t},"),
    "weights, no header": table("", "{h}\t{r}\t{t}\t0.{n}"),
    "provenance": table("head,relation,tail,source", "{h},{r},{t},wiki"),
    "dates": table("source,target,type,start,end", "{h},{t},{r},2001,2002"),
    "own words": table("person,relationship,friend", "{h},{r},{t}"),
    "own relation word": table("source,does,target", "{h},{r},{t}"),
    "joined files": table("", "\ufeffhead,relation,tail\n{h},{r},{t}"),
    "note over lines": table("head,relation,tail,note", '{h},{r},{t},"one,\ntwo"'),
    "pandas": table(",head,relation,tail", "{i},{h},{r},{t}"),
    "pandas, unnamed": table(",0,1,2", "{i},{h},{r},{t}"),
    "pandas, no index": table("0,1,2", "{h},{r},{t}"),
    "pandas, no header": table("", "{i},{h},{r},{t}"),
    "R write.csv": table('"","V1","V2","V3"', '"{n}","{h}","{r}","{t}"'),
    "R write.table": table('"from"\t"to"\t"type"', '"{n}"\t"{h}"\t"{t}"\t"{r}"'),
    "Neo4j Browser": table("a.name,type(r),b.name", '"""{h}""","""{r}""","""{t}"""'),
    "neo4j-admin": table(":START_ID,type,:END_ID,:TYPE", "{h},other,{t},{r}"),
    "Gephi": table("Source,Target,Type,Id,Label,Weight", "{h},{t},Directed,{i},{r},1.0"),
    "SPARQL": table("?s\t?p\t?o", '<{h}>\t<{r}>\t<{t}>\n<{h}>\t<age>\t"3"^^<int>'),
    "Hetionet": table("source\tmetaedge\ttarget", "{h}\t{r}\t{t}"),
    "ConceptNet": table("", '/a/[{r},{h},{t}]\t{r}\t{h}\t{t}\t{{"weight": 1}}'),
    "TinkerPop": table("id,label,inV,outV", "{i},{r},{t},{h}"),
    "ICIJ": table("node_id_start,node_id_end,rel_type,link,start_date", "{h},{t},{r},x,"),
    "RecBole": table("head_id:token\trelation_id:token\ttail_id:token", "{h}\t{r}\t{t}"),
    "a line under the header": table("S | P | O\n-- | -- | --", "{h} | {r} | {t}"),
    "Markdown": table("| from | type | to |\n|:---|---|--:|", "| {h} | {r} | {t} |"),
    "a comment with commas": table('head,relation,tail\n# by "Bo, May 3, 2024', "{h},{r},{t}"),
    "a comment with no space": table("#made by Bo, May 3, 2024", "{h},{r},{t}"),
    "a fact in a comment": table("# ann\tknows\tcy", "{h}\t{r}\t{t}"),
    "a header in a comment": table("# source,target,type", "{h},{t},{r}"),
    "a # in a quoted note": table("head,relation,tail,note", '{h},{r},{t},"a\n# b"'),
    "a count of rows": table("3", "{h} {r} {t}"),
    "KONECT": table("% asym unweighted", "{h} {r} {t}"),
    "aligned": table("", "{h}   {r}  {t} "),
    "double colons": table("", "{h}::{r}::{t}"),
    "R write.table, spaced": table('"from" "to" "type"', '"{n}" "{h}" "{t}" "{r}"'),
    "all marked true": table("", "{h},{r},{t},1"),
    "a time, and then zeros": table("", "{h}\t{r}\t{t}\t{n}4\t0"),
    "a note first": table("note,source,target,type", "x,{h},{t},{r}"),
    "R, unknown names": table('"who"\t"does"\t"whom"', '"{n}"\t"{h}"\t"{r}"\t"{t}"'),
    "a tagged literal": table('ann\tlabel\t"Ann"@en', "{h}\t{r}\t{t}"),
    "a deleted row": table(":ACTION,:START_ID,:END_ID,:TYPE\nD,cy,bob,r", "CREATE,{h},{t},{r}"),
    "KGTK's literals": table(
        "node1\tlabel\tnode2\nann\tage\t30\nann\tborn\t^1990", "{h}\t{r}\t{t}"
    ),
    "KGTK": table("id\tnode1\tlabel\tnode2", "e{i}\t{h}\t{r}\t{t}"),
}


@pytest.mark.parametrize("name", ["facts.csv", "facts.tsv", "facts.txt.gz"])
@pytest.mark.parametrize("form", SAME_GRAPH)
def test_every_form_gives_the_same_graph(save, form, name):
    content = SAME_GRAPH[form].encode()
    path = save(gzip.compress(content) if name.endswith(".gz") else content, name)
    assert rows(read_facts([path])) == FACTS


CHAIN = [(f"e{i}", "next" if i % 2 else "after", f"e{i + 1}") for i in range(20)]
REFUSED = {
    "empty": ("\n\n", "is empty"),
    "header alone": ("head,relation,tail\n", "no facts"),
    "short row": ("a,r,b\nc,r\nd,r,e\n", "line 2: expected 3 fields and found 2"),
    "short first row": ("a\tr\nc\tr\td\n", "line 1: expected 3"),
    "long row": ("a,r,b\nWashington, DC,r,b\nd,r,e\n", "line 2: .*Put quotes"),
    "long row, margin": ("a,r,b,\nWashington, DC,r,b,\nd,r,e,\n", "line 2: expected 3"),
    "lost field": ("head,relation,tail,weight\na,b,0.5\n", "line 2: expected 4"),
    "gap": ("head,relation,tail\na,r,b\n\na,,c\n", "line 4: .*relation is empty"),
    "open quote": ('a,r,b\n"c,r,d\ne,r,f\n', "line 2: broken quoting"),
    "stray quotes": ('a,r,b\nc,r,"d\ne,r,f"\n', "line 2: a quote opens"),
    "text after a quote": ('a,r,b\n"Heroes" (song),r,b\n', "line 2: broken quoting"),
    "latin-1": (b"a,r,b\n" * 3000 + "é,r,b\n".encode("latin-1"), "line 3001: .*not UTF-8"),
    "utf-16": ("a,r,b\n".encode("utf-16"), "not UTF-8"),
    "null byte": ("a,r,b\na\0,r,b\n", "line 2: a null byte"),
    "cut-off gzip": (gzip.compress(b"a,r,b\n" * 99)[:-9], "cut-off gzip"),
    "two heads": ("head,subject,relation,tail,object\na,b,r,c,d\n", "could be .*--columns"),
    "two relations": ("source,target,type,label\na,b,r,s\n", "could be .*--columns"),
    "no relation": ("source,target,weight\na,b,1\n", "--columns 1,=RELATION,2"),
    "Gephi, no relation": ("Source,Target,Type\na,b,Undirected\n", "=RELATION"),
    "relation last": ("drug,disease,relation\na,b,r\n", "several ways.*--columns 1,3,2"),
    "wide": ("a,r,b,x\nc,r,d,y\n", "several ways.*--columns"),
    "true and false": ("a,r,b,1\na,r,c,-1\n", "mark some rows as false"),
    "two separators": ("a,b;r;c,d\ne,f;r;g,h\n", "could separate"),
    "head, tail, relation": (table("", "{h},{t},{r}", CHAIN), "middle.*--columns"),
    "head, tail, weight": (table("", "{h},{t},0.{n}", CHAIN), "middle.*--columns"),
    "unknown header": (table("Kopf,Beziehung,Ziel", "{h},{r},{t}", CHAIN), "header or a fact"),
    "header below facts": ("a,r,b\nhead,relation,tail\nc,r,d\n", "line 2: .*looks like a header"),
    "nodes alone": ("id,name,type\n1,Ann,person\n", "only nodes"),
    "numbered by kind": ("head,head_type,relation,tail,tail_type\n7,drug,r,7,gene\n", "two kinds"),
    "long id": ("a,r,b\na,r," + "é" * 2049, "line 2: .*limit of 4,096 bytes"),
    "long line": (gzip.compress(b"a,r,b\n" + b"x" * 5_000_000), "line 2: .*1,000,000 characters"),
    "many relations": ("".join(f"a,r{i},b\n" for i in range(20_001)), "limit of 20,000"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_broken_or_ambiguous_file_gets_one_line(save, form):
    content, message = REFUSED[form]
    with pytest.raises(KgstoreError, match=message) as caught:
        read_facts([save(content)])
    assert "facts.csv" in str(caught.value) and "\n" not in str(caught.value)


def test_input_at_the_limits_is_read(save):
    lines = "".join(f"{'é' * 2048 if i == 0 else 'a'},r{i},b\n" for i in range(20_000))
    assert len(read_facts([save(lines)]).frame) == 20_000


def test_paths_that_hold_no_table(save, tmp_path):
    for path, message in [
        (tmp_path / "gone.tsv", "no file"),
        (tmp_path, "is a folder"),
        (save("[1,2,3]", "facts.json"), "not a whole JSON object"),
        (save("a,r,b", "facts.zip"), "does not read .zip"),
        (save("a,r,b", "facts.parquet"), "unreadable Parquet"),
    ]:
        with pytest.raises(KgstoreError, match=message):
            read_facts([path])


def test_identifiers_come_back_as_they_went_in(save):
    facts = [(text, text, text) for text in AWKWARD]
    assert rows(read_facts([save(table("", "{h}\t{r}\t{t}", facts), "facts.tsv")])) == facts


def test_a_tsv_that_quotes_every_field_keeps_the_quotes_and_says_so(save, caplog):
    assert rows(read_facts([save('"a"\t"r"\t"b"\n', "facts.tsv")])) == [('"a"', '"r"', '"b"')]
    assert "the quotes are kept" in caplog.text


@pytest.mark.parametrize(
    "first", [("head", "antonym", "tail"), ("x", "r", "y"), ("id", "r", "name")]
)
def test_a_fact_made_of_column_words_is_a_fact(save, first):
    facts = [first, ("up", first[1], "down"), ("from", "opposes", "to")]
    assert rows(read_facts([save(table("", "{h},{r},{t}", facts))])) == facts


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("Ziel,Kopf,Beziehung", "{t},{h},{r}", "kopf,Beziehung,Ziel"),
        ("", "{h},{t},{r},x{i}", "1,3,2"),
        ("source,target,type,label", "{h},{t},x,{r}", [1, 4, 2]),
        ("id,name,type", "{h},{t},{r}", "id,type,name"),
    ],
)
def test_columns_by_name_or_position(save, header, row, columns):
    assert rows(read_facts([save(table(header, row))], columns=columns)) == FACTS


def test_one_relation_for_a_list_of_pairs(save):
    path = save("source,target\na,b\n")
    assert rows(read_facts([path], columns="source,=cites,target")) == [("a", "cites", "b")]


@pytest.mark.parametrize("columns", ["head,tail", "head,kind,tail", "1,2,9", "0,1,2", "1,1,2"])
def test_wrong_columns_are_refused(save, columns):
    with pytest.raises(KgstoreError, match="--columns"):
        read_facts([save(SAME_GRAPH["pandas"])], columns=columns)


def test_duplicates_and_skipped_rows_are_counted_for_each_file(save):
    first = save("Title\nTo,From,Type\nb,a,r\n\nb,a,r\n", "first.csv")
    one, two = read_facts([first, save("a\tr\tb\nb\tr\tc\n", "second.tsv")]).reports
    assert (one.columns, one.read, one.duplicates) == (("From", "Type", "To"), 2, 1)
    assert one.skipped == {"above the header": 1, "blank": 1}
    assert (two.format, two.read, two.duplicates, two.skipped) == ("TSV", 2, 1, {})


def test_triples_keep_their_order_duplicates_and_gaps(save):
    queries = [("a", "r", "?"), ("?", "s", "b"), ("a", "r", "?")]
    assert read_triples(save(table("", "{h}\t{r}\t{t}", queries), "queries.tsv")) == queries


@pytest.mark.parametrize(
    "content",
    [
        "ann\tLee, Ann\nbob\tNA\n",
        'id,name\nann,"Lee, Ann"\nbob,NA\ncy,\n',
        ',Name,Entity\n0,"Lee, Ann",ann\n1,NA,bob\n',
        "ann;Lee, Ann;a person\nbob;NA;another\n",
    ],
)
def test_names_files(save, content):
    facts = read_facts(
        [save(SAME_GRAPH["tabs"])],
        names=save(content, "names.txt"),
        relation_names=save("knows\tis a friend of\n", "relations.tsv"),
    )
    assert facts.names == {"ann": "Lee, Ann", "bob": "NA"}
    assert facts.relation_names == {"knows": "is a friend of"}


WITH_NODES = {
    "Gremlin": (
        "~id,~label,desc:string\n1,Person,Ann\n2,Film,Up\n3,Film,Cars\n",
        "~id,~from,~to,~label,year:int\n9,1,2,saw,2009\n",
    ),
    "Gephi": (
        "Id,Label,Category,x,y\n1,Ann,Person,0,1\n2,Up,Film,1,0\n3,Cars,Film,1,1\n",
        "Source,Target,Type,Label\n1,2,Directed,saw\n",
    ),
    "KGX": (
        "id\tcategory\tname\n1\tbiolink:NamedThing|Person\tAnn\n2\tFilm|Work\tUp\n3\tFilm\tCars\n",
        "id\tsubject\tpredicate\tobject\trelation\tnegated\n"
        "a\t1\tsaw\t2\tRO:1\t\nb\t1\tsaw\t3\tRO:1\tTrue\n",
    ),
    "APOC": (
        "_id,_labels,name,title,_start,_end,_type\n"
        "1,:Person:Critic,Ann,,,,\n2,:Film,,Up,,,\n3,:Film,,Cars,,,\n,,,,1,2,saw\n",
    ),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("tool", WITH_NODES)
def test_nodes_give_names_and_kinds(save, tool, order):
    paths = [save(text, f"{at}.csv") for at, text in enumerate(WITH_NODES[tool])]
    facts = read_facts(paths[::order])
    assert rows(facts) == [("1", "saw", "2")]
    assert (facts.names["1"], facts.names["2"]) == ("Ann", "Up")
    assert (facts.labels["1"], facts.labels["2"]) == ("Person", "Film")
    assert facts.nodes == ["1", "2", "3"]


def test_id_spaces_keep_equal_ids_apart(save):
    facts = read_facts(
        [
            save(":START_ID(Person),:END_ID(Film),:TYPE\n1,1,SAW\n", "saw.csv"),
            save("personId:ID(Person),name,:LABEL\n1,Ann,Critic;Person\n", "people.csv"),
            save("filmId:ID(Film),title\n1,Up\n", "films.csv"),
        ]
    )
    assert rows(facts) == [("Person:1", "SAW", "Film:1")]
    assert facts.names == {"Person:1": "Ann", "Film:1": "Up"}
    assert facts.labels == {"Person:1": "Critic", "Film:1": "Film"}


@pytest.mark.parametrize(
    "content",
    [
        "relation,display_relation,x_index,x_id,x_type,x_name,x_source,"
        "y_index,y_id,y_type,y_name,y_source\nsaw,s,1,7,person,Ann,A,2,7,film,Up,B\n",
        "item,itemLabel,property,propertyLabel,value,valueLabel\n1,Ann,saw,has seen,2,Up\n",
        "source,source_id,relation,target,target_id\nAnn,1,saw,Up,2\n",
    ],
)
def test_names_beside_ids(save, content):
    facts = read_facts([save(content)])
    assert (rows(facts), facts.names) == ([("1", "saw", "2")], {"1": "Ann", "2": "Up"})


@pytest.fixture(params=["frame", "parquet"])
def read_frame(request, tmp_path):
    def through_parquet(frame, **options):
        frame.to_parquet(tmp_path / "facts.parquet")
        return read_facts([tmp_path / "facts.parquet"], **options)

    return read_facts if request.param == "frame" else through_parquet


def test_typed_columns_become_text(read_frame):
    frame = pd.DataFrame(
        {
            "to": [2.0, 3.0],
            "type": pd.Categorical(["NA", " r"]),
            "from": [2**60 + 1, 7],
            "w": [[1], []],
        },
        index=[5, 5],
    )
    assert rows(read_frame(frame)) == [(str(2**60 + 1), "NA", "2"), ("7", " r", "3")]


def test_three_columns_of_any_name_are_taken_in_order(read_frame):
    assert rows(read_frame(pd.DataFrame(FACTS, columns=["who", "does", "whom"]))) == FACTS
    assert rows(read_frame(pd.DataFrame(FACTS))) == FACTS


@pytest.mark.parametrize(
    ("tails", "message"),
    [
        (["b", None], "row 2: .*tail is empty"),
        ([1.0, 2.5], "row 2: .*cannot be an exact"),
        (["b", "x" * 5000], "limit of 4,096"),
        ([["b"], ["c", "d"]], "lists"),
    ],
)
def test_values_that_are_no_identifier(read_frame, tails, message):
    with pytest.raises(KgstoreError, match=message):
        read_frame(pd.DataFrame({"head": "a", "relation": "r", "tail": tails}))


TURTLE = """\ufeff@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:ann a :Person ; rdfs:label "Anne"@fr, "Ann"@en ; :age 30 ; :owns [ :made_by _:maker ] .
:owns rdfs:label "is the owner of" .
"""


def test_turtle(save):
    facts = read_facts([save(gzip.compress(TURTLE.encode()), "a.ttl.gz")])
    assert len(facts.frame) == 3
    assert facts.names["http://example.org/ann"] == "Ann"
    assert facts.labels == {"http://example.org/ann": "Person"}
    assert set(facts.relation_names.values()) == {"type", "is the owner of", "made_by"}
    assert facts.reports[0].skipped == {}
    assert facts.properties == {"http://example.org/ann": {"age": 30, "label": "Anne"}}


def test_blank_nodes_belong_to_their_file(save):
    one, other = save(TURTLE, "a.ttl"), save(TURTLE.replace("30", "31"), "b.ttl")
    assert len(read_facts([one, one]).frame) == 3
    assert len(read_facts([one, other]).frame) == 5


def test_an_iri_that_should_have_been_escaped_is_kept(save):
    facts = read_facts([save("<a:100%> <a:r> <a:b|c> .\n", "facts.nt")])
    assert rows(facts) == [("a:100%", "a:r", "a:b|c")]


def test_broken_rdf_names_its_line(save):
    with pytest.raises(KgstoreError, match=r"facts\.nt, line 2"):
        read_facts([save("<a:a> <a:r> <a:b> .\n<a:a> r <a:b> .\n", "facts.nt")])


def test_files_found_in_the_wild(data):
    routes = read_facts(sorted((data / "wild" / "air-routes").iterdir()))
    assert (len(routes.frame), routes.labels["1"]) == (57_645, "airport")
    assert "Atlanta" in routes.names["1"]
    films = read_facts([data / "wild" / "wikidata-movies" / "movies-small.nt"])
    assert (len(films.frame), len(films.names)) == (383, 181)
