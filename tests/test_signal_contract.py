"""What every registered signal must do, and that a new one needs nothing but its own file."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
import torch
from world import described, fitted, needs_gpu, split

from kgstore.adjacency import as_edges, as_triples, both_ways
from kgstore.errors import KgstoreError
from kgstore.graph import Graph
from kgstore.models.archive import Archive, from_bytes, to_bytes
from kgstore.models.pipeline import features
from kgstore.models.pipeline.config import PipelineConfig, SplitConfig
from kgstore.models.pipeline.features import QueryBatch, Signals
from kgstore.models.pipeline.fitting import fit_predictor
from kgstore.models.pipeline.persistence import pack, unpack
from kgstore.models.signals import SIGNALS
from kgstore.models.signals.base import Budget, Column, Search, Signal
from kgstore.models.signals.described import Described
from kgstore.models.training.options import Training, TrainingJob

SHOWN, HIDDEN = split()
HIDDEN, SHOWN = HIDDEN + SHOWN[48::7], [fact for fact in SHOWN if fact not in SHOWN[48::7]]
GRAPH = described(Graph.from_facts(SHOWN))
ASKED = both_ways(GRAPH.encode(HIDDEN))
CPU = torch.device("cpu")
TRAINING = Training(
    device="cpu", settings={"dimension": 8, "epochs": 2.0}, ensemble=("transe", "nbfnet")
)
BUDGET = Budget(TrainingJob(TRAINING), 0.2, seconds=0.5, valid=GRAPH.encode(HIDDEN))

every_signal = pytest.mark.parametrize("name", [kind.name for kind in SIGNALS])


@cache
def signals():
    return Signals.fit(GRAPH, PipelineConfig(), BUDGET)


def columns_of(signals, name, edges=ASKED):
    names = [column.name for column in signals.members[name].columns]
    return signals.describe(edges, names, lambda table: table.matrix(names))


def search(graph):
    queries = np.unique(ASKED[:, :2], axis=0)
    return Search(np.ones(graph.relation_count, bool), queries, np.ones(len(queries)), 500, 500)


def test_names_are_unique_and_each_signal_comes_after_those_that_it_needs():
    names = [column.name for column in signals().columns]
    assert len(set(names)) == len(names) and len({kind.name for kind in SIGNALS}) == len(SIGNALS)
    assert all(signal.columns for signal in signals().members.values())
    assert all(set(kind.needs) <= set(SIGNALS[:place]) for place, kind in enumerate(SIGNALS))


@every_signal
def test_it_fills_its_columns_for_any_number_of_edges(name):
    width = len(signals().members[name].columns)
    for count in (0, 1, len(ASKED)):
        found = columns_of(signals(), name, ASKED[:count])
        assert found.shape == (count, width) and not np.isinf(found).any()


@every_signal
def test_a_column_for_the_confidence_does_not_depend_on_the_other_edges(name):
    kept = [not column.ranker_only for column in signals().members[name].columns]
    batch = QueryBatch(signals(), np.unique(ASKED[:, :2], axis=0))
    names = [column.name for column in signals().members[name].columns]
    table = batch.join(batch.shortlist(), names).where(slice(None, None, 97))
    alone = columns_of(signals(), name, table.edges)
    np.testing.assert_allclose(alone[:, kept], table.matrix(names)[:, kept], atol=1e-4)


@every_signal
def test_it_proposes_no_fact(name):
    signal, queries = signals().members[name], search(GRAPH).queries
    nothing = np.empty(0, np.int64)
    rows, tails = signal.prepare(queries, exact=True).top_k(5, (nothing, nothing))
    assert np.bincount(rows, minlength=1).max() <= 5
    assert bool(len(rows)) == bool(signal.config.shortlist)
    assert not GRAPH.contains(as_triples(np.column_stack([queries[rows], tails]))).any()
    concluded = signal.conclusions(search(GRAPH))
    for_the_list = signal.config.share and not all(own.ranker_only for own in signal.columns)
    assert bool(len(concluded)) == bool(for_the_list) and not GRAPH.contains(concluded).any()


@every_signal
def test_it_says_the_same_once_saved_and_loaded(name):
    again = Signals.load(from_bytes(to_bytes(signals().save())), GRAPH, PipelineConfig(), CPU)
    np.testing.assert_array_equal(columns_of(again, name), columns_of(signals(), name))
    assert again.members[name].evidence(ASKED) == signals().members[name].evidence(ASKED)


@needs_gpu
@every_signal
def test_on_cuda_it_says_what_it_does_on_the_cpu(name):
    moved = Signals.load(signals().save(), GRAPH, PipelineConfig(), torch.device("cuda"))
    close = np.isclose(columns_of(moved, name), columns_of(signals(), name), 1e-3, 1e-3, True)
    assert close.mean() > 0.98  # a near tie may fall the other way


@every_signal
def test_it_describes_entities_that_it_never_saw(name):
    graph = described(Graph.from_facts([*SHOWN, ("new", "born_in", "city3")]))
    graph = graph.renumbered(GRAPH.entities, GRAPH.relations)
    edges = both_ways(graph.encode([("new", "nationality", "country3")]))
    wider = signals().over(graph)
    assert not np.isinf(columns_of(wider, name, edges)).any()
    assert len(wider.members[name].evidence(edges)) == 2


@every_signal
def test_a_hidden_fact_is_never_its_own_evidence(name):
    """Even for a signal that learned from the fact, and is then given a graph without it."""
    hidden = GRAPH.triples[::40]
    visible = GRAPH.without(hidden)
    signal = signals().over(visible).members[name]
    for findings in signal.evidence(as_edges(hidden)):
        for steps, entities in (walk for finding in findings for walk in finding.walks):
            walked = np.column_stack([entities[:-1], steps, entities[1:]]).astype(int)
            assert visible.contains(as_triples(walked)).all()


@every_signal
def test_it_is_fitted_on_no_fact_that_is_hidden_from_it(name):
    """Validation facts may say when to stop, or whether to keep it, and change nothing else."""
    one, other = fitted_with(0), fitted_with(10)
    if isinstance(signal := signals().members[name], Described):
        budgets = (replace(BUDGET, valid=GRAPH.encode(HIDDEN)[start:]) for start in (0, 10))
        one, other = (type(signal).fit(signal.context, own).pairs(ASKED) for own in budgets)
        np.testing.assert_array_equal(one, other)
    else:
        np.testing.assert_array_equal(columns_of(one, name), columns_of(other, name))


@cache
@patch("kgstore.models.gnn.nbfnet.TRAINING_QUERIES", 300)
def fitted_with(count):
    """These are too few to stop training by."""
    job = TrainingJob(replace(TRAINING, ensemble=("complex", "nbfnet"), properties=False))
    budget = Budget(job, 0.05, seconds=None, valid=GRAPH.encode(HIDDEN)[:count])
    return Signals.fit(GRAPH, PipelineConfig(), budget)


class Popularity(Signal):
    """A whole signal: it learns each tail's degree when it is trained."""

    name, columns = "popularity", (Column("trained_degree", increasing=True),)

    @classmethod
    def fit(cls, context, budget):
        return cls.load(
            context, Archive({}, {"degrees": torch.tensor(context.schema.graph.degrees)})
        )

    def save(self):
        return Archive({}, {"degrees": self.degrees})

    @classmethod
    def load(cls, context, saved):
        signal = cls(context)
        signal.degrees = saved.tensors["degrees"]
        return signal

    def features(self, table):
        return self.degrees.numpy()[table.edges[:, 2:]]


