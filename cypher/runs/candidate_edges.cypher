// Every candidate in brief, with the `number` that addresses it within this transaction.
MATCH (head:Entity)-[candidate:KG_CANDIDATE]->(tail:Entity)
RETURN id(candidate) AS number, head.id AS head, candidate.relation AS relation, tail.id AS tail,
       candidate.confidence AS confidence, candidate.run AS run
