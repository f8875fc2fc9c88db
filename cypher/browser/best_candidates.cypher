// The best candidates
// Draws the 25 with the highest confidence. Click one for its confidence and reasons.
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
WHERE NOT EXISTS { (head)-[fact:!KG_CANDIDATE]->(tail) WHERE type(fact) = candidate.relation }
  AND NOT EXISTS {
    MATCH (tail)-[fact:!KG_CANDIDATE]->(head), (known:KgRelation {id: candidate.relation})
    WHERE type(fact) = candidate.relation AND known.undirected
  }
WITH head, candidate, tail ORDER BY candidate.run DESC
WITH head, candidate.relation AS relation, tail, collect(candidate)[0] AS candidate
RETURN head, candidate, tail
ORDER BY candidate.confidence DESC, candidate.rank
LIMIT 25
