// Gives the entities with these $ids, which were set aside, their label <name> again.
MATCH (kept:KgRemovedEntity) WHERE kept.id IN $ids
WITH kept.id AS id, collect(kept)[0] AS n
REMOVE n:KgRemovedEntity
SET n:<name>
