"""LightGBM, set up once for the ranker and the confidence."""

import platform
from collections.abc import Mapping, Sequence
from math import sqrt
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from kgstore.adjacency import Doubles, Floats
from kgstore.errors import KgstoreError
from kgstore.threads import free_threads

if TYPE_CHECKING:
    from kgstore.models.pipeline.config import TreeConfig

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

__all__ = ["apply_trees", "boost", "lgb"]


def boost(
    config: "TreeConfig",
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
