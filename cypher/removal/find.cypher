// The relationships that state the $edges, given as [head, relationship type, tail], with each
// edge's `place`. With $ingested_only, just those that came from files and were not accepted.
// Relationships with equal `marks` have equal properties. Those with others too have null.
UNWIND range(0, size($edges) - 1) AS place
WITH place, $edges[place] AS edge
MATCH (head:Entity {id: edge[0]})
MATCH (tail:Entity {id: edge[2]})
CALL (head, edge, tail) {
  MATCH (head)-[fact]->(tail)
  WHERE type(fact) = edge[1] AND (NOT $ingested_only OR (fact.kg_ingested AND fact.kg_run IS NULL))
  RETURN fact
}
RETURN place, id(fact) AS number,
       CASE WHEN all(key IN keys(fact) WHERE key IN ['kg_ingested', 'kg_batch'])
            THEN [fact.kg_ingested, fact.kg_batch] END AS marks
