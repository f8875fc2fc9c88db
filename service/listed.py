"""What the last run of `complete` listed, so that the next can tell what is new."""

import json
from collections.abc import Collection, Iterable

from kgstore.folders import read_record, write_private_file
from kgstore.records import Triple
from kgstore.service.session import Session

_RECORD = "kgstore-listed.json"  # by database. A run that writes nothing there still counts


def last_listed(session: Session) -> set[Triple]:
    """With the stored candidates of `complete`, which another workspace may have written."""
    store = session.store
    runs = [run.id for run in store.runs() if run.source == "complete"]
    stored = {(h, own["relation"], t) for run in runs for h, t, own in store.brief_candidates(run)}
    remembered = read_record(session.home / _RECORD).get(store.database_id, ())
    return stored | {(h, r, t) for h, r, t in remembered}


def remember_listed(session: Session, edges: Iterable[Triple], relations: Collection[str]) -> None:
    """In place of the earlier ones of these relations."""
    path, database = session.home / _RECORD, session.store.database_id
    with session.lock():
        record = read_record(path)
        others = [edge for edge in record.get(database, ()) if edge[1] not in relations]
        write_private_file(path, json.dumps(record | {database: [*others, *edges]}))
