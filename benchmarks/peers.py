"""kgstore beside PyKEEN on FB15k-237, in one run on the same cores.

pip install -e '.[benchmark]' && python benchmarks/peers.py

Each measurement has a process of its own, so that its memory is its own. The MRR of the curves is
on 3,000 validation triples, and measuring it is off the clock.
"""

from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from harness import PeakMemory, load, record
from matplotlib.figure import Figure

from kgstore.models.evaluation.ranking import Metrics, rank_triples

MARKS = {"pykeen": [15, 30, 60, 120, 240], "kgstore": [3, 4, 6, 8, 11, 20]}
PLOT = Path(__file__).parents[1] / "docs" / "peers.svg"


def _measure(side: str, task: str, file: Path) -> dict[str, object]:
    peer, data = import_module(f"peer_{side}"), load("fb15k-237")
    graph, valid = data.graph, data.graph.encode(data.valid)
    valid = np.random.default_rng(0).permutation(valid[valid.min(1) >= 0])
    known = graph.with_triples(np.concatenate([graph.triples, valid]))

    def validate(score_all) -> float:
        return Metrics.of(
            rank_triples(score_all, valid[:3000], known, torch.device("cpu")).filtered
        ).mrr

    with PeakMemory() as memory:
        if task == "training":
            result = peer.train_complex(data, MARKS[side], validate, file)
        elif task == "ranking":
            result = peer.rank_test(data, file)
        else:
            result = {"triples_per_second": round(peer.transr_rate(data, 100, 6))}
    return result | {"gigabytes": memory.gigabytes}


def measure(side: str, task: str, file: Path) -> dict[str, object]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, side, task, file).result()


def plot(curves: dict[str, list[tuple[float, float]]]) -> None:
    figure = Figure((6, 3.2), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        axes.plot(*zip(*curve, strict=True), marker="o", label=label)
    axes.set(xscale="log", xlabel="Training time (s)", ylabel="Filtered validation MRR")
    axes.set(title="ComplEx on FB15k-237, 2 cores", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main(folder: Path) -> None:
    results = {side: {"training": measure(side, "training", folder / side)} for side in MARKS}
    theirs, ours = (results[side]["training"]["curve"] for side in MARKS)
    reached = next((i for i, (_, mrr) in enumerate(ours) if mrr >= theirs[-1][1]), None)
    equal = len(ours) if reached is None else reached + 1
    for side, file in (("pykeen", folder / "pykeen"), ("kgstore", folder / f"kgstore.{equal}")):
        results[side] |= {task: measure(side, task, file) for task in ("ranking", "transr")}
    sooner = None if reached is None else theirs[-1][0] / ours[reached][0]
    record("peers", results | {"times_sooner": sooner, "pykeen_version": version("pykeen")})
    plot({"kgstore": ours, f"PyKEEN {version('pykeen')}": theirs})


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
