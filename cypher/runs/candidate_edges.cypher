// Every candidate in brief, with the `number` that addresses it within this transaction, the `runs`
// that propose it, newest first, and whether it has become a `fact`.
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
WITH head, candidate, tail, coalesce($escaped[candidate.relation], candidate.relation) AS type
RETURN id(candidate) AS number, head.id AS head, candidate.relation AS relation, tail.id AS tail,
       candidate.confidence AS confidence,
       [candidate.run] + coalesce(candidate.earlier_runs, []) AS runs,
       EXISTS { (head)-[fact]->(tail) WHERE type(fact) = type AND NOT fact:KG_CANDIDATE }
       OR (type IN $undirected AND EXISTS { (tail)-[fact]->(head) WHERE type(fact) = type }) AS fact
ORDER BY candidate.run DESC
