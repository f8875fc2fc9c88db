// The best candidates
// Draws the 25 that kgstore is surest of. Click one for its confidence and reasons.
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
RETURN head, candidate, tail
ORDER BY candidate.confidence DESC, candidate.rank
LIMIT 25
