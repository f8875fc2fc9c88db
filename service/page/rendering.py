"""The page as one HTML document, which asks for nothing from any other site."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kgstore.service.page.board import Board, Document

_SCRIPTS = ("elements", "table", "rows", "source", "page")  # each may use those before it


def render_page(board: Board, data: Document) -> str:
    """Users' text reaches it escaped by the template, or as JSON that becomes text nodes."""
    return render("page", _SCRIPTS, data=data, runs=board.shown_runs[:1], audited=board.audited)


def render(name: str, scripts: tuple[str, ...], **values: Any) -> str:
    folder = files("kgstore.service") / "templates"
    script = "".join((folder / f"{own}.js").read_text("utf-8") for own in scripts)
    script = f'"use strict";\n{script}'
    environment = Environment(
        loader=PackageLoader("kgstore.service"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["whole"] = "{:,.0f}".format
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(f"{name}.html").render(
        style=(folder / "page.css").read_text("utf-8"),
        script=script,
        policy="default-src 'none'; img-src data:; style-src 'unsafe-inline'; connect-src 'self'; "
        f"script-src 'sha256-{digest}'",
        **values,
    )


def plots(board: Board) -> list[tuple[str, str]]:
    """The audit's, each as its description and its address."""
    if not board.audited or not (metrics := board.audited.metrics).get("precision"):
        return []
    from kgstore.service.page.plots import calibration_plot, precision_plot  # slow to import

    drawn = {"Hidden facts found, by each method": precision_plot(metrics["precision"])}
    if metrics.get("calibration"):
        drawn["The predicted share of hidden facts, against the measured one"] = calibration_plot(
            metrics["calibration"]
        )
    return [
        (text, f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}")
        for text, svg in drawn.items()
    ]
