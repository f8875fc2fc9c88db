// Records the $run, and removes the candidates that it replaces: those of its source and
// relations, where null relations mean all. `position` orders runs that share a time.
MERGE (run:KgRun {id: $run.id})
SET run = $run, run.position = $position
WITH run
MATCH ()-[old:KG_CANDIDATE]->()
WHERE old.source = $run.source AND ($run.relations IS NULL OR old.relation IN $run.relations)
DELETE old
