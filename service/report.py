"""One run as a self-contained HTML page."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from os import PathLike
from typing import Any

from jinja2 import Environment, StrictUndefined

from kgstore.atomic import replacing
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.graph import Graph
from kgstore.records import Candidate, Evidence, Rule, Run, Step
from kgstore.sampling import MeasuredPrecision
from kgstore.service.outputs import Output
from kgstore.service.plots import calibration_plot, precision_plot
from kgstore.service.session import Session

MAX_LISTED = 20_000  # candidates; beyond this a page is slow to open and too large to send
MAX_RULES = 500


@dataclass(frozen=True)
class Report:
    path: str
    run: str
    candidates: int


@dataclass(frozen=True)
class RelationSummary:
    relation: str
    name: str
    count: int
    expected_right: float  # the sum of the confidences

    @property
    def mean_confidence(self) -> float:
        return self.expected_right / self.count


def write_report(
    session: Session,
    path: str | PathLike[str] = "report.html",
    *,
    run: str | None = None,
    force: bool = False,
) -> Report:
    """Write the run with this id, or the newest one."""
    output = Output(session, path, "report", [".html", ".htm"], force=force)
    store = session.store
    chosen = _choose_run(store.runs(), run)
    candidates = store.candidates(run=chosen.id)
    page = render(
        chosen, candidates, store.rules(), session.graph(), store.feedback(chosen.id).measured
    )
    with output.writing() as target, replacing(target) as partial:
        partial.write_text(page, "utf-8")
    return Report(str(path), chosen.id, len(candidates))


def render(
    run: Run,
    candidates: Sequence[Candidate],
    rules: Sequence[Rule],
    graph: Graph,
    measured: MeasuredPrecision | None = None,
) -> str:
    """The page. Users' text reaches it escaped by the template, or as JSON set as `textContent`."""
    templates = files("kgstore.service") / "templates"
    page, style, script = (
        (templates / f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["whole"] = "{:,.0f}".format
    environment.filters["percent"] = "{:.0%}".format
    precision, calibration = run.metrics.get("precision"), run.metrics.get("calibration")
    return environment.from_string(page).render(
        run=run,
        graph=graph,
        measured=measured,
        total=len(candidates),
        yields=relation_yields(candidates),
        rules=sorted(rules, key=lambda rule: (-rule.confidence, -rule.support))[:MAX_RULES],
        rule_count=len(rules),
        precision_plot=precision and _encoded(precision_plot(precision).encode()),
        calibration_plot=calibration and _encoded(calibration_plot(calibration).encode()),
        listed=[_listed(candidate, graph) for candidate in candidates[:MAX_LISTED]],
        style=style,
        script=script,
        script_hash=_encoded(sha256(script.encode()).digest()),
    )


def relation_yields(candidates: Sequence[Candidate]) -> list[RelationSummary]:
    """What each relation gained, with the most edges expected right first."""
    confidences = defaultdict(list)
    for edge in candidates:
        confidences[edge.relation, edge.relation_name or edge.relation].append(edge.confidence)
    yields = [RelationSummary(*key, len(own), sum(own)) for key, own in confidences.items()]
    return sorted(yields, key=lambda found: -found.expected_right)


def _choose_run(runs: Sequence[Run], wanted: str | None) -> Run:
    if not runs:
        raise KgstoreError("There is no run to report on. Run `kgstore complete --write` first.")
    for run in runs:
        if wanted in (None, run.id):
            return run
    raise UnknownNameError("run", wanted or "", [run.id for run in runs])


def _listed(edge: Candidate, graph: Graph) -> dict[str, Any]:
    ids = (edge.head, edge.relation, edge.tail)
    names = (edge.head_name, edge.relation_name, edge.tail_name)
    return {
        "ids": ids,
        "names": [name or id_ for name, id_ in zip(names, ids, strict=True)],
        "confidence": round(edge.confidence, 4),
        "why": edge.why,
        "walks": [_walk(evidence, edge, graph) for evidence in edge.evidence],
    }


def _walk(evidence: Evidence, edge: Candidate, graph: Graph) -> dict[str, Any]:
    return {
        "kind": evidence.kind,
        "nodes": [
            {"name": graph.names.get(entity, entity), "end": entity in (edge.head, edge.tail)}
            for entity in evidence.entities
        ],
        "steps": [_step(step, graph.relation_names) for step in evidence.steps],
        "support": evidence.support,
        "confidence": evidence.confidence,
    }


def _step(step: Step, names: Mapping[str, str]) -> dict[str, Any]:
    return {"name": names.get(step.relation, step.relation), "inverse": step.inverse}


def _encoded(content: bytes) -> str:
    return b64encode(content).decode()
