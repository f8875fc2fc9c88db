"""LightGBM, set up once for every head."""

import platform
from collections.abc import Mapping, Sequence
from math import sqrt
from time import perf_counter
from typing import Any

import numpy as np

from kgstore.adjacency import Bools, Doubles, Floats, Ints
from kgstore.errors import KgstoreError
from kgstore.logistic import Labels
from kgstore.models.pipeline.config import TreeConfig
from kgstore.models.pipeline.splits import FITTING_FOLDS
from kgstore.threads import free_threads, in_parallel

try:
    import lightgbm as lgb
except OSError as error:
    raise KgstoreError(
        "LightGBM cannot load OpenMP. On macOS run `brew install libomp`, and on Debian or Ubuntu "
        "`apt install libgomp1`."
    ) from error

# On macOS its copy of OpenMP and torch's crash together, unless it starts no threads.
if platform.system() == "Darwin":
    lgb.basic._LIB.LGBM_SetMaxThreads(1)  # type: ignore[attr-defined]

__all__ = ["apply_folds", "apply_trees", "boost", "cross_fit", "lgb"]


def boost(
    config: TreeConfig,
    examples: int,
    settings: Mapping[str, Any],
    data: tuple[lgb.Dataset, lgb.Dataset],
    deadline: float,
    metrics: Sequence[Any] = (),
) -> lgb.Booster:
    """Add trees until the second dataset stops improving, or `perf_counter` passes `deadline`."""

    def stop_in_time(state: lgb.callback.CallbackEnv) -> None:
        if perf_counter() > deadline and state.iteration >= config.patience:
            raise lgb.callback.EarlyStopException(state.iteration, [])

    shared = {"verbosity": -1, "deterministic": True, "force_col_wise": True}
    shared |= {"feature_pre_filter": False, "num_threads": free_threads(), "max_bin": config.bins}
    sized = {
        "num_leaves": int(config.leaves.of(sqrt(examples))),
        "lambda_l2": config.l2.of(examples),
    }
    rates = {"learning_rate": config.learning_rate, "feature_fraction": config.feature_fraction}
    return lgb.train(
        {**shared, **sized, **rates, **settings},
        data[0],
        config.rounds,
        valid_sets=[data[1].set_reference(data[0])],
        feval=list(metrics),
        callbacks=[lgb.early_stopping(config.patience, verbose=False), stop_in_time],
    )


def apply_trees(trees: lgb.Booster, features: Floats) -> Doubles:
    if not len(features):
        return np.empty(0)
    return np.asarray(trees.predict(features, raw_score=True, num_threads=free_threads()))


def cross_fit(
    config: TreeConfig,
    features: Floats,
    start: Doubles,
    labels: Labels,
    folds: Ints,
    settings: Mapping[str, Any],
    deadline: float,
) -> tuple[lgb.Booster, ...]:
    """For each fold, trees that correct the log odds `start`, and that never saw that fold."""
    if len(np.unique(folds)) < FITTING_FOLDS:
        return ()
    examples = int(labels.right.sum())
    settings = {
        **settings,
        "metric": "None",
        "min_data_in_leaf": int(config.leaf_size.of(examples)),
    }

    def grow(unseen: Bools) -> lgb.Booster:
        train, check = (
            lgb.Dataset(features[own], init_score=start[own]) for own in (~unseen, unseen)
        )
        fitting, checking = labels.where(~unseen), labels.where(unseen)
        objective = {"objective": lambda scores, _: fitting.gradient(scores)}
        metrics = [lambda scores, _: ("loss", checking.loss(scores), False)]
        return boost(config, examples, {**settings, **objective}, (train, check), deadline, metrics)

    return tuple(in_parallel(grow, (folds == fold for fold in range(FITTING_FOLDS))))


def apply_folds(trees: Sequence[lgb.Booster], features: Floats, folds: Ints) -> Doubles:
    scores = np.zeros(len(features))
    for fold, own in enumerate(trees):
        scores[folds == fold] = apply_trees(own, features[folds == fold])
    return scores
