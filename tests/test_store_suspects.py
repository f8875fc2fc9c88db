"""Keeping, removing and replacing suspects, and undoing that."""

import pandas as pd
import pytest
from store_helpers import facts, fails, rows, snapshot, stored_facts
from test_store_removal import KNOWS, OWN_GRAPH, relationships

from kgstore.records import NamedEdge, Suspect
from kgstore.store.selection import Scope

ODD, WRONG, EXTRA = ("ada", "born_in", "oslo"), ("bob", "born_in", "oslo"), ("cy", "knows", "cy")
RIGHT = ("bob", "born_in", "york")
FACTS = [ODD, WRONG, EXTRA, ("cy", "born_in", "york"), ("ada", "knows", "bob")]


def suspect(triple, instead=None, doubt=0.8):
    better = instead and NamedEdge(*instead, *instead)
    return Suspect(*triple, *triple, doubt, ("=Why.",), better)


SUSPECTS = [suspect(WRONG, RIGHT, 0.9), suspect(EXTRA), suspect(ODD, doubt=0.3)]


@pytest.fixture
def doubted(store):
    store.ingest(facts(FACTS))
    assert store.write_suspects([*SUSPECTS, suspect(RIGHT)], Scope()) == SUSPECTS
    assert store.suspects() == SUSPECTS


def nodes(driver, label):
    return rows(driver, f"MATCH (n:{label}) RETURN count(n)")[0][0]


@pytest.mark.parametrize(
    ("verdict", "gone", "added"),
    [("keep", [], []), ("remove", [WRONG], []), ("replace", [WRONG], [RIGHT])],
)
def test_each_verdict_is_a_batch_that_undo_restores(
    cli, store, driver, doubted, verdict, gone, added
):
    before = relationships(driver)
    done = cli.json(verdict, *WRONG)
    assert done["count"] == 1 and stored_facts(store) == {*FACTS, *added} - {*gone}
    assert store.suspects() == SUSPECTS[1:] and nodes(driver, "KgSuspect") == 2
    assert cli.json("undo")["batch"] == done["batch"]
    assert relationships(driver) == before and store.suspects() == SUSPECTS
    assert nodes(driver, "KgBatch|KgRemoval|KgConfirmation") == 0


def test_a_kept_fact_is_not_flagged_again_until_that_is_forgotten(cli, store, driver, doubted):
    cli.json("keep", *ODD)
    assert cli.json("keep", *ODD)["skipped"] == {"already kept": [list(ODD)]}
    assert store.write_suspects(SUSPECTS, Scope()) == SUSPECTS[:2]
    assert cli.json("clear")["removed"]["suspects"] == 2 and store.confirmations() == {ODD}
    cli.json("clear", "--rejections")
    assert not store.confirmations() and nodes(driver, "KgBatch|KgRemoval") == 0


def test_a_later_check_replaces_only_what_it_covers_and_undo_adds_no_twin(
    cli, store, driver, doubted
):
    batch = cli.json("remove", *WRONG)["batch"]
    store.ingest(facts([WRONG]))
    store.write_suspects([newer := suspect(WRONG, doubt=0.5)], Scope(relations={"born_in"}))
    cli.json("undo", batch)
    assert store.suspects() == [SUSPECTS[1], newer]


def test_replace_changes_nothing_unless_it_has_a_usable_edge(cli, store, driver, doubted):
    cli.json("reject", *RIGHT)
    before = relationships(driver)
    fails(cli("replace", *WRONG), "was rejected")
    fails(cli("replace", *ODD), "nothing is suggested", "--with")
    fails(cli("replace", *ODD, "--with", *ODD), "same fact")
    fails(cli("replace", *ODD, "--with", "ada", "born_in", "yrok"), "'york'")
    fails(cli("keep", *RIGHT), "not a fact")
    assert relationships(driver) == before
    cli.json("replace", *ODD, "--with", *FACTS[-1])  # which is a fact already
    assert stored_facts(store) == set(FACTS[1:])


def test_an_export_s_decisions_are_one_batch(cli, store, driver, doubted, tmp_path):
    before, file = relationships(driver), tmp_path / "suspects.csv"
    assert cli.json("export", "suspects", file)["rows"] == 3
    table = pd.read_csv(file, encoding="utf-8-sig")
    assert (table.instead[0], table.why[0]) == ("bob born_in york", "'=Why.")
    fails(cli("review", file), "keep, remove or replace")
    fails(cli("remove", "--file", file), "every row would be removed")
    table.assign(decision="yes").to_csv(file, index=False)
    fails(cli("review", file), "'yes' is no decision", "keep, remove, replace")
    table.assign(decision="replace", instead="bob born_in rome").to_csv(file, index=False)
    fails(cli("review", file), "not the stored suggestion")
    table.assign(decision=["Replace", "remove", "keep"]).to_csv(file, index=False)
    done = cli.json("review", file)
    assert (done["kept"], done["removed"], done["replaced"]) == (1, 1, 1)
    assert stored_facts(store) == {*FACTS, RIGHT} - {WRONG, EXTRA} and not store.suspects()
    assert cli.json("undo")["count"] == 4
    assert relationships(driver) == before and store.suspects() == SUSPECTS


def test_a_user_s_own_graph_needs_write_and_gets_its_properties_back(cli, store, driver):
    rows(driver, OWN_GRAPH)
    untouched, before = snapshot(driver), relationships(driver)
    for verdict in ("keep", "remove", "replace"):
        fails(cli(verdict, *KNOWS), "--write")
    assert snapshot(driver) == untouched
    loop = ("Person:1", "KNOWS", "Person:1")
    store.write_suspects([suspect(KNOWS, loop)], Scope())
    assert cli.json("stats")["entities"] == 2 and not store.owned
    cli.json("replace", *KNOWS, "--write")
    assert stored_facts(store) == {loop, KNOWS[::-1]}
    cli.json("undo", "--write")
    cli.json("clear")
    assert relationships(driver) == before and nodes(driver, "!Person") == 0


def test_an_undirected_suspect_is_settled_from_either_end(cli, store, doubted):
    store.set_directions({"knows": True})
    store.write_suspects([suspect(FACTS[-1])], Scope())
    cli.json("keep", *FACTS[-1][::-1])
    assert not store.suspects() and FACTS[-1] in store.confirmations()
