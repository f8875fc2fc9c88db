"""Finding wrong facts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from store_helpers import rows, snapshot, stored_facts
from world import described, random_facts, triples, world, write

import kgstore
from kgstore.graph import Graph
from kgstore.models.pipeline.checking import check_facts
from kgstore.models.pipeline.corruptions import rewired, turned
from kgstore.models.pipeline.splits import k_folds
from kgstore.models.training.options import Training, TrainingJob
from kgstore.service.suspects import explained_suspects

FACTS = world()
NATIONALITIES = [fact for fact in FACTS if fact[1] == "nationality"]
# Each error, and the fact whose place it took.
REWIRED = {(h, r, f"country{(int(t[-1]) + 3) % 8}"): (h, r, t) for h, r, t in NATIONALITIES[::25]}
REVERSED = {
    fact[::-1]: fact
    for fact in FACTS[48:]
    if fact[1] == "born_in" and fact[0][-2:] in ("07", "33", "61")
}
ERRORS = REWIRED | REVERSED
SPOILED = [*(fact for fact in FACTS if fact not in ERRORS.values()), *ERRORS]


def checked(graph, count=30):
    found = check_facts(graph, TrainingJob(Training(settings={"dimension": 16, "epochs": 20})))
    return explained_suspects(found, np.argsort(-found.doubts)[:count], graph, graph)


@cache
def suspects():
    return checked(Graph.from_facts(SPOILED))


@pytest.mark.slow
def test_errors_come_first_with_their_corrections():
    """A wrong nationality and that person's birthplace contradict each other equally."""
    rivals = {(head, "born_in") for head, _, _ in REWIRED}
    worst = [own for own in suspects() if own.triple[:2] not in rivals][: len(ERRORS)]
    found = [suspect for suspect in worst if suspect.triple in ERRORS]
    assert len(found) >= len(ERRORS) - 2
    assert np.mean([own.doubt for own in found if own.triple in REVERSED]) > 0.5
    either = [own.doubt for own in suspects() if own.triple in REWIRED or own.triple[:2] in rivals]
    assert sum(either) / len(REWIRED) > 0.5  # the two share the doubt
    corrected = [own for own in found if own.instead and own.instead.triple == ERRORS[own.triple]]
    assert len(corrected) >= len(found) - 2
    moved = next(own for own in corrected if own.triple in REWIRED)
    assert f"may be that {moved.head} has nationality {moved.instead.tail}" in moved.why[0]
    assert moved.evidence


@pytest.mark.slow
def test_a_fact_that_nothing_predicts_is_not_doubted():
    assert all(own.doubt < 0.25 for own in suspects() if own.relation == "likes")
    assert all(own.doubt < 0.25 for own in checked(Graph.from_facts(random_facts(200, 3, 900))))


@pytest.mark.slow
def test_a_clean_graph_has_no_suspects_in_either_direction():
    one_way = [fact for fact in FACTS if fact[1] != "spouse" or fact[0] > fact[2]]
    graph = replace(Graph.from_facts(one_way), undirected=frozenset(["spouse"]))
    found = check_facts(graph.symmetric, TrainingJob(Training(settings={"dimension": 16})))
    assert len(found.facts) == len(one_way) and found.doubts.max() < 0.25
    listed = explained_suspects(found, np.flatnonzero(found.facts[:, 1] == 5)[:9], graph, graph)
    assert all(own.triple in one_way and own.relation == "spouse" and own.why for own in listed)


@pytest.mark.slow
def test_properties_contradict_what_the_edges_cannot():
    born = [fact for fact in FACTS if fact[1] == "born_in"][::20]
    moved = [(h, r, f"city{(int(t[4:]) + 8) % 40}") for h, r, t in born]  # in the same country
    graph = described(Graph.from_facts([*(f for f in FACTS if f not in born), *moved]))
    found = [own for own in checked(graph, len(moved)) if own.triple in moved]
    assert len(found) >= len(moved) - 1
    assert all(
        f"The birthplace of {own.head} differs from the code of" in own.why[0] for own in found
    )
    assert all(own.instead.triple in born for own in found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "every", "least"), [(rewired, 10, 0.6), (rewired, 4, 0.6), (turned, 15, 0.4)]
)
def test_a_bad_load_of_one_relation_is_doubted(spoil, every, least):
    whole = described(Graph.from_facts(FACTS))
    born = whole.encode([fact for fact in FACTS if fact[1] == "born_in"][::every])
    errors = spoil(born, whole, np.random.default_rng(0))
    graph = whole.with_triples(np.concatenate([whole.without(born).triples, errors]))
    doubts = {own.triple: own.doubt for own in checked(graph, 2 * len(errors))}
    assert np.mean([doubts.get(error, 0) for error in graph.decode(errors)]) > least


def test_twins_share_a_fold_and_an_entity_s_few_facts_do_not():
    graph = Graph.from_facts([*FACTS, ("person0", "spouse", "person9")])
    split = k_folds(graph, 5, 0.5, seed=0)
    folds = dict(zip(graph.decode(graph.triples), split.folds.tolist(), strict=True))
    assert all(folds[fact] == folds[fact[::-1]] for fact in FACTS if fact[1] == "spouse")
    assert graph.decode(graph.triples[split.lone]) == [("person0", "spouse", "person9")]
    own = [
        {folds[f] for f in folds if f[0] == f"person{n}" and f[1] != "spouse"} for n in range(300)
    ]
    assert np.mean([*map(len, own)]) > 2.9 and np.ptp(np.bincount(split.folds)) < 30


def test_check_writes_only_when_asked_and_guards_a_load(cli, store, driver, tmp_path):
    cli.json("ingest", write(tmp_path / "facts.tsv", SPOILED))
    before = snapshot(driver)
    failed = cli("check", "--fail-above", 0.3, "--relation", "nationality", "--time-limit", 8)
    assert failed.exit_code == 3 and "which is above 0.3" in failed.stderr
    assert "Instead: person" in failed.stdout and "-born_in->" not in failed.stdout
    assert snapshot(driver) == before

    found = cli.json("check", "--write", "--top", 25, "--fail-above", 1, "--time-limit", 8)
    assert len(found) == 25 and {"doubt", "why", "instead"} < found[0].keys()
    assert [own["doubt"] for own in found] == sorted((own["doubt"] for own in found), reverse=True)
    assert rows(driver, "MATCH (s:KgSuspect) RETURN count(s)") == [(25,)]
    assert [own.triple for own in store.suspects()] == triples(found)
    assert stored_facts(store) == set(SPOILED) and cli.json("stats")["facts"] == len(set(SPOILED))

    with kgstore.Project() as project:
        assert project.keep(first := triples(found)[0]).count == 1
        again = project.check(write=True, top=5, time_limit=8)
        assert again.attrs["kept"] == 1 and len(project.suspects()) == 5
        assert first not in set(again[["head", "relation", "tail"]].itertuples(index=False))


def test_the_smallest_graph_is_told_that_it_looks_clean(cli, tmp_path):
    cli.json("ingest", write(tmp_path / "facts.tsv", FACTS[:30]))
    done = cli("check", "--fail-above", 0.5)
    assert done.exit_code == 0 and "This graph looks clean" in done.stdout
