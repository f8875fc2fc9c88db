// The `id` of each of these $entities that kgstore made, so that it has just the $label, and that
// is in no fact.
UNWIND $entities AS address
MATCH (head:Entity {id: address})
WHERE labels(head) = [$label] AND NOT EXISTS { (head)-[:!KG_CANDIDATE]-() }
RETURN head.id AS id
