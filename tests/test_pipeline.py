"""The predictor's parts, without a database."""

import threading
from collections import Counter
from dataclasses import astuple, replace

import numpy as np
import pytest
import torch
from world import fitted, needs_gpu, split, world

from kgstore.adjacency import both_ways
from kgstore.engine.rules import mine_rules
from kgstore.graph import Graph
from kgstore.models.archive import from_bytes, to_bytes
from kgstore.models.pipeline import fitting
from kgstore.models.pipeline.audit import OURS, Trial, audit
from kgstore.models.pipeline.classifier import fit_classifier
from kgstore.models.pipeline.config import ClassifierConfig, PipelineConfig, SplitConfig
from kgstore.models.pipeline.exclusions import Exclusions
from kgstore.models.pipeline.features import Signals
from kgstore.models.pipeline.persistence import pack, unpack
from kgstore.models.pipeline.splits import AUDIT_FOLD, folds, hold_out
from kgstore.models.signals.schema import Schema, Violation
from kgstore.models.training.options import Training, TrainingJob
from kgstore.models.training.trainer import Trainer
from kgstore.service.reasons import explained
from kgstore.threads import free_threads, in_parallel, map_chunks

CONFIG = PipelineConfig()
pytestmark = pytest.mark.slow
SHOWN, HIDDEN = split()
CPU = torch.device("cpu")
QUICK = {"dimension": 16, "epochs": 10.0}


def fit_predictor(graph, valid, training, *rules):
    return fitting.fit_predictor(graph, valid, TrainingJob(training), *rules)


def best_edges(predictor):
    everything = np.ones(predictor.graph.relation_count, bool)
    return predictor.best_edges(everything, Exclusions.none(predictor.graph))


def reopened(predictor, graph, device=CPU):
    return unpack(from_bytes(to_bytes(pack(predictor))), graph, device)


def test_a_saved_predictor_gives_the_same_list():
    predictor = fitted()[1]
    assert predictor.ranker.trees and predictor.signals.members["composed"].rules
    again = reopened(predictor, predictor.graph, device=predictor.scorer.device)
    lists = [explained(own, best_edges(own)[:60]) for own in (predictor, again)]
    assert lists[0] == lists[1] and again.audit == predictor.audit
    queries = torch.tensor([[70, 80], [4, 1]], device=predictor.scorer.device)
    assert torch.equal(predictor.rank_all(*queries), again.rank_all(*queries))


def test_the_audit_shows_what_composed_relations_add():
    report = fitted()[1].audit
    (composed,) = (own for own in report.signals if own.signal == "composed")
    assert composed.alone <= composed.proposed <= report.retrieved and composed.proposed
    assert sum(own.weight for own in report.signals) == pytest.approx(1)


def test_labelled_triples_teach_the_classifier_and_too_few_do_not():
    """These labels call a person's own country false, which no score of the model does."""
    predictor = fitted()[1]
    graph, config = predictor.graph, replace(CONFIG, classifier=ClassifierConfig(min_examples=50))
    false = graph.encode(HIDDEN)
    true = graph.encode([(h, r, f"country{(int(t[-1]) + 1) % 8}") for h, r, t in HIDDEN])
    assert fit_classifier(predictor, true, false) == predictor.plausibility
    signals = Signals.load(predictor.signals.save(), graph, config, predictor.scorer.device)
    judge = fit_classifier(replace(predictor, signals=signals), *np.tile([true, false], (1, 2, 1)))
    assert (judge(true) > 0).mean() > 0.9 and (judge(false) < 0).mean() > 0.9


def test_the_list_holds_nothing_impossible_and_one_answer_where_one_is_allowed():
    predictor = fitted()[1]
    edges = predictor.graph.decode(best_edges(predictor).triples)
    kinds = {(h.rstrip("0123456789"), r, t.rstrip("0123456789")) for h, r, t in edges}
    assert kinds <= {(h.rstrip("0123456789"), r, t.rstrip("0123456789")) for h, r, t in SHOWN}
    single = [(h, r) for h, r, _ in [*edges, *SHOWN] if r in ("nationality", "spouse", "born_in")]
    assert len(single) == len(set(single)) and all(h != t for h, _, t in edges)


