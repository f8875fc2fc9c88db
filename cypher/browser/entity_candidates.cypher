// One entity's candidates
// Put its name or key between the quotes. With none, this takes the best candidate's head.
WITH '' AS wanted
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
UNWIND [head, tail] AS entity
WITH entity, candidate
WHERE wanted = '' OR any(key IN keys(entity) WHERE toStringOrNull(entity[key]) = wanted)
WITH entity ORDER BY candidate.confidence DESC, candidate.rank, entity = endNode(candidate) LIMIT 1
MATCH (entity)-[candidate:KG_CANDIDATE]-(other)
RETURN entity, candidate, other
ORDER BY candidate.confidence DESC, candidate.rank
LIMIT 50
