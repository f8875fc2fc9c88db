"""The record of each command that changed facts or decisions, by which `undo` takes it back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from typing import Literal

from kgstore.store.view import View

Change = Literal["accepted", "rejected", "added", "removed", "kept"]
REPLACE = "replace"  # the request of every `--replace`


@dataclass(frozen=True)
class Batch:
    """It is stored once it has changed something, and for as long as any of that can be undone."""

    command: str  # as a user would recognise it
    request: str = ""  # equal for two commands that ask for the same edges
    # With a letter in front, no shell script or spreadsheet takes the id for a number.
    id: str = field(default_factory=lambda: f"b{token_hex(3)}")
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    accepted: int = 0
    rejected: int = 0
    added: int = 0
    removed: int = 0
    kept: int = 0


def stored_batches(view: View) -> list[Batch]:
    """Newest first."""
    rows = [row["batch"] for row in view.run("batches/batches")]
    return [Batch(**{key: row[key] for key in row if key != "position"}) for row in rows]


def count(view: View, batch: Batch, change: Change, edges: int) -> None:
    """Add to what a batch has changed."""
    if edges:
        view.run(
            "batches/count", batch=asdict(batch), changes={change: edges}, position=view.revision
        )


def discount(view: View, change: Change, batches: Iterable[str | None]) -> None:
    """Take one edge off each of these batches, as often as it is named."""
    counts = [(batch, change, edges) for batch, edges in Counter(batches).items()]
    view.run("batches/discount", counts=counts)
    view.run("batches/prune")


def reset(view: View, batch: Batch, *, removed: int) -> None:
    """Record that all of a batch has been taken back, but for this many removed facts."""
    view.run("batches/reset", batch=batch.id, removed=removed)
    view.run("batches/prune")