def test_an_entity_may_gain_a_relation_unless_its_label_never_has_it():
    graph = Graph.from_facts(SHOWN)
    assert not Schema(graph, CONFIG.schema).violations(graph.encode(HIDDEN)).any()
    labels = {entity: entity.rstrip("0123456789") for entity in graph.entities}
    labelled = replace(graph, labels=labels | {HIDDEN[0][0]: "robot"})
    assert (
        Schema(labelled, CONFIG.schema).violations(graph.encode(HIDDEN[:1]))[0]
        == Violation.HEAD_KIND
    )


def test_rounds_hold_out_other_facts_and_twins_go_together():
    graph = Graph.from_facts(world(people=3000))
    first, second = (
        graph.with_triples(hold_out(graph, 0.1, 0, round_, CONFIG.splits)) for round_ in (0, 1)
    )
    assert len(first.triples) == pytest.approx(0.1 * len(graph.triples), rel=0.15)
    assert first.contains(second.triples).mean() < 0.02
    spouses = first.triples[first.triples[:, 1] == graph.relation("spouse")]
    assert first.contains(spouses[:, ::-1]).mean() > 0.8


def test_validation_facts_are_never_evidence_and_audit_facts_fit_nothing_that_is_audited(
    monkeypatch,
):
    whole = Graph.from_facts(world(people=600))
    valid = hold_out(whole, 0.15, 5, 0, CONFIG.splits)
    graph, seen = whole.without(valid), {"trained": [], "stopped": [], "ranked": []}
    fit, gather = Trainer.fit, fitting.gather_examples

    def watched_fit(self, shown, held, schedule):
        seen["trained"].append(shown.triples)
        seen["stopped"].append(held)
        return fit(self, shown, held, schedule)

    def watched_gather(signals, held, *rest):
        assert not signals.graph.contains(held).any()
        seen["ranked"].append(held)
        return gather(signals, held, *rest)

    monkeypatch.setattr(Trainer, "fit", watched_fit)
    monkeypatch.setattr(fitting, "gather_examples", watched_gather)
    predictor = fit_predictor(graph, valid, Training(settings=QUICK))
    assert graph.contains(np.concatenate(seen["trained"])).all()
    assert (folds(np.concatenate(seen["stopped"])) != AUDIT_FOLD).all() and seen["ranked"]
    assert not predictor.graph.contains(valid).any() and predictor.audit.held_out > 0

    def without_audit_facts(signals, held, *rest):
        return gather(signals, held[folds(held) != AUDIT_FOLD], *rest)

    monkeypatch.setattr(fitting, "gather_examples", without_audit_facts)
    assert fit_predictor(graph, valid, Training(settings=QUICK)).audit == predictor.audit


def test_rules_that_are_given_are_not_mined_again(monkeypatch):
    whole = Graph.from_facts(world(people=600))
    valid = hold_out(whole, 0.15, 5, 0, CONFIG.splits)
    graph, config = whole.without(valid), replace(CONFIG, splits=SplitConfig(max_rounds=1))
    rules = mine_rules(graph)[:1]
    monkeypatch.delattr("kgstore.models.signals.composed.mine_rules")
    predictor = fit_predictor(graph, valid, Training(settings=QUICK), rules, config)
    assert predictor.signals.members["composed"].rules == rules


def test_a_query_is_scored_against_every_entity_once(monkeypatch):
    predictor, asked = fitted()[1], []
    score_all, graph = predictor.scorer.score_all, predictor.graph
    monkeypatch.setattr(
        predictor.scorer, "score_all", lambda h, s: asked.append(s) or score_all(h, s)
    )
    query = np.array([[graph.entity("person0"), 2 * graph.relation("likes")]])
    predictor.answer(query, 5, Exclusions.none(graph))
    assert Counter(torch.cat(asked).tolist()) == {query[0, 1]: 1, query[0, 1] + 1: 5}


