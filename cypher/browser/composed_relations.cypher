// Composed relations
// Each relation that `kgstore compose --write` made, with its path, its method and its best edges.
MATCH (run:KgRun)
WHERE run.path IS NOT NULL
WITH run ORDER BY run.position DESC
WITH run.source AS relation, collect(run)[0] AS newest
RETURN relation, newest.path AS path, newest.method AS method,
       COUNT { ()-[:KG_CANDIDATE {source: relation}]->() } AS candidates,
       COLLECT {
         MATCH (head)-[candidate:KG_CANDIDATE {source: relation}]->(tail)
         RETURN [head, candidate, tail] ORDER BY candidate.rank LIMIT 10
       } AS best
ORDER BY relation
