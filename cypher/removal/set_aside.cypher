// Takes the $entities, which have the label <name>, out of the graph. They keep their properties.
UNWIND $entities AS address
MATCH (n:Entity {id: address})
REMOVE n:<name>
SET n:KgRemovedEntity
