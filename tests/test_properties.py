"""Reading, storing and exporting the nodes' properties."""

import json
from datetime import UTC, date, datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from store_helpers import empty, fails, rows, snapshot

from kgstore import Project
from kgstore.errors import KgstoreError
from kgstore.files import read_facts
from kgstore.properties import Point

EDGES = "s,p,o\na,r,b\n"
VALUES = {
    "text": '=1+1, "so"\non',
    "zip": "01581",
    "digits": "12345",
    "count": -7,
    "share": 0.25,
    "open": True,
    "day": date(2024, 2, 29),
    "time": datetime(2024, 2, 29, 12, 30, tzinfo=UTC),
    "place": Point(-77.0, -12.5),
    "tags": ["x", "y|z"],
    "odd `name`": "$x",
    "id": "its own",
    "kg_kind": 3,
}


@pytest.mark.parametrize(
    ("title", "cells", "values"),
    [
        ("n", ["1", "-2", "NULL"], [1, -2, None]),
        ("n", ["1", "2.50", ""], [1.0, 2.5, None]),
        ("n", ["01", "2"], ["01", "2"]),
        ("n", ["3.9", "3.10"], ["3.9", "3.10"]),
        ("n", ["1.0E-4", "0.5"], [0.0001, 0.5]),
        ("n", ['{"db": {"password": "x"}}', "tbd"], ['{"db": {}}', "tbd"]),
        ("n", ["1", "many", "NA"], ["1", "many", "NA"]),
        ("n", ["9" * 30], ["9" * 30]),
        ("n", ["TRUE", "false"], [True, False]),
        (
            "n",
            ["2024-02-29", "2024-02-29 08:00:00.000"],
            [date(2024, 2, 29), datetime(2024, 2, 29, 8)],
        ),
        ("n", ["2024-02-30"], ["2024-02-30"]),
        ("n", ["1.234,5", "7", "-0,25"], [1234.5, 7.0, -0.25]),
        ("n", ["$1,234,567", "$12"], [1234567, 12]),
        ("n", ["1\u202f234", "12"], [1234, 12]),
        ("n", ["1,234", "12"], ["1,234", "12"]),
        ("n", ["1,2,3", "1,2"], ["1,2,3", "1,2"]),
        ("n", ["13/2/2024", "01/03/2024"], [date(2024, 2, 13), date(2024, 3, 1)]),
        ("n", ["2/13/2024 1:05 PM"], [datetime(2024, 2, 13, 13, 5)]),
        ("n", ["Feb 1, 2024"], [date(2024, 2, 1)]),
        ("n", ["01/02/2024"], ["01/02/2024"]),
        ("n:string", ["1"], ["1"]),
        ("n:int[]", ["1;2", "x"], [[1, 2], ["x"]]),
        ("n:double", ["NaN", "1e3"], [None, 1000.0]),
        ("n:point", ["{latitude:1.5, longitude:2}"], [Point(2.0, 1.5)]),
    ],
)
def test_a_column_has_the_type_that_all_its_values_have(save, title, cells, values):
    nodes = save(
        f"key\t{title}\n" + "".join(f"e{i}\t{own}\n" for i, own in enumerate(cells)), "n.tsv"
    )
    found = read_facts(save(EDGES), nodes=[nodes]).properties
    assert repr([found.get(f"e{i}", {}).get("n") for i in range(len(cells))]) == repr(values)


@pytest.mark.parametrize(
    ("text", "pay"),
    [
        ("id,pay\na,54.000", 54.0),
        ('id,pay,height\na,"54,000",1.72', 54000),
        ('id,pay,height\na,54.000,"1,72"', "54.000"),
        ("id;pay;rooms:string\na;54.000;1,2", "54.000"),
        ("id;pay;version\na;1,250;3.9\nb;1;3.10", "1,250"),
        ("id;pay;height\na;54.000;1,72", 54000),
        ("id;pay;height\na;54,000;1,72", 54.0),
        ("id;pay;height\na;54.000;1.72", 54.0),
        ("id;pay;height\na;54.5;1,72", 54.5),
        ("id;pay\na;54.000", "54.000"),
    ],
)
def test_a_file_s_other_numbers_say_whether_a_mark_groups_thousands(save, text, pay):
    found = read_facts(save(EDGES), nodes=[save(text + "\n", "n.csv")])
    assert repr(found.properties["a"]["pay"]) == repr(pay)
    assert any("stays text" in note for note in found.reports[-1].notes) == isinstance(pay, str)
    assert found.reports[-1].notes or pay != 54000


