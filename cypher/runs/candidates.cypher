// Candidates, best first, up to $limit. Every filter may be null, which lets all through.
MATCH (head:Entity)-[candidate:KG_CANDIDATE]->(tail:Entity)
WHERE ($run IS NULL OR candidate.run = $run)
  AND ($source IS NULL OR candidate.source = $source)
  AND ($relations IS NULL OR candidate.relation IN $relations)
  AND ($head IS NULL OR head.id = $head)
  AND ($tail IS NULL OR tail.id = $tail)
  AND ($min_confidence IS NULL OR candidate.confidence >= $min_confidence)
WITH head, candidate, tail
ORDER BY candidate.confidence DESC, candidate.rank, candidate.run
LIMIT $limit
RETURN head.id AS head, tail.id AS tail, properties(candidate) AS properties
