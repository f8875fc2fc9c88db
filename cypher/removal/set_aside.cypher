// Takes those $entities that are in no fact out of the graph, with their candidates. Only nodes
// that kgstore made, which have just the $label <name>, are taken. They keep their properties.
UNWIND $entities AS address
MATCH (n:Entity {id: address})
WHERE labels(n) = [$label] AND NOT EXISTS { (n)-[:!KG_CANDIDATE]-() }
WITH collect(n) AS unused, collect(n.id) AS ids
CALL (ids) { MATCH (older:KgRemovedEntity) WHERE older.id IN ids DETACH DELETE older }
UNWIND unused AS n
CALL (n) { MATCH (n)-[candidate:KG_CANDIDATE]-() DELETE candidate }
REMOVE n:<name>
SET n:KgRemovedEntity
