"""Every command reads its files in the same way, and checks them against the graph."""

import networkx as nx
import numpy as np
import pytest
import torch
from file_helpers import advice, lines_of
from store_helpers import candidate, fails, run, stored_facts
from world import QUICK, triples

from kgstore import Project
from kgstore.errors import KgstoreError
from kgstore.files import TripleFile
from kgstore.graph import Graph

# Entity 50 + i lives in city 5 + i % 20, of country i % 4, and is a national of that country.
# Relations are numbered too, so a row in the wrong order still names only what the graph has.
WHOLE = [(str(5 + city), "0", str(city % 4)) for city in range(20)]
WHOLE += [(str(50 + i), "2", str(5 + i % 20)) for i in range(120)]
WHOLE += [(str(50 + i), "1", str(i % 4)) for i in range(120)]
TRAIN, TEST = WHOLE[:-24], WHOLE[-24:]
FAST = ["--model", "complex", *QUICK]


def test_columns_hold_for_every_file_and_need_not_be_repeated(cli, save):
    train, test = (
        save(lines_of("", "{h}\t{t}\t{r}", own), f"{len(own)}.txt") for own in (TRAIN, TEST)
    )
    done = cli.json(
        "complete", train, "--columns", "1,3,2", "--valid", test, "--min-confidence", 0, *FAST
    )
    assert done["edges"] and set(triples(done["edges"])).isdisjoint(TEST)
    plain = save(lines_of("", "{h}\t{r}\t{t}", TEST), "plain.tsv")
    right = cli.json("evaluate", "--test", plain)
    assert right["mrr"] > 0.9
    for file in (test, plain):
        for options in ([], ["--columns", "1,3,2"]):
            assert cli.json("evaluate", "--test", file, *options) == right
    queries = save("169\t?\t1\n".encode("utf-16"), "queries.txt")
    answers = cli.json(
        "predict", "--queries", queries, "--columns", "1,3,2", "--encoding", "utf-16"
    )
    assert {edge[:2] for edge in triples(answers)} == {("169", "1")}

    false = [(h, r, str((int(t) + 1) % 4)) for h, r, t in TEST]
    marked = save(lines_of("", "{h} {r} {t} 1", TEST) + lines_of("", "{h} {r} {t} -1", false))
    command = ["evaluate", "--test", marked, "--negatives", marked]
    found = cli.json(*command, *advice(cli(*command))[0])
    assert found["count"] == 48 and found["accuracy"] > 0.9
    other = save(lines_of("", "x{h}\t{r}\t{t}", TEST[1:]) + "\t".join(TEST[0]), "other.tsv")
    for command in (["evaluate", "--test"], ["train", "--valid"]):
        fails(cli(*command, other), "other.tsv", "23 of its 24 triples")


def test_the_order_is_found_even_if_every_id_is_known_in_the_wrong_one(save):
    test = [fact for fact in TEST if fact[2] != "3"]
    file = TripleFile(save(lines_of("", "{h} {t} {r}", test)))
    assert file.matched(Graph.from_facts(TRAIN)) == test


def test_kinds_hold_for_every_file(cli, store, save):
    saw = [(str(user), "saw", str(film)) for user in range(20) for film in range(user % 2, 12, 2)]
    train, test = (
        save(lines_of("user,film", "{h},{t}", own), f"{len(own)}.csv") for own in (saw[1:], saw[:1])
    )
    options = ["--columns", "1,=saw,2", "--kinds", "User,Film"]
    cli.json("complete", train, *options, *FAST)
    assert cli.json("stats")["entities"] == 32
    result = cli.json("evaluate", "--test", test, *options)
    assert (result["count"], result["unseen"]) == (1, 0)
    assert advice(cli("evaluate", "--test", test, "--columns", "user,=saw,film")) == [options[2:]]
    store.write_run(run(), [candidate("User:0", "saw", "Film:0")])
    cli.json("export", "candidates", export := test.with_name("export.csv"))
    export.write_text(export.read_text().replace(",,edge:", ",reject,edge:"))
    assert cli.json("review", export, *options)["rejected"] == 1
    assert (
        cli.json("accept", "--file", test, "--columns", "user,=saw,film", *options[2:])["count"]
        == 1
    )


def test_a_decision_in_another_order_is_refused(cli, store, save):
    cli.json("ingest", save(lines_of("s,p,o", "{h},{r},{t}", TRAIN)))
    command = ["remove", "--file", save(lines_of("", "{h} {t} {r}", TRAIN[-8:]), "gone.txt")]
    assert cli.json(*command, *advice(cli(*command))[0])["count"] == 8
    assert stored_facts(store) == set(TRAIN[:-8])


def test_where_chooses_among_the_rows_of_a_file_of_decisions(cli, store, save):
    cli.json("ingest", save("s,p,o\na,r,b\nb,r,c\n"))
    command = ["remove", "--file", save("s,p,o,score\na,r,b,0.1\nb,r,c,0.9\n"), "--where"]
    fails(cli(*command, "scroe<0.5"), "no column 'scroe'")
    assert cli.json(*command, "score<0.5")["edges"] == [["a", "r", "b"]]


def test_a_later_file_joins_the_spellings_that_are_stored(cli, store, save):
    cli.json("ingest", save("s,p,o\nK\u00f6ln,has,1\nBonn,has,2\n"))
    command = ["ingest", save("s,p,o\nKo\u0308ln,has,2.0\nBonn,has,1.0\n")]
    cli.json(*command, *advice(cli(*command))[0])
    assert cli.json("stats")["entities"] == 4
    assert cli.json("remove", "--file", save("Ko\u0308ln,has,1\n"))["count"] == 1


NUMBERS = np.array(TRAIN).astype(int)
SOURCES = {
    "numbers": NUMBERS,
    "a tensor": torch.from_numpy(NUMBERS),
    "text": np.array(TRAIN),
    "tuples": TRAIN,
    "tuples of numbers": set(map(tuple, NUMBERS.tolist())),
    "attributes": nx.DiGraph((h, t, {"relation": r}) for h, r, t in NUMBERS.tolist()),
    "keys": nx.MultiDiGraph((h, t, r, {}) for h, r, t in TRAIN),
}


@pytest.mark.parametrize("source", SOURCES)
def test_python_takes_arrays_lists_and_graphs(store, source):
    Project().ingest(SOURCES[source])
    assert stored_facts(store) == set(TRAIN)


def test_python_takes_whole_numbers_as_ids(store):
    project, test = Project(), np.array(TEST).astype(int)
    found = project.complete(NUMBERS, model="complex", epochs=20, relations=1, min_confidence=0)
    assert set(found.relation) == {"1"} == set(project.candidates(relations=[1]).relation)
    assert project.evaluate(test)["mrr"] > 0.9
    assert project.predict(head=test[0, 0], relation=1)["tail"][0] == TEST[0][2]
    assert project.predict(queries=[(169, 1, "?")])["tail"][0] == "3"
    assert project.explain(169, 1, 3).head == "169"
    assert len(project.compose(2, 0, name="from", top=5)) == 5
    assert project.accept((169, 1, 3)).count == 1
    assert project.reject([(168, 1, 1), (168, 1, 2)]).count == 2
    assert project.remove(NUMBERS[:3]).count == 3
    assert project.ingest(nx.path_graph(3)).undirected == ["connected_to"]
    with pytest.raises(KgstoreError, match="encoding cannot be 8"):
        project.ingest(TRAIN, encoding=8)
    with pytest.raises(KgstoreError, match="middle column"):
        project.ingest([("a", "b", "knows"), ("b", "c", "knows")])
