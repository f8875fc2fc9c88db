// Runs
// Newest first, with the candidates that each still has. `kgstore clear --run ID` removes one.
MATCH (run:KgRun)
WITH run ORDER BY run.position DESC
RETURN run.id AS id, run.source AS source, run.created AS created,
       COUNT { ()-[:KG_CANDIDATE {run: run.id}]->() } AS candidates, run.verdict AS verdict