def test_every_format_gives_its_own_types(save, tmp_path):
    network = nx.DiGraph([("a", "b", {"type": "r"})])
    network.add_node("a", age=30, zip="1581")
    nx.write_graphml(network, tmp_path / "a.graphml")
    apoc = [{"type": "node", "id": "a", "properties": network.nodes["a"]}]
    apoc += [{"type": "relationship", "label": "r", "start": {"id": "a"}, "end": {"id": "b"}}]
    for source in (
        network,
        tmp_path / "a.graphml",
        save("\n".join(map(json.dumps, apoc)), "a.jsonl"),
    ):
        assert read_facts(source).properties == {"a": {"age": 30, "zip": "1581"}}
    turtle = '@prefix : <a:> . :a :r :b ; :age 30 ; :tag "x", "y" ; :password "p" . :c :name "Cy" .'
    facts = read_facts(save(turtle, "a.ttl"))
    assert (facts.properties, set(facts.nodes)) == (
        {"a:a": {"age": 30, "tag": ["x", "y"]}},
        {"a:a", "a:c"},
    )


def test_a_name_is_chosen_for_each_kind_and_replaces_none(cli, store, save):
    lines = [f"{i},firm,Ann {i % 2},Firm number {i},Bo {i},\n" for i in range(9)]
    lines += [f"p{i},product,,,,Tea {i}\n" for i in range(9)]
    nodes = save(
        "key,kind,shipName,companyName,contactName,productName\n" + "".join(lines), "n.csv"
    )
    cli.json("ingest", save("head,relation,tail,head_name\n1,r,2,Acme\n"))
    cli.json("ingest", "--nodes", nodes)
    names = store.read_graph().names
    assert (names["1"], names["2"], names["p2"]) == ("Acme", "Firm number 2", "Tea 2")
    cli.json("stats", "--ignore", "firm.companyName")
    assert Project().nodes().set_index("id").loc["2", "name"] == "2"


def test_an_export_with_no_names_reads_back(save):
    facts = read_facts(save(EDGES), nodes=[save("id,name,kind,x\na,,,1\n", "n.csv")])
    assert facts.properties == {"a": {"x": 1}}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_properties_are_stored_typed_and_come_back(cli, store, driver, save, tmp_path, suffix):
    nodes = pd.DataFrame(
        [{"key": "a", "name": "Ann", "kind": "person", **VALUES}, {"key": "alone"}], dtype=object
    )
    Project().ingest(save(EDGES), nodes=nodes)
    query = (
        "MATCH (n {id: 'a'}) RETURN n.count + 1, n.day.year, n.place.latitude, n.tags[1], n.kg_id"
    )
    assert rows(driver, query) == [(-6, 2024, -12.5, "y|z", "its own")]
    assert store.read_properties() == {"a": VALUES} and cli.json("stats")["entities"] == 3
    assert Project().nodes().set_index("id").loc["a", "zip"] == "01581"
    graph = store.read_graph()
    cli.json("export", "nodes", file := tmp_path / f"nodes{suffix}")
    empty(driver)
    cli.json("ingest", save(EDGES), "--nodes", file)
    assert store.read_properties() == {"a": VALUES} and store.read_graph().same_as(graph)


def test_nodes_alone_may_be_loaded_later_and_again(cli, store, driver, save):
    cli.json("ingest", save(EDGES), "--nodes", save("key,age,city\na,30,Lima\n", "n.csv"))
    cli.json("ingest", "--nodes", save("key,age\na,31\nnew,5\n", "n.csv"))
    assert store.read_properties() == {"a": {"age": 31, "city": "Lima"}, "new": {"age": 5}}
    cli.json(
        "ingest",
        save("s,p,o\nb,r,new\n"),
        "--nodes",
        save("key\tage\na\t31\n", "n.csv"),
        "--replace",
    )
    assert store.read_graph().entities == ["a", "b", "new"]
    fails(cli("ingest"), "Give a FILE")


def test_bad_values_stop_nothing(cli, store, save):
    odd = [
        np.nan,
        np.inf,
        2**70,
        [1, "x", None],
        [[1], [2]],
        b"\xff",
        {"a": 1, "token": 2},
        "a\0\ud800",
        pd.NaT,
    ]
    Project().ingest(save(EDGES), nodes=pd.DataFrame({"key": range(len(odd)), "v": odd}))
    values = [own["v"] for own in store.read_properties().values()]
    assert sorted(values, key=str) == [str(2**70), ["1", "x"], ["[1]", "[2]"], "a?", '{"a": 1}']
    cli.json("ingest", "--nodes", save("key,long\na," + "word " * 2_000_000, "n.csv"))
    assert len(store.read_properties()["a"]["long"]) == 2000
    assert len(store.read_properties(whole=True)["a"]["long"]) == 9_999_999


