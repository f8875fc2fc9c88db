// Runs
// Newest first, with the candidates that each still has. `kgstore clear --run ID` removes one.
MATCH (run:KgRun)
WITH run ORDER BY run.position DESC
RETURN run.id AS id, run.source AS source, run.created AS created, COUNT {
  (head)-[candidate:KG_CANDIDATE]->(tail)
  WHERE (candidate.run = run.id OR run.id IN candidate.earlier_runs)
    AND NOT EXISTS { (head)-[fact:!KG_CANDIDATE]->(tail) WHERE type(fact) = candidate.relation }
} AS candidates, run.verdict AS verdict
