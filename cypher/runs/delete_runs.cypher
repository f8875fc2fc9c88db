// Deletes the runs with these $ids.
MATCH (run:KgRun) WHERE run.id IN $ids
DETACH DELETE run
