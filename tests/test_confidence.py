"""The estimate of what a graph lacks, and the confidence that rests on it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import check_grad
from world import fitted, world

from kgstore.graph import Graph
from kgstore.logistic import Labels, chance
from kgstore.models.pipeline.audit import calibration_bins, calibration_error
from kgstore.models.pipeline.completeness import RECALLS, Tally, estimate_completeness
from kgstore.models.pipeline.config import PipelineConfig
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.signals.schema import Schema
from kgstore.models.training.options import Training, TrainingJob

CONFIG, HELD_OUT = PipelineConfig(), 0.1
CERTAIN, DOUBTFUL = 12.0, -2.0  # the mean log odds of a relation's true edges


def shares_by(tally, limited=()):
    limited = np.isin(np.arange(len(tally.held_out) // 2), limited)
    return estimate_completeness(tally, tally, HELD_OUT, limited, CONFIG.completeness).shares[:, 0]


def estimated(*relations, seed=0):
    """Missing shares, from a simulated validation run on (facts, missing share, strength)."""
    random, rows, hidden = np.random.default_rng(seed), [], []
    for relation, (facts, missing, strength) in enumerate(relations):
        held, lacking = round(HELD_OUT * facts), round(facts * missing / (1 - missing))
        wrong = random.normal(-6, 2, 10 * facts)
        scores = np.append(random.normal(strength, 2, held + lacking), wrong)
        rows.append((np.full(len(scores), 2 * relation), scores, np.arange(len(scores)) < held))
        hidden.append(held)
    tally = Tally.of(*map(np.concatenate, zip(*rows, strict=True)), np.array(hidden), 1)
    return shares_by(tally)


@pytest.mark.parametrize("missing", [0, 0.02, 0.1, 0.3, 0.6])
def test_relations_with_no_certain_candidates_take_the_share_of_those_that_have_some(missing):
    relations = [(4000, missing, strength) for strength in 2 * [CERTAIN] + 6 * [DOUBTFUL]]
    shares = np.median([estimated(*relations, seed=seed) for seed in range(3)], 0)
    assert shares == pytest.approx(8 * [missing], rel=0.3, abs=0.003)


def test_one_relation_can_have_gaps_where_the_others_have_none():
    shares = estimated((3000, 0.3, CERTAIN), *5 * [(3000, 0, CERTAIN)], (3000, 0, DOUBTFUL))
    assert shares[0] == pytest.approx(0.3, rel=0.2) and shares[1:].max() < 0.005


def beside_complete_relations(facts, wrong):
    """The first relation lacks a tenth, and has `wrong` edges for each fact at half its recall."""
    held_out, others = np.zeros((2, 12, len(RECALLS)))
    held_out[::2] = facts * np.diff(chance(np.append(-np.inf, RECALLS)))
    others[0] = held_out[0] * (1.1 + wrong * np.exp(2.0 * RECALLS))
    return Tally(held_out, others)


def test_a_flat_top_counts_though_wrong_edges_set_in_before_its_end():
    shares = shares_by(beside_complete_relations(3000, 1))
    assert shares[0] == pytest.approx(0.1, rel=0.2) and shares[1:].max() < 0.005


def test_complete_foreign_keys_say_little_of_other_relations():
    tally = beside_complete_relations(200, 1)
    shares = shares_by(tally, limited=range(1, 6))
    assert shares[0] == pytest.approx(0.1, rel=0.3) and shares[1:].max() < 0.005
    assert shares_by(tally)[0] < 0.005


def test_one_complete_relation_does_not_silence_the_rest():
    shares = estimated((9000, 0, CERTAIN), *5 * [(2000, 0.2, CERTAIN)], (3000, 0.2, DOUBTFUL))
    assert shares[0] < 0.005 and shares[1:] == pytest.approx(6 * [0.2], rel=0.3)


@pytest.mark.slow
def test_gaps_that_cluster_at_some_entities_are_not_taken_for_exceptions():
    """The shared world's people who lack a spouse all lack a nationality too."""
    predictor = fitted()[1]
    shares = dict(
        zip(predictor.graph.relations, predictor.confidence.completeness.shares[:, 0], strict=True)
    )
    assert [shares["nationality"], shares["spouse"]] == pytest.approx([0.1, 0.05], rel=0.5)
    assert shares["born_in"] < 0.005  # though five cities are equally likely for each person


