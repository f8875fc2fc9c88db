"""The time of `--help`, and of `demo` on its first run, when every kernel must be compiled.

python benchmarks/startup.py
"""

import os
import subprocess
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

from harness import record
from jobs import PROGRAM, fresh_workspace, run


def demo() -> dict[str, float]:
    with fresh_workspace() as workspace:
        done, cost = run(workspace, "demo")
    return cost | {key: done[key] for key in ("hidden", "recovered", "recovered_in_best_100")}


if __name__ == "__main__":
    helps = repeat(lambda: subprocess.check_output([PROGRAM, "--help"]), number=1, repeat=9)
    with TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        results = {"first demo": demo(), "later demo": demo()}
    record("startup", results | {"help_seconds": round(median(helps), 3)})
