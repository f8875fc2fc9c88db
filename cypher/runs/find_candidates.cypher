// The candidates that are these $edges, given as [head, relation, tail], with each edge's `place`.
UNWIND range(0, size($edges) - 1) AS place
WITH place, $edges[place] AS edge
MATCH (head:Entity {id: edge[0]})
MATCH (tail:Entity {id: edge[2]})
CALL (head, edge, tail) {
  MATCH (head)-[candidate:KG_CANDIDATE]->(tail) WHERE candidate.relation = edge[1]
  RETURN candidate
}
RETURN place, id(candidate) AS number, properties(candidate) AS properties
ORDER BY candidate.run DESC