@pytest.mark.slow
def test_a_new_signal_is_one_class_and_one_line_and_older_models_still_open(monkeypatch):
    def reopened(predictor):
        return unpack(
            from_bytes(to_bytes(pack(predictor))), predictor.graph, predictor.scorer.device
        )

    def scores(predictor):
        queries = torch.tensor(ASKED[:, :2], device=predictor.scorer.device).T
        return predictor.score(GRAPH.encode(HIDDEN)).scores.tolist(), predictor.rank_all(
            *queries
        ).tolist()

    older = fitted()[1]
    monkeypatch.setattr(features, "SIGNALS", [*SIGNALS[:2], Popularity, *SIGNALS[2:]])
    job, config = (
        TrainingJob(replace(TRAINING, ensemble=())),
        PipelineConfig(splits=SplitConfig(max_rounds=1)),
    )
    newer = fit_predictor(older.graph, GRAPH.triples[:0], job, config=config)
    assert "trained_degree" in {*newer.ranker.columns} & {*newer.confidence.names}
    assert (
        scores(reopened(newer)) == scores(newer)
        and reopened(newer).signals.config.splits == config.splits
    )
    assert scores(reopened(older)) == scores(older)
    assert "popularity" not in reopened(older).signals.members

    saved = pack(newer)
    monkeypatch.setattr(Popularity, "columns", (Column("trained_degree", version=2),))
    with pytest.raises(KgstoreError, match=r"'trained_degree'.*train"):
        unpack(saved, GRAPH, CPU)
    monkeypatch.setattr(features, "SIGNALS", SIGNALS)
    with pytest.raises(KgstoreError, match=r"'popularity'\. Upgrade"):
        unpack(saved, GRAPH, CPU)
