// Candidates, best first, up to $limit. Every filter may be null, which lets all through.
// With $brief, their reasons are left out.
// None has become a fact. Format 1 may hold an edge twice, and then the later run's is given.
MATCH (head:Entity)-[candidate:KG_CANDIDATE]->(tail:Entity)
WHERE ($run IS NULL OR candidate.run = $run OR $run IN candidate.earlier_runs)
  AND ($relations IS NULL OR candidate.relation IN $relations)
  AND ($head IS NULL OR head.id = $head)
  AND ($tail IS NULL OR tail.id = $tail)
  AND ($min_confidence IS NULL OR candidate.confidence >= $min_confidence)
WITH head, candidate, tail, coalesce($escaped[candidate.relation], candidate.relation) AS type
ORDER BY candidate.confidence DESC, candidate.rank, candidate.run
WHERE NOT EXISTS {
  (head)-[other]->(tail)
  WHERE CASE WHEN other:KG_CANDIDATE
             THEN $run IS NULL AND other.relation = candidate.relation AND other.run > candidate.run
             ELSE type(other) = type END
} AND NOT (type IN $undirected AND EXISTS { (tail)-[fact]->(head) WHERE type(fact) = type })
RETURN head.id AS head, tail.id AS tail,
       CASE WHEN $brief
            THEN candidate {.relation, .relation_name, .confidence, .model_confidence,
                            .assumed_missing, .run, .rank, .earlier}
            ELSE properties(candidate) END AS properties
LIMIT $limit
