// Every fact that came from a candidate and can be undone, with the `number` that addresses it
// within this transaction.
MATCH (head:Entity)-[fact:!KG_CANDIDATE]->(tail:Entity)
WHERE fact.kg_undo IS NOT NULL
RETURN id(fact) AS number, head.id AS head, type(fact) AS type, tail.id AS tail,
       fact.kg_confidence AS confidence, fact.kg_run AS run, fact.kg_undo AS undo
