// One entity's candidates
// Put its name or key between the quotes. With none, this takes the best candidate's head.
WITH '' AS typed
WITH toLower(trim(typed)) AS wanted
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
WHERE NOT EXISTS { (head)-[fact:!KG_CANDIDATE]->(tail) WHERE type(fact) = candidate.relation }
  AND NOT EXISTS {
    MATCH (tail)-[fact:!KG_CANDIDATE]->(head), (known:KgRelation {id: candidate.relation})
    WHERE type(fact) = candidate.relation AND known.undirected
  }
UNWIND CASE WHEN head = tail THEN [head] ELSE [head, tail] END AS entity
WITH entity, candidate
WHERE wanted = '' OR any(key IN keys(entity) WHERE toLower(toStringOrNull(entity[key])) = wanted)
WITH entity, candidate
ORDER BY candidate.confidence DESC, candidate.rank, entity = endNode(candidate)
WITH collect([entity, candidate]) AS found
UNWIND [pair IN found WHERE pair[0] = found[0][0]][..50] AS pair
WITH pair[0] AS entity, pair[1] AS candidate
RETURN entity, candidate,
       CASE entity WHEN startNode(candidate) THEN endNode(candidate) ELSE startNode(candidate) END
       AS other