@pytest.fixture
def staff(driver, workspace):
    rows(
        driver,
        """UNWIND range(1, 9) AS i
           CREATE (:Staff {no: i, title: 'Clerk', lastName: 'Lee' + i, nick: 'n' + i,
                           pay: i * 1.5, apiKey: 'k' + i, since: duration({days: i})})
                  -[:AT]->(:Firm {no: i,
                                  companyName: 'Firm number ' + i, contactName: 'Bo' + i})""",
    )
    return "--key", "Staff.no", "--key", "Firm.no"


def test_names_in_ones_own_graph_come_from_the_data_or_the_user(cli, staff, tmp_path):
    def exported(*options):
        cli.json("export", "nodes", tmp_path / "n.parquet", *options)
        return pd.read_parquet(tmp_path / "n.parquet").set_index("id")

    nodes = exported(*staff)
    assert nodes.loc[["Staff:1", "Firm:1"], "name"].tolist() == ["Lee1", "Firm number 1"]
    assert nodes.loc["Staff:2", "since"] == "P2D" and "apiKey" not in nodes
    exported("--name-property", "Staff.nick", "--ignore", "Staff.pay")
    nodes = exported("--ignore", "Firm.companyName")
    assert nodes.loc[["Staff:1", "Firm:1"], "name"].tolist() == ["n1", "Bo1"]
    assert {"pay", "companyName"}.isdisjoint(nodes)
    fails(cli("stats", "--name-property", "Staff.apiKey"), "marks a secret")
    fails(cli("stats", "--ignore", "Staff.pya"), "'Staff.pay'")


def test_a_users_own_nodes_get_no_property(cli, driver, staff, save):
    before = snapshot(driver)[0]
    cli.json("ingest", "--nodes", save("key,pay\nStaff:1,99\nguest,1\n"), "--write", *staff)
    assert [node for node in snapshot(driver)[0] if node[1][0] in ("Staff", "Firm")] == before
    assert rows(driver, "MATCH (n:KgEntity) RETURN n.id, n.pay") == [("guest", 1)]


def test_a_file_of_nodes_needs_a_header_and_keeps_a_type_as_a_property(save):
    with pytest.raises(KgstoreError, match="Put a header"):
        read_facts(save(EDGES), nodes=[save("a,30\nb,31\n", "n.csv")])
    facts = read_facts(save(EDGES), nodes=[save("key,type,userPassword\na,x,y\n", "n.csv")])
    assert (facts.properties, facts.labels) == ({"a": {"type": "x"}}, {})


def test_choices_hold_for_an_ingested_graph_too(cli, store, save):
    cli.json("ingest", save(EDGES), "--nodes", save("key,kind,nick,pay\na,man,Al,1\n", "n.csv"))
    assert "'pya' yet" in cli("stats", "--ignore", "man.pya").stderr
    cli.json("stats", "--name-property", "man.nick", "--ignore", "Entity.pay")
    nodes = Project().nodes()
    assert (nodes["name"].tolist(), "pay" in nodes) == (["Al", "b"], False)


def test_a_column_with_two_readings_stays_text_and_says_why(save):
    nodes = save("key,born,dc:date\na,01/02/2024,2024-02-01\n", "n.csv")
    facts = read_facts(save(EDGES), nodes=[nodes])
    assert facts.properties == {"a": {"born": "01/02/2024", "dc:date": date(2024, 2, 1)}}
    assert "could be 2024-02-01 or 2024-01-02" in facts.reports[1].notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "age,id\n30,a\n31,b\n",
        "age,code:ID\n30,a\n31,b\n",
        "key,age\na,30\nb,31\nTotal,61\n",
    ],
)
def test_nodes_as_people_lay_them_out(save, text):
    facts = read_facts(save(EDGES), nodes=[save(text, "n.csv")])
    assert facts.properties == {"a": {"age": 30}, "b": {"age": 31}} and facts.nodes == ["a", "b"]


def test_ids_that_could_be_in_either_column_are_asked_about(save):
    edges = save("s,p,o\n" + "".join(f"e{i},r,Total\n" for i in range(9)))
    for text in ("age,id\n30,new\n", "age,code\n" + "".join(f"{i},e{i}\n" for i in range(9))):
        with pytest.raises(KgstoreError, match="End the right one's name with :ID"):
            read_facts(edges, nodes=[save(text, "n.csv")])
    orders = "order,buyer\n" + "".join(f"o{i},e{i // 2}\n" for i in range(9)) + "Total,e1\n"
    assert len(read_facts(edges, nodes=[save(orders, "n.csv")]).nodes) == 10
