"""LightGBM, set up once for the ranker and the confidence."""

import platform
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgstore.adjacency import Floats
from kgstore.errors import KgstoreError
from kgstore.threads import thread_count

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

PATIENCE = 25


def boost(
    settings: dict[str, Any],
    train: lgb.Dataset,
    check: lgb.Dataset,
    rounds: int,
    deadline: float,
    metrics: Sequence[Any] = (),
) -> lgb.Booster:
    """Add trees until `check` stops improving, or `perf_counter` passes `deadline`."""

    def stop_in_time(state: lgb.callback.CallbackEnv) -> None:
        if perf_counter() > deadline and state.iteration >= PATIENCE:
            raise lgb.callback.EarlyStopException(state.iteration, [])

    shared = {"verbosity": -1, "deterministic": True, "force_col_wise": True, "max_bin": 63}
    return lgb.train(
        shared | {"num_threads": thread_count(), "feature_pre_filter": False} | settings,
        train,
        rounds,
        valid_sets=[check],
        feval=list(metrics),
        callbacks=[lgb.early_stopping(PATIENCE, verbose=False), stop_in_time],
    )


def apply_trees(trees: lgb.Booster, features: Floats) -> NDArray[np.float64]:
    if not len(features):
        return np.empty(0)
    return np.asarray(trees.predict(features, raw_score=True, num_threads=thread_count()))
