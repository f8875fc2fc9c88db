// Updates the $entities, given as [id, name, kind]. A null keeps what is there.
UNWIND $entities AS entity
MATCH (n:Entity {id: entity[0]})
SET n.name = coalesce(entity[1], n.name), n.kind = coalesce(entity[2], n.kind)
