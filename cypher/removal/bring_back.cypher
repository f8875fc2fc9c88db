// Gives the entities with these $ids, which were set aside, their label <name> again.
MATCH (n:KgRemovedEntity) WHERE n.id IN $ids
REMOVE n:KgRemovedEntity
SET n:<name>
