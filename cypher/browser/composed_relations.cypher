// Composed relations
// Each relation that `kgstore compose --write` made, with its path, its method and its best edges.
MATCH (run:KgRun)
WHERE run.path IS NOT NULL
WITH run ORDER BY run.position DESC
WITH run.source AS relation, collect(run)[0] AS newest
WITH relation, newest, COLLECT {
  MATCH (head)-[candidate:KG_CANDIDATE {relation: relation}]->(tail)
  WHERE NOT EXISTS { (head)-[fact:!KG_CANDIDATE]->(tail) WHERE type(fact) = relation }
  RETURN [head, candidate, tail] ORDER BY candidate.rank
} AS edges
RETURN relation, newest.path AS path, newest.method AS method, size(edges) AS candidates,
       edges[..10] AS best
ORDER BY relation
