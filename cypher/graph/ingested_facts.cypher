// Like facts.cypher, for the facts that came from files and that nobody has accepted.
MATCH (head)-[fact:!KG_CANDIDATE]->(tail)
WHERE fact.kg_ingested AND fact.kg_run IS NULL
RETURN type(fact) AS type, collect(id(head)) AS heads, collect(id(tail)) AS tails
