"""The review page as one file, which can be read but not used to decide."""

from dataclasses import dataclass
from os import PathLike

from kgstore.atomic import replacing
from kgstore.errors import KgstoreError
from kgstore.records import Candidate, Suspect
from kgstore.service.outputs import Output
from kgstore.service.page.board import Board
from kgstore.service.page.details import describe_edge, describe_entity, shown_values
from kgstore.service.page.patterns import patterns
from kgstore.service.page.rendering import plots, render_page
from kgstore.service.session import Session

MAX_EXPLAINED = (
    10_000  # candidates; with more reasons, a file is slow to open and too large to send
)


@dataclass(frozen=True)
class Report:
    path: str
    run: str | None  # the newest that it shows
    candidates: int
    suspects: int


def write_report(
    session: Session,
    path: str | PathLike[str] = "report.html",
    *,
    run: str | None = None,
    force: bool = False,
) -> Report:
    """Write every stored candidate and suspect, or else the candidates of one run."""
    output, board = (
        Output(session, path, "report", [".html", ".htm"], force=force),
        Board(session, run),
    )
    if not board.runs and not board.suspects:
        raise KgstoreError("There is no run to report on. Run `kgstore complete --write` first.")
    candidates = session.store.candidates(run=run, limit=None if run else MAX_EXPLAINED)
    edges: list[Candidate | Suspect] = [*candidates[:MAX_EXPLAINED], *board.suspects]
    rows = [board.rows.get((edge.head, edge.relation, edge.tail)) for edge in edges]
    values = shown_values(session.properties(), shared_only=True)
    ends = {end for edge in edges for end in (edge.head, edge.tail)}
    data = {
        "listing": board.listing,
        "state": board.state() | {"batches": []},  # their commands name files
        "edges": {
            str(row): describe_edge(board, edge) for row, edge in zip(rows, edges, strict=True)
        },
        "entities": [
            (end, describe_entity(board, end, values.get(end, {}))) for end in sorted(ends)
        ],
        "patterns": patterns(board, candidates[:MAX_EXPLAINED]),
        "plots": plots(board),
    }
    page = render_page(board, {"file": data})
    with output.writing() as target, replacing(target) as partial:
        partial.write_text(page, "utf-8")
    newest = next((own.id for own in board.shown_runs), None)
    return Report(str(path), newest, board.candidates, len(board.suspects))