@pytest.mark.slow
def test_a_graph_with_every_possible_edge_gets_none():
    _, edges = listed([(f"a{i}", "r", f"b{j}") for i in range(8) for j in range(8)])
    assert not (edges.confidences >= 0.05).any()


def test_the_gradient_is_that_of_the_loss():
    random = np.random.default_rng(0)
    labels = Labels(random.random(20) < 0.4, random.random(20), random.random(20))
    assert check_grad(labels.loss, lambda x: labels.gradient(x)[0], random.normal(0, 3, 20)) < 1e-5
    assert np.isfinite(Labels(np.array([True, False])).loss(np.array([-1e4, 1e4])))


def listed(facts, **options):
    graph, training = Graph.from_facts(facts), Training(settings={"dimension": 16}, **options)
    predictor = fit_predictor(graph, graph.triples[:0], TrainingJob(training))
    edges = predictor.best_edges(np.ones(graph.relation_count, bool), Exclusions.none(graph))
    return predictor, edges


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 0.03, 0.3])
def test_the_confidence_is_true_however_much_is_missing(missing):
    facts = world(people=800)
    gone = np.random.default_rng(1).random(len(facts)) < missing
    predictor, edges = listed([fact for fact, out in zip(facts, gone, strict=True) if not out])
    shares = predictor.confidence.completeness.shares[:, 0]
    assert shares[predictor.graph.relation("spouse")] == pytest.approx(missing, rel=0.4, abs=0.004)
    assert (np.diff(edges.scores) <= 0).all()
    edges = edges[: max((edges.confidences >= 0.05).sum(), 10)]
    right = np.array([edge in set(facts) for edge in predictor.graph.decode(edges.triples)])
    assert calibration_error(calibration_bins(edges.confidences, right)) < 0.1
    assert right.sum() >= 0.3 * gone.sum()


@pytest.mark.slow
def test_a_second_answer_is_listed_where_the_graph_shows_that_they_happen():
    """Under one person in 100 has a second passport, always of the country where they were born."""
    people, facts = range(6000), []
    facts += [(f"p{i}", "passport", f"c{i % 11}") for i in people]
    facts += [(f"p{i}", "born_in", f"c{(i + 1) % 11}") for i in people[::90]]
    second = [(f"p{i}", "passport", f"c{(i + 1) % 11}") for i in people[::90]]
    predictor, edges = listed(facts + second[8:], missing=0.1)
    wanted = predictor.graph.encode(second[:8])
    assert predictor.signals.schema.violations(wanted).all()
    assert set(predictor.graph.decode(edges.triples[:8])) == set(second[:8])


def test_a_list_has_no_more_answers_than_fit_unless_one_is_likelier_than_not():
    facts = [(f"airport{i}", "in", f"country{i % 5}") for i in range(200)]
    facts += [(f"airport{i}", "route", f"airport{i + 1}") for i in range(200)]
    graph = Graph.from_facts(facts)
    edges = graph.encode((f"airport{a}", "in", f"country{c}") for a in (200, 0) for c in (1, 2))
    listable = Schema(graph, CONFIG.schema).listable
    assert listable(edges, np.array([0.4, 0.4, 0.4, 0.4])).tolist() == [True, False, False, False]
    assert listable(edges, np.array([0.9, 0.9, 0.9, 0.9])).tolist() == [True, False, True, False]


def test_a_list_has_no_second_country_for_an_airport_that_lacks_only_its_continent():
    facts = [(f"country{i % 6}", "contains", f"airport{i}") for i in range(201)]
    facts += [(f"continent{i % 2}", "contains", f"airport{i}") for i in range(200)]
    graph = Graph.from_facts([*facts, ("airport0", "route", "new")])
    proposed = [("country1", "airport200"), ("continent0", "airport200")]
    proposed += [("country1", "new"), ("country3", "new"), ("continent1", "new")]
    edges = graph.encode((head, "contains", tail) for head, tail in proposed)
    listable = Schema(graph, replace(CONFIG.schema, kind_share=0)).listable(edges, np.full(5, 0.4))
    assert listable.tolist() == [False, True, True, False, True]


@pytest.mark.slow
def test_the_score_has_no_ceiling_and_the_confidence_has():
    confidence, scores = fitted()[1].confidence, np.array([-3.0, 0, 8, 20])
    assert confidence.calibrated(scores) == pytest.approx(0.99 * chance(scores))
    assert not replace(confidence, curve=np.zeros((2, 1))).calibrated(scores).any()
