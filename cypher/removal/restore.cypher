// Creates $facts of type <name>, given as [record's number, head, tail], with their properties.
// One that is there again, with the same properties of the user's own, is not created twice.
UNWIND $facts AS row
MATCH (removal:KgRemoval) WHERE id(removal) = row[0]
MATCH (head:Entity {id: row[1]})
MATCH (tail:Entity {id: row[2]})
WITH removal, head, tail,
     [key IN keys(removal) WHERE key STARTS WITH 'fact.' | substring(key, 5)] AS keys
WHERE NOT EXISTS {
  (head)-[twin:<name>]->(tail)
  WHERE all(key IN keys WHERE key STARTS WITH 'kg_' OR twin[key] = removal['fact.' + key])
}
// Every check comes before the first creation, or parallel facts would pass for each other's twins.
WITH collect([removal, head, tail, keys]) AS missing
UNWIND missing AS row
WITH row[0] AS removal, row[1] AS head, row[2] AS tail, row[3] AS keys
CREATE (head)-[fact:<name>]->(tail)
FOREACH (key IN keys | SET fact[key] = removal['fact.' + key])
