"""Facts and figures as they read in a reason."""

import pytest

from kgstore.graph import Graph
from kgstore.service.phrases import predicate, share, stated


@pytest.mark.parametrize(
    ("relation", "words"),
    [
        ("city_in", "is a city in"),
        ("employee of", "is an employee of"),
        ("in_time_zone", "is in time zone"),
        ("hasTimeZone", "has time zone"),
        ("borders", "borders"),
        ("ACTED_IN", "acted in"),
        ("BASED_IN", "is based in"),
        ("born_in", "was born in"),
        ("influenced by", "is influenced by"),
        ("adjacent_to", "is adjacent to"),
        ("official_language", "has official language"),
        ("address", "has address"),
        ("/film/film/genre", "has /film/film/genre"),
        ("P106", "has P106"),
    ],
)
def test_a_relation_s_name_becomes_a_verb_phrase(relation, words):
    assert predicate(relation) == words


def test_only_a_subject_that_all_share_is_left_out():
    graph = Graph.from_facts([("a", "likes", "b"), ("a", "owns", "c"), ("b", "owns", "c")])
    assert stated(graph, graph.triples[:2]) == "a likes b, and owns c"
    assert stated(graph, graph.triples) == "a likes b, a owns c, and b owns c"


def test_a_share_never_rounds_to_certainty():
    assert [share(n, 1000)[:4] for n in (0, 1, 999, 1000)] == ["0% o", "1% o", "99% ", "100%"]
