"""How well held-out facts that fitted nothing are found again, beside simpler methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kgstore.adjacency import Bools, Doubles

OURS = "kgstore"
TOPS = (10, 100, 1000)
MIN_CONFIDENCE = 0.05  # by default, edges below this are guesses and are not listed
VERDICT_TOP = 100  # the list that the verdict speaks of
BINS = 5


@dataclass(frozen=True)
class Precision:
    method: str
    top: int
    listed: int  # fewer than `top` if the method ran out of edges
    right: int


@dataclass(frozen=True)
class CalibrationBin:
    confidence: float  # the share that was predicted to be held out
    precision: float
    count: int


@dataclass(frozen=True)
class Contribution:
    signal: str
    proposed: int  # of the audit facts that were retrieved
    alone: int  # those that no other signal proposed
    weight: float  # its columns' share of what the confidence's trees gain from all signals


@dataclass(frozen=True)
class Audit:
    held_out: int  # audit facts
    share: float  # of the graph that was held out
    retrieved: int  # audit facts among the candidates that were scored
    listed: int  # audit edges that reach `MIN_CONFIDENCE`
    calibration_error: float  # over those
    precision: tuple[Precision, ...]
    calibration: tuple[CalibrationBin, ...]
    beaten_by: tuple[str, ...]  # baselines with as many right as kgstore, or more
    verdict: str
    signals: tuple[Contribution, ...] = ()


@dataclass(frozen=True)
class Trial:
    """One round's audit edges: whether each was held out, in each method's own order."""

    right: dict[str, Bools]
    confidences: Doubles  # of `right[OURS]`
    held_out: int
    retrieved: int
    proposed: dict[str, Bools]  # by signal, for each of those


def audit(trials: Sequence[Trial], share: float, weights: Mapping[str, float]) -> Audit:
    """Pool the rounds: every method's first edge from each round, then its second, and so on."""
    right = {name: _interleaved([t.right[name] for t in trials]) for name in trials[0].right}
    confidences = _interleaved([trial.confidences for trial in trials])
    listed = confidences >= MIN_CONFIDENCE
    held_out = sum(trial.held_out for trial in trials)
    # A list longer than the facts that there are to find says little about any method.
    longest = max(min(held_out, int(listed.sum())), 1)
    tops = sorted({min(top, longest) for top in TOPS})
    precision = tuple(
        Precision(name, top, len(found[:top]), int(found[:top].sum()))
        for top in tops
        for name, found in right.items()
    )
    ours, *others = (row for row in precision if row.top == min(VERDICT_TOP, longest))
    beaten_by = tuple(row.method for row in others if row.right >= ours.right)
    bins = calibration_bins(confidences[listed], right[OURS][listed])
    return Audit(
        held_out=held_out,
        share=share,
        retrieved=sum(trial.retrieved for trial in trials),
        listed=int(listed.sum()),
        calibration_error=calibration_error(bins),
        precision=precision,
        calibration=bins,
        beaten_by=beaten_by,
        verdict=_verdict(ours, others, beaten_by) if listed.any() else _NOTHING,
        signals=_contributions(trials, weights),
    )


def calibration_bins(confidences: Doubles, right: Bools) -> tuple[CalibrationBin, ...]:
    """Bins of equal size, from the least confident edges to the most."""
    parts = np.array_split(np.argsort(confidences, kind="stable"), BINS)
    return tuple(
        CalibrationBin(float(confidences[part].mean()), float(right[part].mean()), len(part))
        for part in parts
        if len(part)
    )


def calibration_error(bins: Sequence[CalibrationBin]) -> float:
    gaps = sum(abs(row.confidence - row.precision) * row.count for row in bins)
    return gaps / max(sum(row.count for row in bins), 1)


def _contributions(
    trials: Sequence[Trial], weights: Mapping[str, float]
) -> tuple[Contribution, ...]:
    found = np.hstack([[trial.proposed[name] for name in weights] for trial in trials])
    alone, total = found & (found.sum(0) == 1), sum(weights.values()) or 1
    return tuple(
        Contribution(name, int(found[row].sum()), int(alone[row].sum()), weight / total)
        for row, (name, weight) in enumerate(weights.items())
    )


_NOTHING = "Found nothing: no edge could be told from a guess on the facts that were held out."


def _verdict(ours: Precision, others: Sequence[Precision], beaten_by: Sequence[str]) -> str:
    scores = ", ".join(f"{row.method} {row.right}" for row in others)
    outcome = f"does not beat {' or '.join(beaten_by)}" if beaten_by else "beats simpler methods"
    return (
        f"In a test of finding facts that were held out on purpose, kgstore {outcome}: its first "
        f"{ours.top} tries found {ours.right} ({scores}). That compares methods, and does not say "
        "how many of your candidates are right."
    )


def _interleaved(lists: Sequence[np.ndarray]) -> np.ndarray:
    places = np.concatenate([np.arange(len(found)) for found in lists])
    return np.concatenate(lists)[np.argsort(places, kind="stable")]
