// Every fact that `undo` can delete, with the `number` that addresses it within this transaction:
// those that were accepted, and unless $accepted_only, those that `--replace` added. One that has
// been given a property of the user's own is theirs.
MATCH (head:Entity)-[fact:!KG_CANDIDATE]->(tail:Entity)
WHERE (fact.kg_undo IS NOT NULL OR (NOT $accepted_only AND fact.kg_batch IS NOT NULL))
  AND ($batch IS NULL OR fact.kg_batch = $batch)
  AND all(key IN keys(fact) WHERE key STARTS WITH 'kg_')
RETURN id(fact) AS number, head.id AS head, type(fact) AS type, tail.id AS tail,
       fact.kg_confidence AS confidence, fact.kg_batch AS batch,
       coalesce(fact.kg_undo, '[]') AS undo, fact.kg_overruled AS overruled
LIMIT $limit
