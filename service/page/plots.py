"""The audit's plots, as SVG."""

from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

Points = Sequence[Mapping[str, Any]]

_ACCENT, _MUTED, _GRID = "#0b6e77", "#5b6672", "#e4e8ec"
_BASELINE_STYLES = (("#c2571a", "s"), ("#7a5ea8", "^"), ("#6b7785", "D"))


def precision_plot(points: Points) -> str:
    """The share of each method's best edges that were held-out facts, by the list's length."""
    axes = _axes("Length of the list", "Held-out facts in it")
    baselines = 0
    for method in dict.fromkeys(point["method"] for point in points):
        own = sorted((p["top"], p["right"] / p["top"]) for p in points if p["method"] == method)
        if ours := method == "kgstore":
            colour, marker = _ACCENT, "o"
        else:
            colour, marker = _BASELINE_STYLES[baselines % len(_BASELINE_STYLES)]
            baselines += 1
        tops, shares = zip(*own, strict=True)
        style: dict[str, Any] = {"lw": 2.5, "zorder": 3} if ours else {"lw": 1.2, "ls": "--"}
        axes.plot(tops, shares, label=method, color=colour, marker=marker, ms=5, **style)
    tops = tuple(sorted({point["top"] for point in points}))
    axes.set_xscale("log")
    axes.set_xticks(tops, [f"{top:,}" for top in tops])
    axes.xaxis.set_minor_locator(NullLocator())
    return _svg(axes)


def calibration_plot(bins: Points) -> str:
    """The share of edges predicted to be held out, against the measured one.

    A dot's area is its number of edges.
    """
    axes = _axes("Predicted share of held-out facts", "Measured share")
    axes.plot([0, 1], [0, 1], color=_MUTED, lw=1, ls="--", label="perfectly calibrated")
    stated, found, counts = ([b[key] for b in bins] for key in ("confidence", "precision", "count"))
    areas = [20 + 260 * count / max(*counts, 1) for count in counts]
    axes.scatter(stated, found, areas, color=_ACCENT, alpha=0.8, zorder=3, clip_on=False)
    axes.plot(stated, found, color=_ACCENT, lw=1.2, label="kgstore")
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5.4, 3.5), layout="constrained").subplots()
    axes.set_xlabel(across, color=_MUTED)
    axes.set_ylabel(up, color=_MUTED)
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color=_GRID)
    axes.tick_params(length=0, colors=_MUTED)
    axes.spines[:].set_visible(False)
    return axes


def _svg(axes: Axes) -> str:
    figure, text = axes.figure, StringIO()
    assert isinstance(figure, Figure)
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9, columnspacing=1)
    with rc_context({"svg.hashsalt": "kgstore"}):  # the same run gives the same file
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