def test_an_answer_s_confidence_is_that_of_the_edge_alone_even_where_entities_are_sampled():
    saved = pack(fitted()[1])
    settings = saved.document["parts"]["heads"]["config"]["signals"]["embedding"]
    for changes in ({}, {"exact_entities": 100, "sampled_entities": 200}):
        settings |= changes
        predictor = unpack(saved, graph := fitted()[1].graph, CPU)
        _, edges = predictor.answer(
            both_ways(graph.encode(HIDDEN))[:, :2], 3, Exclusions.none(graph)
        )
        assert edges.confidences == pytest.approx(
            predictor.score(edges.triples).confidences, abs=1e-4
        )


def test_a_pool_s_worker_starts_no_threads(monkeypatch):
    def inside(_):
        nested = in_parallel(lambda _: threading.get_ident(), range(3))
        return free_threads(), torch.get_num_threads(), set(nested) == {threading.get_ident()}

    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert map_chunks(inside, range(4)) == 4 * [(1, 1, True)] and free_threads() == 4


def test_another_embedding_joins_only_if_it_helps():
    graph = Graph.from_facts(SHOWN)
    training = Training(settings={"dimension": 1, "epochs": 0.1}, ensemble=("relwalk",))
    predictor = fit_predictor(graph, graph.triples[:0], training)
    width = predictor.ranker.trees.num_feature()
    assert (width > fitted()[1].ranker.trees.num_feature()) == (
        "ensemble" in predictor.signals.members
    )
    again = reopened(predictor, graph, predictor.scorer.device)
    queries = torch.tensor([[70], [4]], device=predictor.scorer.device)
    assert torch.equal(predictor.rank_all(*queries), again.rank_all(*queries))


def test_a_new_entity_s_embedding_alone_knows_its_nationality():
    predictor = fitted()[1]
    new = [(f"new{city}", "born_in", f"city{city}") for city in range(30)]
    graph = Graph.from_facts([*SHOWN, *new])
    graph = graph.renumbered(predictor.graph.entities, predictor.graph.relations)
    heads = torch.tensor([graph.entity(head) for head, _, _ in new])
    steps = torch.full_like(heads, 2 * graph.relation("nationality"))
    best = reopened(predictor, graph).scorer.score_all(heads, steps).argmax(1)
    assert sum(graph.entities[e] == f"country{city % 8}" for city, e in enumerate(best)) >= 25


def test_a_new_entity_with_one_fact_is_no_rival_to_a_common_answer():
    predictor = fitted()[1]
    graph = Graph.from_facts([*SHOWN, ("person1", "nationality", "island")])
    graph = graph.renumbered(predictor.graph.entities, predictor.graph.relations)
    heads = torch.tensor([graph.entity(f"person{number}") for number in range(300)])
    steps = torch.full_like(heads, 2 * graph.relation("nationality"))
    chances = reopened(predictor, graph).scorer.score_all(heads, steps).softmax(1)
    assert chances[:, graph.entity("island")].sum() < 5  # citizens that it is expected to have


def test_the_audit_says_plainly_when_a_baseline_is_as_good():
    ours, better = np.arange(200) % 2 == 0, np.ones(200, bool)
    right = {OURS: ours, "rules alone": better, "most popular": ~better}
    proposed = {"rules": np.arange(100) < 90, "composed": np.arange(100) >= 70}
    trial = Trial(right, np.full(200, 0.7), 150, 100, proposed)
    report = audit([trial], 0.1, {"rules": 6, "composed": 2})
    assert [*map(astuple, report.signals)] == [("rules", 90, 70, 0.75), ("composed", 30, 10, 0.25)]
    assert report.beaten_by == ("rules alone",) and "does not beat rules alone" in report.verdict
    assert report.calibration_error == pytest.approx(0.2)


@needs_gpu
def test_the_predictor_finds_the_hidden_facts_on_cuda():
    graph = Graph.from_facts(SHOWN)
    predictor = fit_predictor(graph, graph.triples[:0], Training(device="cuda"))
    assert predictor.scorer.device.type == "cuda"
    assert set(graph.decode(best_edges(predictor).triples[:30])) <= set(HIDDEN)
