// Creates the facts of the $records, given as [number, [head, tail] pairs], with their properties.
// One that is there again, with the same properties of the user's own, is not created twice.
// `wrong` counts the facts that did not get their type: see ingest/add_facts.cypher.
UNWIND $records AS record
MATCH (removal:KgRemoval) WHERE id(removal) = record[0]
WITH removal, removal.type AS type, record[1] AS pairs,
     [key IN keys(removal) WHERE key STARTS WITH 'fact.' | substring(key, 5)] AS keys
UNWIND pairs AS pair
WITH removal, type, keys,
     COLLECT { MATCH (n:Entity {id: pair[0]}) RETURN n }[0] AS head,
     COLLECT { MATCH (n:Entity {id: pair[1]}) RETURN n }[0] AS tail
WHERE NOT EXISTS {
  (head)-[twin]->(tail)
  WHERE type(twin) = type
    AND all(key IN keys WHERE key STARTS WITH 'kg_' OR twin[key] = removal['fact.' + key])
}
// Every check comes before the first creation, or parallel facts would pass for each other's twins.
WITH collect([removal, type, keys, head, tail]) AS missing
UNWIND missing AS row
WITH row[0] AS removal, row[1] AS type, row[2] AS keys, row[3] AS head, row[4] AS tail
CREATE (head)-[fact:$(type)]->(tail)
FOREACH (key IN keys | SET fact[key] = removal['fact.' + key])
RETURN count(CASE WHEN type(fact) <> type THEN 1 END) AS wrong
