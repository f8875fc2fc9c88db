"""What the last run of `complete` listed, so that the next can tell what is new."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress

from kgstore.folders import write_private_file
from kgstore.records import Triple
from kgstore.service.session import Session

_RECORD = "kgstore-listed.json"  # by database. A run that writes nothing there still counts


def last_listed(session: Session) -> set[Triple]:
    """With the stored candidates of `complete`, which another workspace may have written."""
    store = session.store
    runs = [run.id for run in store.runs() if run.source == "complete"]
    stored = {(e.head, e.relation, e.tail) for run in runs for e in store.candidates(run=run)}
    return stored | {(h, r, t) for h, r, t in _record(session).get(store.database_id, ())}


def remember_listed(session: Session, edges: Iterable[Triple], relations: Collection[str]) -> None:
    """In place of the earlier ones of these relations."""
    with session.lock():
        record, database = _record(session), session.store.database_id
        others = [edge for edge in record.get(database, ()) if edge[1] not in relations]
        write_private_file(
            session.home / _RECORD, json.dumps(record | {database: [*others, *edges]})
        )


def _record(session: Session) -> dict[str, list[list[str]]]:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((session.home / _RECORD).read_bytes()))
    return {}
