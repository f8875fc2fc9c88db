"""Thresholds, drawn negatives and relation categories."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.evaluation.classification import best_threshold, classify, draw_negatives
from kgstore.models.evaluation.ranking import Ranks, by_category


def rows(*pairs):
    """Triples from (relation, score), for a judge that takes the tail as the score."""
    return np.array([(0, relation, score) for relation, score in pairs], np.int64).reshape(-1, 3)


def judge(triples):
    assert (triples >= 0).all()
    return triples[:, 2].astype(np.float32)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1))
def test_no_threshold_does_better_than_the_chosen_one(labelled):
    scores, truth = map(np.array, zip(*labelled, strict=True))
    best = max(((scores > cut) == truth).sum() for cut in range(-1, 7))
    assert ((scores > best_threshold(scores.astype(float), truth)) == truth).sum() == best


def test_each_relation_has_its_own_threshold_and_others_the_overall_one():
    valid, false = rows((0, 10), (1, 50), (1, 52), (3, 60)), rows((0, 2), (1, 30), (1, 32))
    test, negatives = rows((0, 7), (1, 45), (2, 45), (3, 45)), rows((0, 5), (1, 39), (2, 9), (3, 9))
    assert classify(judge, test, negatives, valid, false).accuracy == 1


def test_test_triples_do_not_move_a_threshold():
    result = classify(judge, rows((0, 4)), rows((0, 3)), rows((0, 10)), rows((0, 2)))
    assert result.accuracy == 0.5


def test_unknown_rows_are_classified_false_and_counted():
    test, negatives = rows((0, 9), (0, -1), (-1, 9)), rows((0, 1), (0, -1))
    result = classify(judge, test, negatives, rows((0, 8), (0, -1)), rows((0, 2)))
    assert (result.accuracy, result.accuracy_seen, result.count, result.unseen) == (0.6, 1, 5, 3)
    assert classify(judge, rows((-1, 9)), rows(), rows((0, 8)), rows((0, 2))).accuracy_seen is None


def test_what_cannot_be_classified_is_refused():
    some = rows((0, 1))
    with pytest.raises(KgstoreError, match="true and false validation"):
        classify(judge, some, some, some, rows((0, -1)))
    with pytest.raises(KgstoreError, match="no triples"):
        classify(judge, rows(), rows(), some, some)
    with pytest.raises(KgstoreError, match="not finite"):
        classify(lambda triples: np.full(len(triples), np.nan), some, some, some, some)


def test_negatives_are_false_seeded_and_of_the_right_kind():
    facts = [(f"person{i}", "born_in", f"city{i % 7}") for i in range(60)]
    graph = Graph.from_facts(facts + [(f"city{i}", "in", f"land{i % 2}") for i in range(7)])
    true = graph.triples[::2]
    negatives = draw_negatives(graph.without(true), true, seed=1)
    assert not graph.contains(negatives).any()
    assert ((negatives != true).sum(1) == 1).all()
    assert (negatives != true).any(0).tolist() == [True, False, True]
    kinds = {(head[:4], relation, tail[:4]) for head, relation, tail in graph.decode(negatives)}
    assert kinds == {("pers", "born_in", "city"), ("city", "in", "land")}
    assert (negatives == draw_negatives(graph, true, seed=1)).all()
    assert (negatives != draw_negatives(graph, true, seed=2)).any()


def test_negatives_where_the_right_kind_gives_none():
    graph = Graph.from_facts([("a", "p", "b")])
    negatives = draw_negatives(graph, np.array([[0, 0, 1], [0, 0, -1]]), seed=0)
    assert len(negatives) == 1
    assert not graph.contains(negatives).any()
    full = Graph.from_facts([("a", "p", "a")])
    assert not len(draw_negatives(full, full.triples, seed=0))


def test_hits_by_category_and_end():
    graph = Graph.from_facts(
        [("a", "one", "b")]
        + [("a", "spreads", tail) for tail in "bc"]
        + [(head, "gathers", "a") for head in "bc"]
        + [(head, "many", tail) for head in "ab" for tail in "cd"]
    )
    triples = graph.encode([("a", r, "d") for r in ("one", "spreads", "gathers", "many", "new")])
    filtered = np.array([[1, 11, 1, 11, 1], [1, 1, 11, 11, 1]], float)
    assert by_category(graph, triples, Ranks(filtered, filtered, triples[:, 1] >= 0)) == {
        "1-to-1": {"count": 1, "head_hits@10": 1, "tail_hits@10": 1},
        "1-to-N": {"count": 1, "head_hits@10": 1, "tail_hits@10": 0},
        "N-to-1": {"count": 1, "head_hits@10": 0, "tail_hits@10": 1},
        "N-to-N": {"count": 1, "head_hits@10": 0, "tail_hits@10": 0},
    }
